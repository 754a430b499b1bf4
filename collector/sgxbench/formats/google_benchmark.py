"""Google Benchmark's JSON, as its `json_reporter.cc` writes it.

The experiment is the program's name. Aggregates, failed and skipped repetitions, zeros and user
counters are left out, but a benchmark with nothing but aggregates gives its median as one
sample.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import Literal

from pydantic import BaseModel, Field

from sgxbench.formats.documents import Name, _NameOrEmpty, validated
from sgxbench.formats.fields import is_blank
from sgxbench.formats.source import Options, Reading
from sgxbench.formats.tool_run import _MEDIANS, AGGREGATES, ToolRun
from sgxbench.microcode.revisions import readings_of
from sgxbench.quantities import format_size
from sgxbench.records import Case, Gap, Params

_FACTS = ("num_cpus", "cpu_scaling_enabled", "library_build_type", "kernel", "microcode", "commit")
"""The rest of the context, such as the load and the clock rate, varies from night to night."""
_BOOKKEEPING = {
    "per_family_instance_index",
    "run_name",
    "repetitions",
    "repetition_index",
    "threads",
    "iterations",
    "label",
}


class _Cache(BaseModel):
    type: _NameOrEmpty = ""
    level: int = 0
    size: float = Field(default=0, gt=-(2**64), lt=2**64)
    num_sharing: int = 0

    def __str__(self) -> str:
        shared = f" for {self.num_sharing} CPUs" if self.num_sharing > 1 else ""
        return f"L{self.level} {self.type.lower()} {format_size(self.size)}{shared}"


class _Context(BaseModel, extra="allow"):
    date: str = ""
    host_name: _NameOrEmpty = ""
    executable: _NameOrEmpty = ""
    caches: list[_Cache] = Field(default=[], fail_fast=True)


class _Repetition(BaseModel, extra="allow"):
    name: Name
    family_index: int | None = None
    run_type: Literal["iteration", "aggregate"] | None = None
    real_time: float | None = None
    cpu_time: float | None = None
    # The first versions had no other unit, and did not name it.
    time_unit: Literal["ns", "us", "ms", "s"] = "ns"
    bytes_per_second: float | None = None
    items_per_second: float | None = None
    error_occurred: bool = False
    error_message: str = ""
    skipped: bool = False
    skip_message: str = ""


class _GoogleFile(BaseModel):
    context: _Context
    benchmarks: list[_Repetition] = Field(fail_fast=True)


def read_google_benchmark(text: str, options: Options) -> Reading:
    file = validated(_GoogleFile, text)
    run = ToolRun("Google Benchmark", text, options)
    # A Windows path may have either slash, so this reads both systems' paths.
    program = PureWindowsPath(file.context.executable).name.lower().removesuffix(".exe")
    experiment = options.experiment or program or "google-benchmark"
    names = _sampled(run, [(entry.name, entry.run_type) for entry in file.benchmarks])
    for index, name in names.items():
        entry = file.benchmarks[index]
        benchmark = re.sub(r"/repeats:\d+", "", name) or name
        case = Case(experiment, benchmark, Params(), options.setting or "plain")
        case = run._apart(case, entry.family_index)
        if entry.error_occurred:
            run.leave_out(Gap(case, "failed", entry.error_message[:1000]))
        elif entry.skipped:
            run.leave_out(Gap(case, "skipped", entry.skip_message[:1000]))
        else:
            _add(run, case, entry, index)
    return _reading(run, file.context)


def _sampled(run: ToolRun, entries: Sequence[tuple[str, str | None]]) -> dict[int, str]:
    """Of entries with these names and run types, the benchmark of each that is a sample.

    Those are the repetitions, and the median of a benchmark that reported none.
    """
    counts = Counter(name for name, _ in entries)
    sampled = {}
    for index, (name, run_type) in enumerate(entries):
        base, _, suffix = name.rpartition("_")
        if not (run_type == "aggregate" if run_type else _is_aggregate(name, counts)):
            sampled[index] = name
        elif suffix == "median" and base and base not in counts:
            sampled[index] = base
            run.notices.append(_MEDIANS)
        else:
            run.left_out[AGGREGATES] += 1
    return sampled


def _is_aggregate(name: str, names: Counter[str]) -> bool:
    """Old versions show it only by a suffix, and always give a mean and a deviation."""
    base, _, suffix = name.rpartition("_")
    repeated = f"{base}_mean" in names and f"{base}_stddev" in names
    usual = suffix in ("mean", "median", "stddev")
    return suffix in ("BigO", "RMS") or (repeated and (usual or names[name] == 1))


def _add(run: ToolRun, case: Case, entry: _Repetition, index: int) -> None:
    if entry.real_time is None:
        raise run.bad(("benchmarks", index, "real_time"), None, "a number")
    for key, metric, unit in (
        ("real_time", "time", entry.time_unit),
        ("cpu_time", "cpu_time", entry.time_unit),
        ("bytes_per_second", "throughput", "B/s"),
        ("items_per_second", "item_rate", "items/s"),
    ):
        if (number := getattr(entry, key)) is not None:
            run.add(case, metric, number, unit, ("benchmarks", index, key))
    if counters := (entry.model_extra or {}).keys() - _BOOKKEEPING:
        run.left_out["user counters, which have no unit or better direction"] += len(counters)


def _reading(run: ToolRun, context: _Context) -> Reading:
    time = run._time(context.date, ("context", "date"))
    given = [*{"host_name": context.host_name, "executable": context.executable}.items()]
    given += list((context.model_extra or {}).items())[:100]
    texts = ((key, value if isinstance(value, str) else json.dumps(value)) for key, value in given)
    details = {key: text[:2000] for key, text in texts if key.isidentifier() and len(key) < 100}
    facts = {key: details.pop(key) for key in _FACTS if key in details}
    facts["caches"] = ", ".join(map(str, context.caches))[:2000]
    if not is_blank(revision := facts.get("microcode", "")) and not readings_of(revision):
        raise run.bad(("context", "microcode"), revision, "a revision")
    # Windows gives its name in capitals.
    return run.reading(context.host_name.lower(), time, facts, details)
