"""Google Benchmark's JSON, as its `json_reporter.cc` writes it."""

from __future__ import annotations

import json
import re
from collections import Counter
from pathlib import PureWindowsPath
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from sgxbench.formats.documents import Name, validated
from sgxbench.formats.fields import checked_name, is_blank
from sgxbench.formats.source import Options, Reading
from sgxbench.formats.times import NO_ZONE, parse_time
from sgxbench.formats.tool_run import AGGREGATES, ToolRun
from sgxbench.microcode.revisions import readings_of
from sgxbench.records import Case, Gap, Params

_FACTS = ("num_cpus", "cpu_scaling_enabled", "library_build_type", "kernel", "microcode")
"""The rest of the context, such as the load and the clock rate, varies from night to night."""
_BOOKKEEPING = {
    "family_index",
    "per_family_instance_index",
    "run_name",
    "repetitions",
    "repetition_index",
    "threads",
    "iterations",
    "label",
}


_NameOrEmpty = Annotated[str, AfterValidator(lambda text: text and checked_name(text))]


class _Context(BaseModel, extra="allow"):
    date: str = ""
    host_name: _NameOrEmpty = ""
    executable: _NameOrEmpty = ""


class _Repetition(BaseModel, extra="allow"):
    name: Name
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
    names = Counter(entry.name for entry in file.benchmarks)
    for index, entry in enumerate(file.benchmarks):
        benchmark = re.sub(r"/repeats:\d+", "", entry.name) or entry.name
        case = Case(experiment, benchmark, Params(), options.setting or "plain")
        if _is_aggregate(entry, names):
            run.left_out[AGGREGATES] += 1
        elif entry.error_occurred:
            run.leave_out(Gap(case, "failed", entry.error_message[:1000]))
        elif entry.skipped:
            run.leave_out(Gap(case, "skipped", entry.skip_message[:1000]))
        else:
            _add(run, case, entry, index)
    return _reading(run, file.context)


def _is_aggregate(entry: _Repetition, names: Counter[str]) -> bool:
    if entry.run_type:
        return entry.run_type == "aggregate"
    # Old versions show it only by a suffix, and always give a mean and a deviation.
    base, _, suffix = entry.name.rpartition("_")
    repeated = f"{base}_mean" in names and f"{base}_stddev" in names
    usual = suffix in ("mean", "median", "stddev")
    return suffix in ("BigO", "RMS") or (repeated and (usual or names[entry.name] == 1))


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
    time = None
    if context.date:
        try:
            time, zoned = parse_time(context.date, run.options.date_order)
        except ValueError as error:
            raise run.bad(("context", "date"), context.date, error) from None
        if not zoned:
            run.notices.append(NO_ZONE)
    given = [*{"host_name": context.host_name, "executable": context.executable}.items()]
    given += list((context.model_extra or {}).items())[:100]
    texts = ((key, value if isinstance(value, str) else json.dumps(value)) for key, value in given)
    details = {key: text[:2000] for key, text in texts if key.isidentifier() and len(key) < 100}
    facts = {key: details.pop(key) for key in _FACTS if key in details}
    facts = {key: fact for key, fact in facts.items() if not is_blank(fact)}
    if "microcode" in facts and not readings_of(facts["microcode"]):
        raise run.bad(("context", "microcode"), facts["microcode"], "a revision")
    # Windows gives its name in capitals.
    return run.reading(context.host_name.lower(), time, facts, details)
