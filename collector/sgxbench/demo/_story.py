"""The hosts and events of story.toml, and the cases that a host runs each night."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from sgxbench.definitions import Catalogue
from sgxbench.definitions.parameters import node_ids
from sgxbench.records import Case, Params
from sgxbench.small_files import _own_data


@dataclass(frozen=True)
class Host:
    name: str
    environment: Mapping[str, str]
    speed: float
    """Against the levels of levels.py."""
    hour: int
    """When its nightly run starts, in UTC."""
    wide: bool = False
    """Whether it runs the figures' points, besides those of the claims."""
    missed_nights: Sequence[int] = ()
    slow_nights: Sequence[int] = ()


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
    drifts: Mapping[str, float] = field(default_factory=dict)
    """As `speeds`, but once more with each night."""
    stops: Sequence[str] = ()
    """The benchmarks that drop out of the nightly run, with no word."""

    def factor(self, case: Case) -> float:
        spared = self.enclave_only and not case.runs_in.on_sgx
        return 1 if spared else self.speeds.get(case.benchmark, 1)


_STORY = _own_data("demo/story.toml")
_HOSTS = {
    name: Host(name, _STORY["environment"] | keys.pop("environment", {}), **keys)
    for name, keys in _STORY["host"].items()
}
HOSTS = FIRST, SECOND, THIRD = tuple(_HOSTS.values())
EVENTS = tuple(Event(_HOSTS[keys.pop("host")], **keys) for keys in _STORY["event"])
SWEEP = tuple(map(tuple, _STORY["sweep"]))
DISCLAIMER: str = _STORY["disclaimer"]
NIGHTS: int = _STORY["nights"]
LAST = NIGHTS - 1


def nightly_cases(catalogue: Catalogue, host: Host) -> Iterator[Case]:
    for name in _STORY["experiments"]:
        points = catalogue.experiments[name].points
        claimed = {(point.benchmark, point.params) for point in points["claims"]}
        for point in points["paper"]:
            params = dict(point.params)
            kept = all(params[key] in some for key, some in _STORY["kept"].items() if key in params)
            if params.get("threads") == "all":
                nodes = len(node_ids(params.get("thread_nodes", 0)))
                params["threads"] = nodes * int(host.environment["cores_per_socket"])
            if (point.benchmark, point.params) in claimed or (host.wide and kept):
                key = catalogue.benchmarks[point.benchmark].key(Params(params))
                settings = (each for each in _STORY["settings"] if each in point.only_in)
                yield from (Case(name, point.benchmark, key, each) for each in settings)


def obstacle(host: Host, case: Case) -> str | None:
    """Why the host skips this case."""
    if case.benchmark.startswith("numa/") and host.environment["numa_nodes"] == "1":
        return "this host has 1 NUMA node, and the experiment needs 2"
    return None


def failure(host: Host, night: int, case: Case) -> str | None:
    failing = case.params.get("queue") == "spin-lock" and case.runs_in.on_sgx
    if host is FIRST and night == LAST and failing:
        return "a repetition did not end in time (made up for the demo)"
    return None
