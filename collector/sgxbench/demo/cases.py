"""Which cases of the real experiments a demo host runs each night."""

from __future__ import annotations

from collections.abc import Iterator

from sgxbench.definitions import Catalogue, Point
from sgxbench.definitions.parameters import node_ids
from sgxbench.demo.hosts import Host
from sgxbench.records import Case, Params

_SETTINGS = ("plain", "ssbd", "sgx")
_EXPERIMENTS = (
    "join-intro",
    "join-overview",
    "pht-size",
    "rho-phases",
    "join-variants",
    "histogram-bins",
    "histogram-unrolling",
    "scan-size",
    "scan-threads",
    "scan-selectivity",
    "numa-scan",
    "numa-join",
    "output-growth",
    "queue-contention",
    "random-access",
    "tpch-queries",
)
# Enough of each long axis for a figure to have a shape.
_KEPT = {
    "bytes": (4 << 20, 256 << 20, 4 << 30, 16 << 30),
    "bins": (32, 512, 8192),
    "bits": (8,),
    "selectivity": (0.01, 0.5, 1),
    "threads": (1, 4, "all"),
    "unroll": (0, 1, 5, 9),
}


def nightly_cases(catalogue: Catalogue, host: Host) -> Iterator[Case]:
    for name in _EXPERIMENTS:
        points = catalogue.experiments[name].points
        claimed = {(point.benchmark, point.params) for point in points["claims"]}
        for point in points["paper"]:
            if (point.benchmark, point.params) in claimed or (host.wide and _is_kept(point)):
                key = catalogue.benchmarks[point.benchmark].key(_resolved(point.params, host))
                yield from (
                    Case(name, point.benchmark, key, s) for s in _SETTINGS if s in point.only_in
                )


def obstacle(host: Host, case: Case) -> str | None:
    """Why the host skips this case."""
    if case.benchmark.startswith("numa/") and host.environment["numa_nodes"] == "1":
        return "this host has 1 NUMA node, and the experiment needs 2"
    return None


def _is_kept(point: Point) -> bool:
    return all(point.params[name] in kept for name, kept in _KEPT.items() if name in point.params)


def _resolved(params: Params, host: Host) -> Params:
    if params.get("threads") != "all":
        return params
    nodes = len(node_ids(params.get("thread_nodes", 0)))
    return Params({**params, "threads": nodes * int(host.environment["cores_per_socket"])})
