"""pytest-benchmark's JSON, from `--benchmark-json` or `--benchmark-save`.

Each round is a sample. A file that was saved without its rounds gives the median as one.
"""

from __future__ import annotations

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from sgxbench.formats.documents import Name, _NameOrEmpty, validated
from sgxbench.formats.source import Options, Reading
from sgxbench.formats.tool_run import _MEDIANS, ToolRun
from sgxbench.records import Case, Params


class _Cpu(BaseModel):
    brand_raw: _NameOrEmpty = ""
    count: int | None = None


class _Machine(BaseModel):
    node: _NameOrEmpty = ""
    release: _NameOrEmpty = ""
    python_implementation: _NameOrEmpty = ""
    python_version: _NameOrEmpty = ""
    # A hook may put anything here.
    cpu: Annotated[_Cpu, BeforeValidator(lambda v: v if isinstance(v, dict) else {})] = _Cpu()


class _Commit(BaseModel):
    id: _NameOrEmpty = ""
    dirty: bool = False


class _Statistics(BaseModel):
    """In seconds a call."""

    median: float
    data: list[float] = Field(default=[], fail_fast=True)


class _Timing(BaseModel):
    timer: str = ""


class _Test(BaseModel):
    fullname: Name
    options: _Timing = _Timing()
    stats: _Statistics


class _PytestFile(BaseModel):
    machine_info: _Machine
    commit_info: _Commit = _Commit()
    benchmarks: list[_Test] = Field(fail_fast=True)
    datetime: str = ""


def read(text: str, options: Options) -> Reading:
    file = validated(_PytestFile, text)
    run = ToolRun("pytest-benchmark", text, options)
    experiment = options.experiment or "pytest-benchmark"
    for index, test in enumerate(file.benchmarks):
        # The name ends in its parameters' ids. Their values may be reprs that hold an address.
        case = Case(experiment, test.fullname, Params(), options.setting or "plain")
        case, place = run._apart(case, index), ("benchmarks", index, "stats")
        on_cpu = any(clock in test.options.timer for clock in ("process_time", "thread_time"))
        metric = "cpu_time" if on_cpu else "time"
        for number, seconds in enumerate(test.stats.data):
            run.add(case, metric, seconds, "s", (*place, "data", number))
        if not test.stats.data:
            run.add(case, metric, test.stats.median, "s", (*place, "median"))
            run.notices.append(_MEDIANS)
    time = run._time(file.datetime, ["datetime"])
    return run.reading(file.machine_info.node.lower(), time, _facts(file), {})


def _facts(file: _PytestFile) -> dict[str, str]:
    machine, commit = file.machine_info, file.commit_info
    python = f"{machine.python_implementation} {machine.python_version}".strip()
    facts = {"kernel": machine.release, "python": python}
    facts |= {"cpu": machine.cpu.brand_raw, "num_cpus": str(machine.cpu.count or "")}
    if commit.id not in ("", "unversioned", "unknown"):
        facts["commit"] = commit.id + "-dirty" * commit.dirty
    return facts
