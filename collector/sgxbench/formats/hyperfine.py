"""What `hyperfine --export-json` writes: `times` up to version 1, and `measurements` in 2.

With `--ignore-failure`, another exit status than 0 becomes a parameter. Without it, a file of
nothing but failures is refused, unless one of its commands has worked on that host: then it is a
failed run.
"""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from sgxbench.formats.documents import Name, Place, validated
from sgxbench.formats.fields import checked_name, parameter_value
from sgxbench.formats.source import Options, Reading
from sgxbench.formats.tool_run import AGGREGATES, ToolRun
from sgxbench.records import Case, Gap, Params

_ON_REQUEST = "If another exit status than 0 is expected, --ignore-failure stores those times."


class _WallClock(BaseModel):
    value: float | None
    unit: Literal["second"] = "second"


_Status = Annotated[int, Field(gt=-(2**63), lt=2**63)]


class _Execution(BaseModel, extra="allow"):
    time_wall_clock: _WallClock
    exit_code: _Status | None = 0


class _Scanned(BaseModel):
    value: str


class _Timings(BaseModel):
    command: str
    name: str | None = None
    parameters: dict[Name, str | _Scanned] = Field(default={}, max_length=100)
    times: list[float | None] = Field(default=[], fail_fast=True)
    exit_codes: list[_Status | None] | None = None
    memory_usage_byte: list[float] = Field(default=[], fail_fast=True)
    measurements: list[_Execution] = Field(default=[], fail_fast=True)


class _HyperfineFile(BaseModel):
    schema_version: Literal[1, 2] = 1
    results: list[_Timings] = Field(fail_fast=True)


def read_hyperfine(text: str, options: Options) -> Reading:
    run = ToolRun("hyperfine", text, options)
    for index, result in enumerate(validated(_HyperfineFile, text).results):
        place = ("results", index)
        case = run._apart(_case(run, result, place), index)
        codes = [0] * len(result.times) if result.exit_codes is None else result.exit_codes
        if result.times and len(codes) != len(result.times):
            raise run.bad((*place, "exit_codes"), codes, "one for each time")
        for number, (time, code) in enumerate(zip(result.times, codes, strict=False)):
            _add(run, case, time, code, (*place, "times", number))
        others = len(result.memory_usage_byte)
        for number, each in enumerate(result.measurements):
            where = (*place, "measurements", number, "time_wall_clock")
            _add(run, case, each.time_wall_clock.value, each.exit_code, where)
            others += len(each.model_extra or {})
        run.left_out[AGGREGATES] += 1
        if others:
            run.left_out["measurements other than the wall time"] += others
    reading = run.reading(None, None, {}, {})
    if _ON_REQUEST in reading.notices and not reading.runs[0].samples:
        gap = reading.runs[0].gaps[0]
        doubt = f"every repetition of {gap.case.benchmark!r:.200} failed: {gap.reason}."
        return replace(reading, doubt=f"{doubt} {_ON_REQUEST}")
    return reading


def _add(run: ToolRun, case: Case, time: float | None, code: int | None, place: Place) -> None:
    if code is None:
        run.leave_out(Gap(case, "failed", "a signal ended it"))
    elif code and not run.options.ignore_failure:
        run.leave_out(Gap(case, "failed", f"it exited with status {code}"))
        run.notices.append(_ON_REQUEST)
    else:
        # A command that starts to fail early must not pass for one that got faster.
        if code:
            case = replace(case, params=Params({**case.params, "exit_status": code}))
        # Its JSON library writes NaN as null.
        run.add(case, "time", float("nan") if time is None else time, "s", place)


def _case(run: ToolRun, result: _Timings, place: Place) -> Case:
    command = re.sub(r"[\t\r\n]+", " ", result.name or result.command).strip()
    program, space, arguments = command.partition(" ")
    program = re.sub(r"(?i)\.exe$", "", program.replace("\\", "/"))
    try:
        benchmark = checked_name(program + space + arguments)
    except ValueError as error:
        raise run.bad((*place, "command"), command, error) from None
    params = {
        name: parameter_value(value if isinstance(value, str) else value.value)
        for name, value in result.parameters.items()
    }
    experiment = run.options.experiment or "hyperfine"
    return Case(experiment, benchmark, Params(params), run.options.setting or "plain")
