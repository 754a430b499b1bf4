"""What the pages know of the store at one moment."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from functools import cached_property, lru_cache
from typing import Concatenate, ParamSpec, TypeVar, cast

from sgxbench._keys import digest_of, grouped_by
from sgxbench.analysis._history import Chronicle
from sgxbench.analysis._stopping import is_overdue, keeps_a_timetable
from sgxbench.analysis.changes._change import LEAST_RUNS
from sgxbench.analysis.changes._names import Former, Names
from sgxbench.analysis.changes.findings import Entry, Finding
from sgxbench.analysis.releases._cells import SeriesShift
from sgxbench.analysis.releases._costs import Boundary, ReleaseCosts
from sgxbench.definitions import Catalogue
from sgxbench.records import Run, Series, Source, _Curation
from sgxbench.services._analysis import Analysis

_UNDATED = datetime.min.replace(tzinfo=timezone.utc)
_AWAITED = Analysis(0, 0, [], {}, ReleaseCosts([], {}))
_Made = TypeVar("_Made")
_Args = ParamSpec("_Args")


def _name(*parts: object) -> str:
    """Safe in a URL and as a file name, and the same in every store."""
    return digest_of(*parts)[:12]


_origin_name = lru_cache(_name)


def origin_id(of: Run | Series) -> str:
    return _origin_name(of.host, of.source)


@lru_cache(maxsize=1 << 16)
def series_id(series: Series) -> str:
    case = series.case
    where = (case.experiment, case.benchmark, dict(case.params), case.setting)
    return _name(series.host, series.source, *where, series.metric)


@dataclass(frozen=True)
class Origin:
    """A host, with its runs from one source."""

    id: str
    host: str
    source: Source
    runs: Sequence[Run]
    """Oldest first."""
    analysis: Analysis
    series: Sequence[Series] = ()
    findings: Sequence[Finding] = ()
    """Newest first."""
    names: Names | None = None
    behind: bool = False
    """Whether the findings do not yet take in the newest runs."""
    catalogue: Catalogue | None = None
    """What is kept with it holds for this one."""
    retired: _Curation | None = None
    """The record that retires its host, which then raises no alarm."""
    notes: Sequence[_Curation] = ()
    """The operator's, in the order of the times that they are about."""
    _made: dict[object, object] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def awaited(self) -> bool:
        """Whether it has no analysis yet, so that its lack of findings says nothing."""
        return self.analysis is _AWAITED

    @cached_property
    def _named_series(self) -> Mapping[str, Series]:
        return {series_id(each): each for each in self.series}

    def _former(self, name: str) -> Former | None:
        """What became of a name that no finding has now."""
        return self.names.former(name, {r.uuid: r for r in self.runs}) if self.names else None

    @cached_property
    def facts(self) -> frozenset[str]:
        """The names of those that any of its runs has."""
        return frozenset[str]().union(*(run.environment for run in self.runs))

    @cached_property
    def chronicle(self) -> Chronicle:
        return Chronicle(self.runs)

    @property
    def routine(self) -> list[Run]:
        return self.chronicle.nights

    @property
    def last(self) -> Run:
        """The last night, or a later attempt at one. With neither, the last run."""
        visits = (run for run in reversed(self.runs) if run.time and run.tag is None)
        return next(visits, self.runs[-1])

    @property
    def has_history(self) -> bool:
        return len(self.routine) >= LEAST_RUNS

    @cached_property
    def shifts(self) -> Mapping[Series, tuple[Boundary, SeriesShift]]:
        """The last thing that the microcode map shows of each series that moved, or may have."""
        return {
            shift.series: (boundary, shift)
            for boundary in self.analysis.releases.boundaries
            for name, cells in boundary.cells.items()
            if name != "overhead"
            for cell in cells.values()
            for shift in cell.shifts
            if shift.state in ("changed", "suspect")
        }

    @property
    def fresh(self) -> Boundary | None:
        """The last change of microcode in the nights, if it has too few runs to go by."""
        nightly = (b for b in reversed(self.analysis.releases.boundaries) if b.kind != "sweep")
        last = next(nightly, None)
        return last if last and last.few else None

    @cached_property
    def unconfirmed(self) -> tuple[Boundary, SeriesShift] | None:
        """The worst harm after new microcode that has run too few nights to be a finding."""
        suspects = [
            (boundary, shift)
            for boundary, shift in self.shifts.values()
            if (shift.state, shift.direction) == ("suspect", "regression")
            and boundary.run in self.routine[-2:]
            and not self.retired
        ]
        return min(suspects, key=lambda each: each[1].rank, default=None)

    def _lived(self, now: datetime) -> list[Run]:
        """Runs that were cut short, or are dated in the future, are no sign of life."""
        return [run for run in self.routine if run.time and run.time <= now]

    def is_overdue(self, now: datetime, lab_ran: datetime | None = None) -> bool:
        """Ask `Lab._stopped`, which also knows whether the other hosts went on."""
        return not self.retired and is_overdue(self._lived(now), now, lab_ran)


def _kept_with_origin(
    make: Callable[Concatenate[Origin, _Args], _Made],
) -> Callable[Concatenate[Origin, _Args], _Made]:
    """Calls it once for each origin and positional arguments. A write gives a new origin."""

    def kept(origin: Origin, /, *args: _Args.args, **means: _Args.kwargs) -> _Made:
        if (make, args) not in origin._made:
            origin._made[make, args] = make(origin, *args, **means)
        return cast(_Made, origin._made[make, args])

    return kept


class Lab:
    """It never changes, so any thread may read it. Each mapping is by the ids in URLs."""

    def __init__(self, origins: Iterable[Origin]) -> None:
        self.origins = {origin.id: origin for origin in origins if origin.runs}
        self.behind = any(origin.behind for origin in self.origins.values())
        found = (finding for origin in self.origins.values() for finding in origin.findings)
        self.findings = {f.id: f for f in sorted(found, key=lambda f: f.time, reverse=True)}
        """Newest first."""

    @cached_property
    def runs(self) -> dict[str, Run]:
        """Oldest first."""
        runs = (run for origin in self.origins.values() for run in origin.runs)
        return {run.uuid: run for run in sorted(runs, key=lambda run: run.time or _UNDATED)}

    @cached_property
    def series(self) -> Mapping[str, Series]:
        named = (origin._named_series for origin in self.origins.values())
        return {name: each for own in named for name, each in own.items()}

    @property
    def awaited(self) -> list[str]:
        """The hosts that have no analysis yet."""
        return [origin.host for origin in self.origins.values() if origin.awaited]

    @cached_property
    def formers(self) -> list[Former]:
        """Of the names that the store has kept."""
        kept = ((each, each.names._records) for each in self.origins.values() if each.names)
        gone = (each._former(n) for each, own in kept for n in sorted(own.keys() - self.findings))
        return list(filter(None, gone))

    @cached_property
    def changes_of(self) -> Mapping[Series, list[tuple[Finding, Entry]]]:
        """Oldest first, for each series that has any."""
        pairs = ((each, e) for each in reversed(self.findings.values()) for e in each.entries)
        return grouped_by(pairs, lambda pair: pair[1].change.series)

    def _stopped(self, now: datetime | None = None) -> dict[str, Origin]:
        """The hosts that have stopped reporting. A retired one is never among them."""
        now = now or datetime.now(timezone.utc)
        regular = filter(keeps_a_timetable, (each._lived(now) for each in self.origins.values()))
        lab_ran = max((nights[-1].time or _UNDATED for nights in regular), default=None)
        return {each.id: each for each in self._present(now) if each.is_overdue(now, lab_ran)}

    def _present(self, now: datetime | None = None) -> list[Origin]:
        """Without an imported history that its host's own nights have continued."""
        now = now or datetime.now(timezone.utc)
        ends = {
            name: max((run.time or _UNDATED for run in each._lived(now)), default=_UNDATED)
            for name, each in self.origins.items()
        }
        own = {o.host: ends[o.id] for o in self.origins.values() if o.source == "measured"}
        return [
            each
            for each in self.origins.values()
            if each.source != "imported" or ends[each.id] >= own.get(each.host, _UNDATED)
        ]

    def recovery(self, finding: Finding) -> Finding | None:
        """The later finding at which its leading regression ended."""
        fall = finding.lead.change
        if fall.direction != "regression" or not fall.ended:
            return None
        ends = self.changes_of[fall.series]
        return next((other for other, entry in ends if entry.change.time == fall.ended), None)
