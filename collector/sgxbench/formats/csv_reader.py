"""Reads the CSV table, a row at a time."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import chain, islice, starmap
from typing import Any, TypeVar, get_args

from sgxbench._settings import setting_named
from sgxbench._units import _no_direction, base_unit, has_direction, in_base_unit, metric_for
from sgxbench.definitions import SETTINGS
from sgxbench.definitions.benchmarks import better_for
from sgxbench.errors import UsageError
from sgxbench.formats import fields
from sgxbench.formats._delimited import TRUTHS, CsvRow, no_value, plain, with_decimal_mark
from sgxbench.formats.csv_table import COLUMNS, from_text
from sgxbench.formats.source import _TABLE, Options, Reading, renamed_uuid
from sgxbench.formats.times import NO_ZONE, parse_time
from sgxbench.microcode.revisions import parse_revision, readings_of, spelled
from sgxbench.records import Better, Case, Params, Run, RunResults, Samples, Series, Source, Value
from sgxbench.store.merging import FORMAT, dated_uuid

Parsed = TypeVar("Parsed")

NEEDED = ("host", "time", "benchmark", "setting", "unit", "value")
_FACTS = ("microcode", "kernel", "commit")
_OF_RUN = ("host", "time", "source", "run", "tag", *_FACTS)
_OF_SERIES = tuple(name for name in COLUMNS if name not in (*_OF_RUN, "repetition", "value"))
_ROWS_IN_MEMORY = 250_000
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\u2060\ufeff"


def is_header(names: Set[str]) -> bool:
    """Near enough to say which column it lacks."""
    return len(names & {*NEEDED}) >= len(NEEDED) - 2


@dataclass(frozen=True, eq=False)
class _Measured:
    """A series, less its host and source. There is one object for each."""

    case: Case
    name: str
    unit: str
    better: Better


@dataclass
class _RowsOfRun:
    run: Run
    host_in_file: str
    values: dict[_Measured, dict[int, float]] = field(default_factory=dict)
    parked: list[tuple[Samples, ...]] = field(default_factory=list)
    """What earlier rows gave. A run's rows may lie anywhere in the file."""


def read_table(rows: Iterable[CsvRow], options: Options) -> Reading:
    table, rows = _TableReader(options), iter(rows)
    if first := [*islice(rows, 1)]:
        table.check_columns(first[0])
    rows = with_decimal_mark(chain(first, rows), ["value"], table.notices)
    for count, row in enumerate(rows, 1):
        table.add(row)
        if not count % _ROWS_IN_MEMORY:
            table.park()
    return table.reading()


class _TableReader:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._runs: dict[str, _RowsOfRun] = {}
        self._metrics: dict[tuple[Case, str], _Measured] = {}
        # Cells that have been read before are only looked up.
        self._run_of: dict[tuple[str | None, ...], _RowsOfRun] = {}
        self._metric_of: dict[tuple[str | None, ...], tuple[_Measured, str]] = {}
        self._numbered: bool | None = None
        self._left_out: Counter[str] = Counter()
        self.notices: dict[str, None] = {}

    def add(self, row: CsvRow) -> None:
        cells = row.cells
        if (key := tuple(map(cells.get, _OF_RUN))) not in self._run_of:
            self._run_of[key] = self._run(row)
        run = self._run_of[key]
        if (number := plain(cells["value"], "," if row.decimal_comma else ".")) is None:
            if not (what := no_value(cells["value"])):
                raise row.bad("value", "a number")
            self._left_out[what] += 1
            return
        if (key := tuple(map(cells.get, _OF_SERIES))) not in self._metric_of:
            self._metric_of[key] = self._metric(row)
        metric, unit = self._metric_of[key]
        value = _parsed(row, "value", lambda _: in_base_unit(number, unit))
        if self._numbered is None:
            self._numbered = bool(cells.get("repetition"))
        values = run.values.setdefault(metric, {})
        if self._numbered != bool(cells.get("repetition")):
            raise row.bad("repetition", "one in every row, or in none")
        repetition = _parsed(row, "repetition", _repetition) if self._numbered else len(values)
        if values.setdefault(repetition, value) != value:
            raise row.bad("value", f"the value that an earlier row gives repetition {repetition}")

    def park(self) -> None:
        for each in self._runs.values():
            if each.values:
                host, source = each.run.host, each.run.source
                samples = (
                    Samples(Series(host, source, m.case, m.name, m.unit, m.better), values)
                    for m, values in each.values.items()
                )
                each.parked.append(self._options.park(samples))
                each.values = {}

    def _joined(self, entry: _RowsOfRun) -> tuple[Samples, ...]:
        joined: dict[Series, dict[int, float]] = {}
        for samples in chain(*entry.parked):
            values = joined.setdefault(samples.series, {})
            for number, value in samples.values.items():
                if values.setdefault(number if self._numbered else len(values), value) != value:
                    raise UsageError(
                        f"it gives both {values[number]!r} and {value!r} as repetition {number} of "
                        f"{samples.series.case.benchmark} on {entry.run.host!r} at {entry.run.time}"
                    )
        return self._options.park(starmap(Samples, joined.items()))

    def reading(self) -> Reading:
        self.park()
        runs = [RunResults(e.run, self._joined(e)) for e in self._runs.values() if e.parked]
        if not runs:
            raise UsageError("none of its rows holds a finite value")
        if len(hosts := {each.host_in_file for each in self._runs.values()}) > 1 and (
            host := self._options.host
        ):
            self.notices[f"{len(hosts)} hosts of one file were all named {host}."] = None
        notices = tuple(self.notices)
        return Reading(
            tuple(runs), self._left_out, "numbered" if self._numbered else "unnumbered", notices
        )

    def check_columns(self, row: CsvRow) -> None:
        given = {*row.cells, *(["host"] if self._options.host or self._options.own_host else [])}
        if lacking := [name for name in NEEDED if name not in given]:
            raise UsageError(f"it lacks the column {lacking[0]!r}")
        for name in row.cells:
            if name not in COLUMNS:
                notice = (
                    f"The column {name!r:.80} was left out. What tells cases apart goes in params."
                )
                self.notices[notice] = None

    def _run(self, row: CsvRow) -> _RowsOfRun:
        options = self._options
        default = options.host or (None if "host" in row.cells else options.own_host)
        named = _name(row, "host", default)
        host = options.host or named
        source: Source = _choice(row, "source", get_args(Source), "imported")
        time = None
        if row.cells["time"] or not row.cells.get("run"):
            time, zoned = _parsed(row, "time", lambda text: parse_time(text, options.date_order))
            if not zoned:
                self.notices[NO_ZONE] = None
        if time and not row.cells.get("run"):
            uuid = dated_uuid(host, time, source)
        else:
            uuid = _parsed(row, "run", lambda text: fields.checked_uuid(text.lower()))
            uuid = uuid if host == named else renamed_uuid(uuid, host)
        tag = _choice(row, "tag", ("sweep", "trial"), None)
        new = Run(uuid, host, time, source, {}, tag=tag, details={FORMAT: _TABLE})
        entry = self._runs.setdefault(uuid, _RowsOfRun(new, named))
        run = entry.run
        for column, first, own in (
            ("host", entry.host_in_file, named),
            ("time", run.time, time),
            ("source", run.source, source),
            ("tag", run.tag, tag),
        ):
            if first != own:
                raise row.bad(column, f"{first or 'none'}, as in the other rows of its run")
        facts = dict(run.environment)
        for column in _FACTS:
            if not fields.is_blank(from_text(row.cells.get(column, ""))):
                fact = _parsed(
                    row, column, _microcode if column == "microcode" else fields.checked_name
                )
                if column == "microcode" and facts.get(column, fact) != fact:
                    both = [n for n in readings_of(fact) if n in readings_of(facts[column])]
                    if both:
                        fact = facts[column] = hex(both[0]) if len(both) == 1 else fact
                if facts.setdefault(column, fact) != fact:
                    raise row.bad(column, f"{facts[column]}, as in the other rows of its run")
        entry.run = replace(run, environment=facts)
        return entry

    def _metric(self, row: CsvRow) -> tuple[_Measured, str]:
        """The row's series, and the unit that its value is in."""
        setting = row.choice("setting", {name: name for name in SETTINGS})
        simulated = setting_named(setting).simulated
        if row.cells.get("simulated") and row.choice("simulated", TRUTHS) != simulated:
            raise row.bad("simulated", "yes for the setting sim, and no for any other")
        case = Case(
            _name(row, "experiment", self._options.experiment or "imported"),
            _name(row, "benchmark"),
            _parsed(row, "params", _params) if "params" in row.cells else Params(),
            setting,
        )
        for key, value in case.params.items():
            # An export may hold such a value, so it cannot be split.
            if re.search(r"[,;]($|\w+=)", str(value)):
                notice = f"The parameter {key!r:.80} has a comma or semicolon in its value. "
                self.notices[notice + "Only spaces set parameters apart."] = None
        unit = _name(row, "unit")
        base = base_unit(unit)[0]
        name = _name(row, "metric", metric_for(base))
        better: Better = _choice(row, "better", get_args(Better), better_for(base))
        if not row.cells.get("better") and not has_direction(base):
            self.notices[f"{_no_direction(unit)} Say which in a column named better."] = None
        metric = self._metrics.setdefault((case, name), _Measured(case, name, base, better))
        if metric.unit != base:
            raise row.bad("unit", f"one that converts to {metric.unit}, or another metric")
        if metric.better != better:
            column = "better" if "better" in row.cells else "unit"
            raise row.bad(column, f"{metric.better}, as in the other rows of its series")
        return metric, unit


def _parsed(row: CsvRow, column: str, parse: Callable[[str], Parsed]) -> Parsed:
    try:
        return parse(from_text(row.cells[column]))
    except ValueError as error:
        raise row.bad(column, str(error)) from None


def _name(row: CsvRow, column: str, default: str | None = None) -> str:
    if default and not row.cells.get(column):
        return default
    return _parsed(row, column, fields.checked_name)


def _choice(row: CsvRow, column: str, names: Sequence[str], default: str | None) -> Any:
    return row.choice(column, {name: name for name in names}) if row.cells.get(column) else default


def _repetition(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,10}(\.0+)?", text) or float(text) > fields.LAST_REPETITION:
        raise ValueError(f"a whole number from 0 to {fields.LAST_REPETITION}")
    return int(float(text))


def _microcode(text: str) -> str:
    """A run may list the revisions of CPUs that differ. Bare digits wait for the whole file."""
    if any(parse_revision(word) is None for word in re.split(r"[,\s]+", text)):
        raise ValueError("a revision such as 0xd0003d1")
    return text if len(readings_of(text)) > 1 else spelled(text)


def _params(text: str) -> Params:
    expected = "key=value words, quoted as in a shell, with each key once"
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = _SPACES, True, ""
    try:
        words = [word.partition("=") for word in lexer]
    except ValueError:
        raise ValueError(expected) from None
    values: dict[str, Value] = {}
    for key, equals, value in words:
        if not (key and equals) or key in values or "\0" in value:
            raise ValueError(expected)
        values[fields.checked_name(key)] = fields.parameter_value(value)
    return Params(values)
