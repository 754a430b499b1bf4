"""Finds what the store already holds of an imported run, so that only the rest is added."""

from __future__ import annotations

import json
import math
import sqlite3
import uuid
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timezone
from typing import Literal

from sgxbench.errors import UsageError
from sgxbench.records import Run, RunResults, Samples, Series, Source
from sgxbench.store import reading, writing

Form = Literal["whole", "numbered", "unnumbered"]
"""What a file gives: the run itself, or only its samples, with or without their repetitions."""

FORMAT = "format"
"""The detail of a run that is known only from a file of samples, and so may gain facts."""

# A spreadsheet keeps 15 digits, and a change of unit rounds the last of 17.
_TOLERANCE = 1e-12


def derived_uuid(*parts: object) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(parts)))


def dated_uuid(host: str, time: datetime, source: Source) -> str:
    """The UUID of a run that brings none."""
    return derived_uuid(host, time.astimezone(timezone.utc).isoformat(), source)


class Merger:
    """Adds runs inside the caller's transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._runs: dict[str, Run] = {}
        """By their own UUID, and by the one that their host and time give."""
        for run in reading.runs(connection):
            self._remember(run)

    def add(self, results: RunResults, form: Form) -> int:
        """Returns the number of new samples."""
        if stored := self._find(results.run, form):
            run = self._joined(stored, results.run, form)
            samples = results.samples if form == "whole" else self._missing(results, run, form)
            results = replace(results, run=run, samples=samples)
        added = writing.add(self._connection, results)
        self._remember(results.run)
        return added

    def _remember(self, run: Run) -> None:
        self._runs[run.uuid] = run
        if run.time:
            key = dated_uuid(run.host, run.time, run.source)
            if self._runs.get(key, run).uuid == run.uuid:
                self._runs[key] = run

    def _find(self, run: Run, form: Form) -> Run | None:
        stored = self._runs.get(run.uuid)
        if stored is None and form == "whole" and run.time:
            # Its samples may have come first, in a table, which does not carry its UUID.
            key = dated_uuid(run.host, run.time, run.source)
            if (twin := self._runs.get(key)) and twin.uuid == key and twin.steering.format:
                stored = twin
        if stored and (stored.host, stored.time, stored.source) == (run.host, run.time, run.source):
            return stored
        return None

    def _joined(self, stored: Run, new: Run, form: Form) -> Run:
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
        if run != stored:
            self._connection.execute(
                "UPDATE runs SET (uuid, environment) = (?, ?) WHERE uuid = ?",
                (run.uuid, json.dumps(facts), stored.uuid),
            )
            del self._runs[stored.uuid]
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
        case = old.series.case
        raise UsageError(
            f"{_name(run)} already holds {unmatched[0]!r}, not {new[further[0]]!r}, as the "
            f"{old.series.metric} of {case.benchmark} {case.params} ({case.setting}), so nothing "
            "was added. A file with further samples must hold the stored ones too"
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
