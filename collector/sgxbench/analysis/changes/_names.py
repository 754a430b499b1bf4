"""Gives each finding of a host the name that it had, wherever later nights have placed it."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, count

from sgxbench._keys import grouped_by
from sgxbench.analysis.changes._change import Change
from sgxbench.records import Run, _Naming

Onset = tuple[str, bool]
"""What a finding's changes share: the UUID of a run, and whether they are drifts."""

_ANCHORS = 5
_FIRM = 3
"""With fewer anchors than this in its finding, a name is given more."""


@dataclass(frozen=True)
class Former:
    """A name that no finding has now."""

    name: str
    run: Run
    """Where its finding began."""
    successor: str | None
    """The finding that has taken in its changes. With None, it is withdrawn."""
    recorded: bool = True
    """If not, the name only fits the run: there may never have been such a finding."""

    @property
    def status(self) -> str:
        return "merged" if self.successor else "withdrawn"

    @property
    def what(self) -> str:
        if self.successor:
            return f"merged into {self.successor}"
        return "withdrawn, since the runs now show no change there"


def event_of(change: Change) -> Onset:
    return change.event, change.kind == "drift"


def first_name(event: Onset, attempt: int = 0) -> str:
    """The same in every store, and the name by which release 10f4f9d knew a finding."""
    text = f"{event[0]}{' drift' * event[1]}{attempt or ''}"
    return hashlib.sha256(text.encode()).hexdigest()[:8]


class Names:
    """Of one host and source. They follow from the changes and the records, in whatever order."""

    def __init__(self, changes: Sequence[Change], records: Iterable[_Naming]) -> None:
        self._events = grouped_by(changes, event_of)
        self._changes = grouped_by(changes, lambda change: change.series)
        ordered = sorted(records, key=lambda each: (each.time, each.name, each.run))
        self._records = grouped_by(ordered, lambda record: record.name)
        self._claims = {name: self._claim(own) for name, own in self._records.items()}
        self.held: dict[Onset, str] = {}
        """Where several names lead to a finding, the firmest holds, and then the oldest."""
        claims = [(name, *claim) for name, claim in self._claims.items() if claim]
        for name, _, event in sorted(claims, key=lambda each: each[1], reverse=True):
            self.held.setdefault(event, name)
        for event in self._events.keys() - self.held.keys():
            names = (first_name(event, attempt) for attempt in count())
            self.held[event] = next(name for name in names if name not in self._records)

    def _claim(self, records: Sequence[_Naming]) -> tuple[tuple[bool, bool, int], Onset] | None:
        """The finding that a name leads to: whether by kind, by run, and by how many series."""
        places = {(record.run, record.drift) for record in records}
        votes = Counter(
            event
            for _, event in {
                (record.series, event_of(change))
                for record in records
                for change in self._changes.get(record.series, ())
                if change.direction == record.direction and _overlap(change.window, record.window)
            }
        )
        drift = records[-1].drift
        claims = (
            ((event[1] == drift, event in places, min(votes[event], _FIRM)), event)
            for event in votes or places & self._events.keys()
        )
        return max(claims, default=None)

    def due(self, time: datetime) -> list[_Naming]:
        """The records that would tie each name to its finding as that is now."""
        records: list[_Naming] = []
        for event, name in sorted(self.held.items()):
            changes, claim = self._events[event], self._claims.get(name)
            firm = min(len({change.series for change in changes}), _FIRM)
            if not claim or claim[0] != (True, True, firm):
                largest = sorted(changes, key=lambda change: -change.magnitude)[:_ANCHORS]
                records += (
                    _Naming(name, each.series, each.direction, each.window, *event, time)
                    for each in largest
                )
        return records

    def times(self, name: str) -> list[datetime]:
        """The host's newest run when the finding was first noticed, and each time that it moved."""
        return [record.time for record in self._records.get(name, ())]

    def former(self, name: str, runs: Mapping[str, Run]) -> Former | None:
        """For a name that no finding holds. `runs` are the host's, by UUID."""
        if records := self._records.get(name):
            claim, (start, end) = self._claims[name], records[0].window
            # An import can give a run its true UUID, which an older record does not have.
            near = (run for run in runs.values() if run.time and start <= run.time <= end)
            run = runs.get(records[0].run) or next(near, None)
            return Former(name, run, self.held[claim[1]] if claim else None) if run else None
        # A release that kept no names may have named a finding for any run.
        run = next((r for uuid, r in runs.items() if first_name((uuid, False)) == name), None)
        if run is None or run.time is None:
            return None
        changes, moment = chain(*self._events.values()), (run.time, run.time)
        there = (c for c in changes if c.event == run.uuid or _overlap(c.window, moment))
        votes = Counter(map(event_of, there))
        best = max(votes, key=lambda each: (not each[1], votes[each], each), default=None)
        return Former(name, run, self.held[best] if best else None, recorded=False)


def _overlap(one: tuple[datetime, datetime], other: tuple[datetime, datetime]) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]
