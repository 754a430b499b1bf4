"""Tries on a real host what simulation cannot show. hardware_points.toml lists the points."""

from __future__ import annotations

import os
import secrets
import shutil
import statistics
import struct
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Literal

from sgxbench._settings import setting_named
from sgxbench.attestation.quotes import verify_quote
from sgxbench.definitions import Catalogue, Point
from sgxbench.errors import UsageError, WorkError
from sgxbench.host.environment import read_environment
from sgxbench.host.limits import read_limits
from sgxbench.host.sgx import _asks_no_pccs
from sgxbench.host.topology import read_topology
from sgxbench.quantities import counted
from sgxbench.records import Value
from sgxbench.running.drivers import Target, describe
from sgxbench.running.measuring._attesting import fetch_collateral
from sgxbench.running.planning._resources import bound, place
from sgxbench.running.process import NoResultError
from sgxbench.running.replies import Measurement
from sgxbench.running.settings import Settings
from sgxbench.services._measuring import measure_case
from sgxbench.small_files import _own_data

_SMALL_JOIN: Mapping[str, Value] = {"build_rows": "4MB", "probe_rows": "16MB"}
_CLOCK_TOLERANCE = 0.25
_LEAST_TRANSITION_CYCLES = 3000
_MOST_EPC_TO_OUTGROW = 16 << 30


@dataclass(frozen=True)
class CheckedPoint:
    """One point of the check."""

    point: str
    result: Literal["pass", "fail", "skip"]
    detail: str


class _NotHereError(Exception):
    """The point does not apply to this host."""


def _require(holds: bool, detail: str) -> str:
    if not holds:
        raise WorkError(detail)
    return detail


class HardwareCheck:
    """With the setting sim it rehearses the same points, and shows nothing about SGX."""

    def __init__(self, catalogue: Catalogue, setting: str) -> None:
        self._catalogue, self._setting = catalogue, setting
        self._levels = describe().levels
        self._topology = read_topology()

    def outcomes(self) -> Iterator[CheckedPoint]:
        """Each point as it ends."""
        first = self._outcome("A production enclave starts", self._production)
        yield first
        for name, point in _own_data("services/hardware_points.toml").items():
            if first.result != "pass":
                yield CheckedPoint(point["title"], "skip", "no enclave starts")
            elif "not_simulated" in point and setting_named(self._setting).simulated:
                yield CheckedPoint(point["title"], "skip", point["not_simulated"])
            else:
                yield self._outcome(point["title"], getattr(self, f"_{name}"))

    @staticmethod
    def _outcome(point: str, check: Callable[[], str]) -> CheckedPoint:
        try:
            return CheckedPoint(point, "pass", check())
        except _NotHereError as reason:
            return CheckedPoint(point, "skip", str(reason))
        except (UsageError, WorkError, NoResultError) as error:
            return CheckedPoint(point, "fail", str(error))

    def _measure(
        self,
        name: str,
        params: Mapping[str, Value],
        setting: str | None = None,
        level: str | None = None,
        debug: bool = False,
    ) -> Measurement:
        benchmark = self._catalogue.benchmarks[name]
        resolved = benchmark.resolve({key: value for key, value in params.items() if value != ""})
        done = measure_case(benchmark, resolved, setting or self._setting, 1, level, debug, None)
        return done.measurements[0]

    def _production(self) -> str:
        Settings(Target(self._levels[-1])).require(self._setting)
        proofs = self._measure("join/rho", _SMALL_JOIN).proofs
        shown = (f"{name}={proofs[name]}" for name in ("debug", "xfrm", "level", "sgx_sdk"))
        return _require(proofs["debug"] == "no", " ".join(shown))

    def _debug(self) -> str:
        flag = self._measure("join/rho", _SMALL_JOIN, debug=True).proofs["debug"]
        return _require(flag == "yes", f"debug={flag}")

    def _one_case_a_kernel(self, *, native_too: bool) -> list[Point]:
        """The first smoke case of each benchmark and of its choices, that this host can place."""
        chosen: dict[object, Point] = {}
        resources = bound(self._topology, read_limits())
        for experiment in self._catalogue.experiments.values():
            for point in experiment.points["smoke"]:
                benchmark = self._catalogue.benchmarks[point.benchmark]
                choices = (point.params[k] for k, p in benchmark.params.items() if p.choices)
                placement = place(benchmark, point.params, resources)
                able = self._setting in point.only_in and point.params.get("heap") != "growing"
                short = placement.node_shortage or placement.cpu_shortage
                if able and not short and native_too == ("plain" in point.only_in):
                    chosen.setdefault((point.benchmark, *choices), point)
        return list(chosen.values())

    def _same_answer(
        self, name: str, params: Mapping[str, Value], setting: str, level: str | None = None
    ) -> None:
        inside, plain = (self._measure(name, params, s, level).answer for s in (setting, "plain"))
        _require(inside == plain, f"{name} gives {inside} in {setting}, and {plain} in plain")

    def _kernels(self) -> str:
        points = self._one_case_a_kernel(native_too=True)
        for level in self._levels:
            for point in points:
                try:
                    self._same_answer(point.benchmark, point.params, self._setting, level)
                except UsageError as error:  # A kernel may need a higher level.
                    if level == self._levels[-1] or "instruction-set level" not in str(error):
                        raise
        return f"{counted(len(points), 'kernel')} answer as in plain at {', '.join(self._levels)}"

    def _enclave_only(self) -> str:
        points = self._one_case_a_kernel(native_too=False)
        for point in points:
            self._measure(point.benchmark, point.params)
        names = ", ".join(dict.fromkeys(point.benchmark for point in points))
        return f"{counted(len(points), 'case')} of {names}"

    def _gramine(self) -> str:
        if setting_named(self._setting).simulated or not shutil.which("gramine-sgx"):
            raise _NotHereError("it needs SGX, and the package gramine")
        experiments = self._catalogue.experiments.values()
        points = [p for each in experiments for p in each.points["smoke"] if "gramine" in p.only_in]
        for point in points:
            self._measure(point.benchmark, point.params, "gramine")
        return f"{counted(len(points), 'case')} served every request"

    def _outside(self) -> str:
        self._same_answer("join/rho", _SMALL_JOIN, "sgx-outside")
        self._same_answer("scan/range", {"bytes": "64MB", "output": "bitmap"}, "sgx-outside")
        return "the join and the scan answer as in plain"

    def _files(self) -> str:
        rows = 100_003
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "rows.bin")
            path.write_bytes(b"".join(struct.pack("<II", row, row) for row in range(rows)))
            files = {"build_file": str(path), "probe_file": str(path)}
            answer = self._measure("join/rho", files).answer
        return _require(answer == rows, f"{answer} of {rows} rows match")

    def _clock(self) -> str:
        # A scan of the first-level cache costs the same everywhere, so it shows a wrong clock.
        def speed(setting: str) -> float:
            return self._measure("scan/range", {"bytes": "16KB"}, setting).metrics["throughput"]

        ratio = statistics.median(speed(self._setting) / speed("plain") for _ in range(5))
        detail = f"a cached scan runs at {ratio:.2f} of plain"
        return _require(abs(ratio - 1) <= _CLOCK_TOLERANCE, detail)

    def _store_bypass(self) -> str:
        def seconds(setting: str) -> float:
            case: dict[str, Value] = {"variant": "naive", "bins": 512}
            return self._measure("join/histogram", case, setting).metrics["time"]

        if statistics.median(seconds("ssbd") / seconds("plain") for _ in range(3)) < 1.5:
            raise _NotHereError("ssbd costs too little on this CPU to be told from plain")
        ratio = statistics.median(seconds(self._setting) / seconds("ssbd") for _ in range(3))
        detail = f"the naive histogram takes {ratio:.2f} of its time in ssbd"
        return _require(abs(ratio - 1) <= _CLOCK_TOLERANCE, detail)

    def _transitions(self) -> str:
        ordinary, switchless = (
            self._measure("calls/one", {"call": call, "count": 100_000, "threads": "all"})
            for call in ("ocall", "switchless-ocall")
        )
        dear, cheap = ordinary.metrics["cycles"], switchless.metrics["cycles"]
        detail = f"an OCALL takes {dear:.0f} cycles, and a switchless one {cheap:.0f}"
        return _require(dear > max(_LEAST_TRANSITION_CYCLES, cheap), detail)

    def _together(self) -> str:
        case: dict[str, Value] = {"enclaves": 2, "bytes": "16MB", "operations": 100_000}
        self._same_answer("oltp/together", case, self._setting)
        return "both answer as in plain"

    def _paging(self) -> str:
        if sum(self._topology.epc_bytes.values()) > _MOST_EPC_TO_OUTGROW:
            raise _NotHereError("to outgrow this EPC takes too long: lower it to 16 GB in the BIOS")
        cases = ({"epc_multiple": times, "steps": 100_000} for times in (0.1, 1.5))
        fits, pages = (self._measure("oltp/paging", case).metrics["cycles"] for case in cases)
        detail = f"a load takes {pages:.0f} cycles at 1.5 times the EPC, and {fits:.0f} within it"
        return _require(pages > 5 * fits, detail)

    def _facts(self) -> str:
        facts = read_environment()
        if facts.get("hypervisor") != "none":
            raise _NotHereError("a guest does not see them")
        shown = {name: facts.get(name, "unknown") for name in ("microcode", "governor", "turbo")}
        known = not {"unknown", "none"} & {*shown.values()} and "," not in shown["microcode"]
        return _require(known, " ".join(f"{name}={value}" for name, value in shown.items()))

    def _growth(self) -> str:
        result = self._measure("edmm/join", {**_SMALL_JOIN, "heap": "growing", "threads": "all"})
        detail = f"{result.metrics['pages_added']:.0f} pages were added on the clock"
        return _require(result.proofs["heap"] == "grown", detail)

    def _mutex(self) -> str:
        if len(self._topology.cpus) < 2:
            raise _NotHereError("threads cannot meet on one CPU")
        params = {**_SMALL_JOIN, "threads": min(len(self._topology.cpus), 16), "radix_bits": 18}
        locked, free = (
            self._measure("mutex/queue", {**params, "queue": queue}).metrics["enclave_exits"]
            for queue in ("mutex", "lock-free")
        )
        return _require(locked > 0 == free, f"{locked:.0f} exits with it, and {free:.0f} without")

    def _nodes(self) -> str:
        nodes = sorted({cpu.node for cpu in self._topology.cpus})
        if len(nodes) < 2:
            raise _NotHereError("the usable CPUs are on one NUMA node")

        # Nothing tells an EPC page's node, but its own node's threads must read it faster.
        def speed(memory: int, threads: int) -> float:
            params: dict[str, Value] = {"memory_node": memory, "thread_nodes": threads}
            return self._measure("numa/scan", params).metrics["throughput"]

        gains = [
            statistics.median(speed(node, node) / speed(node, other) for _ in range(3))
            for node, other in zip(nodes, [*nodes[1:], nodes[0]], strict=True)
        ]
        detail = f"local scans run at {', '.join(f'{gain:.2f}' for gain in gains)} of remote ones"
        return _require(min(gains) > 1.05, detail)

    def _large(self) -> str:
        answer = self._measure("join/rho", {"variant": "naive", "threads": "all"}).answer
        return f"100 MB × 400 MB gives {answer} checked matches"

    def _quote(self) -> str:
        data = secrets.token_bytes(64)
        with Settings(Target(self._levels[-1])).enclave_driver(self._setting) as driver:
            mrenclave = driver.probe(min(os.sched_getaffinity(0)))["mrenclave"]
            try:
                quote = driver.quote(data)
                collateral = fetch_collateral(driver, quote)
            except (NoResultError, WorkError) as error:
                # It is tried all the same, since the provider's cache can be filled by hand.
                if _asks_no_pccs():
                    raise _NotHereError(f"this host has no PCCS yet ({error})") from None
                raise
        verified = verify_quote(quote, collateral, datetime.now(timezone.utc))
        ours = (verified.mrenclave, verified.report_data) == (mrenclave, data)
        _require(ours, "the quote holds another MRENCLAVE or other report data")
        return f"{verified.status}, advisories: {', '.join(verified.advisories) or 'none'}"
