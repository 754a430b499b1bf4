"""Made-up levels for the demo's cases, shaped roughly like the paper's figures."""

from __future__ import annotations

from dataclasses import dataclass

from sgxbench.demo._story import _STORY
from sgxbench.records import Case, Params

_MB = 1 << 20
_QUERY_SECONDS: dict[str, float] = _STORY["query_seconds"]


@dataclass(frozen=True)
class _Speeds:
    metric: str
    plain: float
    ssbd: float = 1
    sgx: float = 1
    """Like `ssbd`, a share of plain's speed."""


def levels(case: Case) -> dict[str, float]:
    """By metric. The first is the benchmark's main one, and any others are its phases."""
    level = _level(case.benchmark, case.params)
    speed = {"ssbd": level.ssbd, "sgx": level.sgx}.get(case.setting, 1)
    value = level.plain / speed if level.metric == "time" else level.plain * speed
    if case.benchmark in _QUERY_SECONDS:
        return {"time": value, "join": 0.7 * value, "selection": 0.25 * value}
    if case.experiment == "rho-phases":
        shares = _STORY["radix_shares"]
    elif case.experiment == "pht-size":
        weight = float(case.params["build_rows"]) / float(case.params["probe_rows"])
        build = weight / (1 + weight) * (0.35 / speed**2.2 if speed < 0.9 else 0.35)
        shares = {"build": build, "probe": 1 - build}
    else:
        return {level.metric: value}
    seconds = (float(case.params["build_rows"]) + float(case.params["probe_rows"])) / value
    return {level.metric: value} | {phase: seconds * share for phase, share in shares.items()}


def _level(benchmark: str, params: Params) -> _Speeds:
    naive = params.get("variant") == "naive"
    if benchmark in _QUERY_SECONDS:
        seconds = _QUERY_SECONDS[benchmark] * float(params["scale"])
        return _Speeds("time", seconds, *((0.76, 0.72) if naive else (0.93, 0.88)))
    if benchmark == "join/histogram":
        speeds = (0.31, 0.31) if naive or params.get("unroll") == 1 else (0.95, 0.94)
        return _Speeds("time", 0.055 + 1e-6 * float(params["bins"]), *speeds)
    if benchmark == "memory/random":
        cost = 1 if (size := float(params["bytes"])) < 24 * _MB else 2 if size < 1e9 else 3
        return _Speeds("time", 0.25 * cost**1.5, 1 / cost**0.5, 1 / cost)
    return _scan(params) if "bytes" in params else _join(benchmark, params)


def _scan(params: Params) -> _Speeds:
    threads, cached = float(params["threads"]), float(params["bytes"]) < 24 * _MB
    rate = min(threads * (24e9 if cached else 11e9), 105e9)
    if params.get("output") == "row-ids":
        rate /= 1 + 8 * float(params["selectivity"])
    if str(params.get("thread_nodes")) == "1":
        return _Speeds("throughput", min(0.7 * rate, 48e9), 1, 0.77 if threads < 8 else 0.96)
    return _Speeds("throughput", rate, 1, 1 if cached or threads > 8 else 0.97)


def _join(benchmark: str, params: Params) -> _Speeds:
    variant = params.get("variant", "unrolled")
    scale = float(params["threads"]) ** 0.9 * (1.3 if variant == "tuned" else 1)
    rate, ssbd, sgx = (120e6, 0.5, 0.47) if variant == "naive" else (125e6, 0.94, 0.92)
    if benchmark == "join/pht" and float(params["build_rows"]) < _MB:
        rate, ssbd, sgx = 260e6, 0.97, 0.95
    elif benchmark == "join/pht":
        rate, ssbd, sgx = (55e6, 0.7, 0.51) if variant == "naive" else (60e6, 0.9, 0.7)
    elif benchmark in ("join/mway", "join/inl", "join/crkjoin"):
        rate = {"join/mway": 30e6, "join/inl": 16e6, "join/crkjoin": 5.1e6}[benchmark]
    elif params.get("queue") == "mutex":
        sgx *= 0.25
    elif params.get("output_memory") == "growing":
        rate, sgx = 70e6, 0.04 if params.get("heap") == "growing" else 0.95
    elif "thread_nodes" in params:
        rate *= {"0": 1, "1": 0.7, "0+1": 0.5}[str(params["thread_nodes"])]
    return _Speeds("throughput", rate * scale, ssbd, sgx)
