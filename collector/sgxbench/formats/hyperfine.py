"""What `hyperfine --export-json` writes: `times` up to version 1, and `measurements` in 2."""

from __future__ import annotations

import re
from typing import Literal

from pydantic import BaseModel, Field

from sgxbench.formats.documents import Name, Place, validated
from sgxbench.formats.fields import checked_name, parameter_value
from sgxbench.formats.source import Options, Reading
from sgxbench.formats.tool_run import AGGREGATES, ToolRun
from sgxbench.records import Case, Gap, Params


class _WallClock(BaseModel):
    value: float | None
    unit: Literal["second"] = "second"


class _Execution(BaseModel, extra="allow"):
    time_wall_clock: _WallClock
    exit_code: int | None = 0


class _Scanned(BaseModel):
    value: str


class _Timings(BaseModel):
    command: str
    name: str | None = None
    parameters: dict[Name, str | _Scanned] = Field(default={}, max_length=100)
    times: list[float | None] = Field(default=[], fail_fast=True)
    exit_codes: list[int | None] | None = None
    memory_usage_byte: list[float] = Field(default=[], fail_fast=True)
    measurements: list[_Execution] = Field(default=[], fail_fast=True)


class _HyperfineFile(BaseModel):
    schema_version: Literal[1, 2] = 1
    results: list[_Timings] = Field(fail_fast=True)


def read_hyperfine(text: str, options: Options) -> Reading:
    run = ToolRun("hyperfine", text, options)
    for index, result in enumerate(validated(_HyperfineFile, text).results):
        place = ("results", index)
        case = _case(run, result, place)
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
    return run.reading(None, None, {}, {})


def _add(run: ToolRun, case: Case, time: float | None, code: int | None, place: Place) -> None:
    if code != 0:
        reason = "a signal ended it" if code is None else f"it exited with status {code}"
        run.leave_out(Gap(case, "failed", reason))
    else:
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
