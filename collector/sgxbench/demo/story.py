"""What happens in the demo. Nights count from 0. Every effect is made up."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from sgxbench.demo.hosts import FIRST, SECOND, THIRD, Host
from sgxbench.records import Case

NIGHTS = 120
LAST = NIGHTS - 1
DISCLAIMER = (
    "Synthetic demo: nothing was measured. Every value and effect is made up, "
    "and says nothing about Intel's real microcode releases."
)


@dataclass(frozen=True)
class Event:
    """From one night on, a host has other facts, other speeds, or both."""

    host: Host
    night: int
    facts: Mapping[str, str] = field(default_factory=dict)
    speeds: Mapping[str, float] = field(default_factory=dict)
    """A factor on the speed of each of these benchmarks."""
    enclave_only: bool = False
    note: str = ""
    """If there is one, the operator has acknowledged the regression with it."""

    def factor(self, case: Case) -> float:
        spared = self.enclave_only and not case.runs_in.on_sgx
        return 1 if spared else self.speeds.get(case.benchmark, 1)


_RANDOM_ACCESS = {"join/pht": 0.88, "memory/random": 0.85, "join/inl": 0.92, "join/rho": 0.95}
_QUERIES = ("tpch/q3", "tpch/q10", "tpch/q12", "tpch/q19")

EVENTS = (
    # A release with no effect.
    Event(FIRST, 25, {"microcode": "0xd0003d1"}),
    Event(SECOND, 32, {"microcode": "0xd0003d1"}),
    # One that slows the enclave alone, on both hosts that get it.
    Event(FIRST, 70, {"microcode": "0xd0003e7"}, _RANDOM_ACCESS, enclave_only=True),
    Event(SECOND, 84, {"microcode": "0xd0003e7"}, _RANDOM_ACCESS, enclave_only=True),
    # One that is too recent to judge.
    Event(FIRST, LAST, {"microcode": "0xd0003f5"}),
    # One that came with a kernel.
    Event(
        THIRD,
        40,
        {"microcode": "0x2b0005c0", "kernel": "6.8.0-40-generic"},
        {"mutex/queue": 0.9, "edmm/join": 0.93},
        note="Demo: the kernel came in the same reboot. Boot the old one to tell them apart.",
    ),
    # A revision that is in no release.
    Event(THIRD, 95, {"microcode": "0x2b000fff"}, {"join/histogram": 0.94}, enclave_only=True),
    Event(SECOND, 55, {"compiler": "GNU 13.2.0"}, dict.fromkeys(_QUERIES, 1.07)),
    # Something that nobody recorded, and that was rolled back.
    Event(FIRST, 92, speeds={"numa/scan": 0.91}),
    Event(FIRST, 103, speeds={"numa/scan": 1 / 0.91}),
)

MISSED_NIGHTS = {
    FIRST.name: range(48, 52),
    SECOND.name: range(110, NIGHTS),
    THIRD.name: range(66, 73),
}
SLOW_NIGHTS = {FIRST.name: (14, 59, 111), SECOND.name: (43,), THIRD.name: (21, 83)}

SWEEP_HOST = FIRST
SWEEP = ((74, 69), (74, 70), (74, 70), (74, 69))
"""A B B A by day. Each run has the night that it follows, and the one whose state it boots."""


def _drift(host: Host, night: int, case: Case) -> float:
    """A factor on the speed. One host's scans lose 0.1% a night, through two releases."""
    return 0.999**night if host is THIRD and case.benchmark == "scan/range" else 1


def has_stopped(host: Host, night: int, case: Case) -> bool:
    """Whether the case has dropped out of the nightly run, with no word."""
    return host is FIRST and night >= 100 and case.benchmark == "join/mway"


def failure(host: Host, night: int, case: Case) -> str | None:
    failing = case.params.get("queue") == "spin-lock" and case.runs_in.on_sgx
    if host is FIRST and night == LAST and failing:
        return "a repetition did not end in time (made up for the demo)"
    return None
