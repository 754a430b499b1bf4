"""The history that github-action-benchmark keeps in `data.js`, or as plain JSON.

Each suite is an experiment, and the suites of one commit join into one run. A result is one
sample, whose `range` is left out.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, timezone
from itertools import groupby
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from sgxbench._units import base_unit
from sgxbench.errors import UsageError
from sgxbench.formats import _go_benchmark
from sgxbench.formats.documents import Name, Place, _NameOrEmpty, validated
from sgxbench.formats.google_benchmark import _sampled
from sgxbench.formats.source import Options, Reading
from sgxbench.formats.tool_run import ToolRun
from sgxbench.records import Better, Case, Params, RunResults

START = re.compile(r"\s*window\.BENCHMARK_DATA\s*=")
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_YEAR_3000_MS = 32_503_680_000_000
_CUSTOM: dict[str, Better] = {"customBiggerIsBetter": "higher", "customSmallerIsBetter": "lower"}


def _on_one_line(text: object) -> object:
    return " ".join(text.split()) if isinstance(text, str) else text


class _Result(BaseModel):
    name: Annotated[Name, BeforeValidator(_on_one_line)]
    # Old versions store a custom tool's values unchecked, and JavaScript writes NaN as null.
    value: Annotated[float, Field(strict=False)] | None = None
    unit: Annotated[_NameOrEmpty, BeforeValidator(_on_one_line)] = ""
    extra: object = ""

    @property
    def number(self) -> float:
        return math.nan if self.value is None else self.value


class _Commit(BaseModel):
    id: Name


class _Entry(BaseModel):
    commit: _Commit
    date: int = Field(ge=0, lt=_YEAR_3000_MS)
    tool: str = ""
    benches: list[_Result] = Field(fail_fast=True)


class _History(BaseModel):
    entries: dict[Name, Annotated[list[_Entry], Field(fail_fast=True)]]


def read(text: str, options: Options) -> Reading:
    if script := START.match(text):
        text = re.sub(r"\S", " ", script[0]) + text[script.end() :].rstrip().removesuffix(";")
    runs: list[RunResults] = []
    left_out: Counter[str] = Counter()
    notices: dict[str, None] = {}
    for suite, entries in validated(_History, text).entries.items():
        # A series has one direction, so the last word on it holds for all.
        better = next((_CUSTOM[each.tool] for each in entries[::-1] if each.tool in _CUSTOM), None)
        for index, entry in enumerate(entries):
            run = ToolRun("github-action-benchmark", text, options)
            _add(run, suite, entry, better, ("entries", suite, index, "benches"))
            if run._values:
                time = _EPOCH + timedelta(milliseconds=entry.date)
                runs += run.reading(None, time, {"commit": entry.commit.id}, {}).runs
            left_out += run.left_out
            notices |= dict.fromkeys(run.notices)
    if not runs:
        raise UsageError(f"it has no value to import: it holds {', '.join(left_out) or 'no runs'}")
    return Reading(tuple(runs), left_out, "unnumbered", tuple(notices))


def _add(run: ToolRun, suite: str, entry: _Entry, better: Better | None, place: Place) -> None:
    """The suite is the experiment, whatever the options say: two may use the same names."""
    setting, results = run.options.setting or "plain", entry.benches
    if entry.tool == "go":
        for index, case, turn in _go_lines(suite, setting, results):
            where = (*place, index, "value")
            try:
                values = _go_benchmark.pairs(["0", *results[index].unit.split()])
            except ValueError:
                expected = "a unit, then any further values with theirs"
                raise run.bad((*place, index, "unit"), results[index].unit, expected) from None
            for number, unit in [(results[index].number, values[0][1]), *values[1:]]:
                _go_benchmark.add_result(run, run._apart(case, turn), number, unit, where)
        return
    repeats = entry.tool == "googlecpp"
    names = {index: result.name for index, result in enumerate(results)}
    if repeats:
        names = _sampled(run, [(result.name, None) for result in results])
    for index, name in names.items():
        metric, unit = _metric(results[index].unit)
        case = Case(suite, name, Params(), setting)
        case = case if repeats else run._apart(case, index, metric)
        where = (*place, index, "value")
        run.add(case, metric, results[index].number, unit, where, better, metric != "time")


def _go_lines(
    suite: str, setting: str, results: Sequence[_Result]
) -> Iterator[tuple[int, Case, int]]:
    """The results that stand for a line of Go's, each with its case and its turn.

    A line with several values has all but the first in its unit, and newer versions repeat each
    as `NAME - UNIT`. The lines of one turn are repetitions. A name that comes back after others
    is another package's.
    """
    whole = {result.name for result in results if " " in result.unit}
    cases = {}
    for index, result in enumerate(results):
        if result.name.rpartition(" - ")[0] not in whole:
            procs = re.search(r"^(\d{1,9}) procs$", str(result.extra), re.MULTILINE)
            params = Params({"procs": int(procs[1])} if procs else {})
            cases[index] = Case(suite, result.name, params, setting)
    for turn, (case, indexes) in enumerate(groupby(cases, cases.__getitem__)):
        yield from ((index, case, turn) for index in indexes)


def _metric(unit: str) -> tuple[str, str]:
    """Its name and unit. A benchmark whose unit changes in kind starts another series."""
    amount = re.sub(r"/(op|iter)$", "", unit)
    if base_unit(amount)[0] == "s":
        return "time", amount
    base = base_unit(unit)[0]
    return ("throughput" if base == "B/s" else base, unit) if unit else ("value", "unitless")
