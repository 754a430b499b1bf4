"""Finds what the store already holds of an imported run, so that only the rest is added."""

from __future__ import annotations

import json
import math
import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from sgxbench.errors import UsageError
from sgxbench.records import Run, RunResults, Samples, Series, Source, Triage, _Curation, _Naming
from sgxbench.store import _analyses, _curation, _settling, reading, writing

Form = Literal["whole", "numbered", "unnumbered"]
"""What a file gives: the run itself, or only its samples, with or without their repetitions."""

FORMAT = "format"
"""The detail of a run that is known only from a file of samples, and so may gain facts."""

# A spreadsheet keeps 15 digits, and a change of unit rounds the last of 17.
_TOLERANCE = 1e-12


def derived_uuid(*parts: object) -> str:
    return writing._derived_uuid(*parts)


def dated_uuid(host: str, time: datetime, source: Source) -> str:
    """The UUID of a run that brings none."""
    return writing._dated_uuid(host, time, source)


@dataclass(frozen=True)
class _Merged:
    samples: list[int]
    """How many were new in each run."""
    rulings: int
    names: int
    notices: list[str]
    curation: int = 0


def _merge(
    connection: sqlite3.Connection,
    runs: Iterable[tuple[RunResults, Form]],
    rulings: Iterable[Triage] = (),
    names: Iterable[_Naming] = (),
    curation: Iterable[_Curation] = (),
) -> _Merged:
    # Each night touches a page of summaries for each series: keep a lab's in memory (64 MiB).
    connection.execute("PRAGMA cache_size = -65536")
    curated, merger = _settling.add(connection, curation), Merger(connection)
    added = [merger.add(results, form) for results, form in runs]
    new = writing._add_triage(connection, rulings), writing._add_names(connection, names)
    _settling.exclude(connection)
    return _Merged(added, *new, merger._notices, curated)


class Merger:
    """Adds runs inside the caller's transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._writer = writing._Writer(connection)
        self._notices: list[str] = []

    def add(self, results: RunResults, form: Form) -> int:
        """Returns the number of new samples."""
        if found := self._find(results.run, form):
            given, results = results.run, _curation.under(results, found[1].host)
            run = self._joined(*found, results.run, form)
            if found[1].steering.format and not run.steering.format:
                # A table has only the present name, and a quote covers the recorded one.
                writing._record_host(self._connection, found[0], given.host, run.host)
            self._compare_tags(found[1], results.run, form)
            samples = results.samples if form == "whole" else self._missing(results, run, form)
            results = replace(results, run=run, samples=samples)
        return self._writer.add(results)

    def _find(self, run: Run, form: Form) -> tuple[int, Run] | None:
        where = "(host, source) = (?, ?) AND time IS ?"
        host = _curation.host_named(self._connection, run.host)
        place = (host, run.source, writing._time(run.time))
        found = reading._run(self._connection, f"{where} AND uuid = ?", *place, run.uuid)
        if found or not run.time:
            return found
        if run.uuid == dated_uuid(run.host, run.time, run.source):
            return reading._run(self._connection, where, *place)
        # Its samples may have come first, in a table, which does not carry its UUID.
        dated = (dated_uuid(name, run.time, run.source) for name in (run.host, host))
        twin = reading._run(self._connection, f"{where} AND uuid IN (?, ?)", *place, *dated)
        return twin if twin and form == "whole" and twin[1].steering.format else None

    def _compare_tags(self, stored: Run, new: Run, form: Form) -> None:
        """A tag decides whether a run counts as a night, so a user must hear of another."""
        was, now = (f"the tag {run.tag}" if run.tag else "no tag" for run in (stored, new))
        if was != now and form == "whole" and not writing._is_late(new.status, stored.status):
            self._notices.append(f"Retagged {_name(stored)}: it had {was}, and now has {now}.")
        elif was != now and new.tag:
            self._notices.append(f"Not retagged {_name(stored)}: it has {was}, the file {now}.")

    def _joined(self, run_id: int, stored: Run, new: Run, form: Form) -> Run:
        partial = stored.steering.format is not None
        if form == "whole" and not partial:
            return replace(new, uuid=stored.uuid)
        for name, fact in new.environment.items():
            known = stored.environment.get(name, fact if partial else None)
            if known != fact:
                raise UsageError(
                    f"{_name(stored)} is stored with the {name} {known or 'unknown'!r}, "
                    f"not {fact!r}, so nothing was added"
                )
        facts = {**stored.environment, **new.environment}
        run = replace(new if form == "whole" else stored, environment=facts)
        if (run.uuid, facts) != (stored.uuid, stored.environment):
            self._connection.execute(
                "UPDATE runs SET (uuid, environment) = (?, ?) WHERE id = ?",
                (run.uuid, json.dumps(facts), run_id),
            )
            _analyses.note_run(self._connection, run, run_id)
        return run

    def _missing(self, results: RunResults, run: Run, form: Form) -> tuple[Samples, ...]:
        stored = reading.results(self._connection, run.uuid)
        held = {_spelling(each.series): each for each in (stored.samples if stored else ())}
        missing = []
        for new in results.samples:
            if (old := held.get(_spelling(new.series))) is None:
                missing.append(new)
            elif form == "numbered":
                values = {
                    repetition: value
                    for repetition, value in new.values.items()
                    if not _same(old.values.get(repetition, math.nan), value)
                }
                missing.append(Samples(old.series, values))
            else:
                missing.append(Samples(old.series, _further(run, old, new.values)))
        return tuple(missing)


def _further(run: Run, old: Samples, new: Mapping[int, float]) -> dict[int, float]:
    """The values that the store lacks. One side must hold all of the other's."""
    held = sorted(old.values.values(), reverse=True)
    unmatched, further = [], []
    for place in sorted(new, key=new.__getitem__):
        while held and held[-1] < new[place] and not _same(held[-1], new[place]):
            unmatched.append(held.pop())
        if held and _same(held[-1], new[place]):
            held.pop()
        else:
            further.append(place)
    if further and (unmatched := unmatched + held):
        raise UsageError(
            f"{_name(run)} already holds {unmatched[0]!r}, not {new[further[0]]!r}, as "
            f"{writing._name(old.series)}, so nothing was added. A file with further samples must "
            "hold the stored ones too"
        )
    return dict(enumerate((new[place] for place in sorted(further)), max(old.values) + 1))


def _same(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=_TOLERANCE)


def _spelling(series: Series) -> tuple[str, ...]:
    """A series as a table writes it, where the text `2` and the number 2 look alike."""
    case = series.case
    names = (case.experiment, case.benchmark, str(case.params), case.setting)
    return (*names, series.metric, series.unit, series.better)


def _name(run: Run) -> str:
    return f"the run of {run.host!r} at {run.time.isoformat()}" if run.time else f"run {run.uuid!r}"
