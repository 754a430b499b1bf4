"""Makes one run of the programs that a host ran one after another, each with a file of its own.

A finding is the changes at one run. Were each program a run, one bad night would be many
findings.

Runs that are already stored apart stay apart.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache

from sgxbench.formats.source import _TABLE, Reading
from sgxbench.formats.times import parse_time
from sgxbench.formats.tool_run import _NAMESAKE, _pooled
from sgxbench.quantities import counted
from sgxbench.records import Case, Run, RunResults, Samples
from sgxbench.store import Store
from sgxbench.store._curation import under
from sgxbench.store.merging import Form

_LONGEST_PAUSE = timedelta(hours=2)
"""From the time of one program to that of the next."""
_JOINED = "joined"
"""The detail that lists the times of the files that joined a run, so that each finds it again."""
_MOST_JOINED = 1000
"""So many times still fit in a detail of an export."""


def in_turn(readings: Sequence[Reading]) -> list[tuple[int, RunResults]]:
    """Each run with its file's number. Programs come last, and in the order in which they ran."""
    others, programs = [], []
    for number, reading in enumerate(readings):
        for results in reading.runs:
            if time := _time_of_program(results.run, reading.form):
                programs.append((time, number, results))
            else:
                others.append((number, results))
    return others + [each[1:] for each in sorted(programs, key=lambda each: each[0])]


class _Timeline:
    """Which of a host's runs holds what was measured at each time."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.uuids = {time: run.uuid for run in runs for time in _joined(run)}
        self.uuids |= {run.time: run.uuid for run in runs[::-1] if run.time}
        self._times = sorted(self.uuids)

    def add(self, time: datetime, uuid: str) -> None:
        self.uuids[time] = uuid
        insort(self._times, time)

    def around(self, time: datetime) -> list[str]:
        """The runs within a pause of it, nearest first."""
        first = bisect_left(self._times, time - _LONGEST_PAUSE)
        end = bisect_right(self._times, time + _LONGEST_PAUSE)
        near = sorted(self._times[first:end], key=lambda each: abs(each - time))
        return list(dict.fromkeys(self.uuids[each] for each in near))


class Visits:
    """It reads the store within the merge, which must add each run before it asks for the next."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._timeline = cache(
            lambda host: _Timeline([r for r in store._every_run(host) if r.source == "imported"])
        )
        self._joins = self._left_pooled = 0

    def placed(self, results: RunResults, form: Form) -> tuple[RunResults, Form]:
        """What to merge: the same, or its samples under the run that they belong to."""
        run = results.run
        if form == "unnumbered":
            results = self._less_pooled(results)
        if not (time := _time_of_program(run, form)):
            return results, form
        timeline = self._timeline(self._store._host_named(run.host))
        if uuid := timeline.uuids.get(time):
            return _under(self._store._runs_among([uuid])[0], results), form
        nearby = timeline.around(time)
        runs = {each.uuid: each for each in self._store._runs_among(nearby)}
        for each in runs.values():
            # A table keeps a run's samples, but not the times of the files that joined it.
            if each.steering.format == _TABLE and _holds(self._stored(each.uuid, run), results):
                return _under(each, results), form
        visit = next((runs[uuid] for uuid in nearby if _may_join(run, runs[uuid])), None)
        if visit is None or _cases(self._store.results(visit.uuid)) & _cases(results):
            timeline.add(time, run.uuid)
            return results, form
        timeline.add(time, visit.uuid)
        self._joins += 1
        joined = " ".join(each.isoformat() for each in sorted([*_joined(visit), time]))
        status = "failed" if run.status == "failed" else visit.status
        grown = replace(
            visit, host=run.host, status=status, details={**visit.details, _JOINED: joined}
        )
        return replace(results, run=grown), "whole"

    def notices(self) -> Iterator[str]:
        if self._joins:
            yield (
                f"Joined {counted(self._joins, 'set')} of results to a run of other benchmarks "
                "with the same host and facts, at most two hours away."
            )
        if self._left_pooled:
            yield (
                "The store already holds benchmarks of one name as one series, and they stay so. "
                "To keep them apart, import their files into a new store."
            )

    def _stored(self, uuid: str, new: Run) -> RunResults:
        """Under the name that the new run gives their host, which may be a former one."""
        return under(self._store.results(uuid), new.host)

    def _less_pooled(self, results: RunResults) -> RunResults:
        """Without the namesakes whose values the first release put into another's series."""
        namesakes = any(_NAMESAKE in each.series.case.params for each in results.samples)
        if not (namesakes and self._store._runs_among([results.run.uuid])):
            return results
        stored = self._stored(results.run.uuid, results.run).samples
        further = {each.series: Counter(each.values.values()) for each in stored}
        for each in results.samples:
            further[each.series] = further.get(each.series, Counter()) - Counter(
                each.values.values()
            )

        def is_held(each: Samples) -> bool:
            first = replace(each.series, case=_pooled(each.series.case))
            own = Counter(each.values.values())
            return first != each.series and own <= further.get(first, Counter())

        kept = tuple(each for each in results.samples if not is_held(each))
        self._left_pooled += len(results.samples) - len(kept)
        return replace(results, samples=kept)


def _time_of_program(run: Run, form: Form) -> datetime | None:
    """None for a run that is undated, or that did not come from another tool's file."""
    of_tool = form == "unnumbered" and run.steering.format != _TABLE and run.source == "imported"
    return run.time if of_tool else None


def _joined(run: Run) -> list[datetime]:
    """An export may bring any text as a detail."""
    with suppress(ValueError):
        return [parse_time(word)[0] for word in run.details.get(_JOINED, "").split()]
    return []


def _may_join(run: Run, visit: Run) -> bool:
    alike = (run.steering.format, run.environment) == (visit.steering.format, visit.environment)
    return (
        alike and visit.tag is None and len(visit.details.get(_JOINED, "").split()) < _MOST_JOINED
    )


def _cases(results: RunResults) -> set[Case]:
    return {each.series.case for each in results.samples} | {gap.case for gap in results.gaps}


def _holds(stored: RunResults, new: RunResults) -> bool:
    held = {each.series: sorted(each.values.values()) for each in stored.samples}
    same = [held.get(each.series) == sorted(each.values.values()) for each in new.samples]
    return bool(same) and all(same)


def _under(stored: Run, results: RunResults) -> RunResults:
    return replace(results, run=replace(results.run, uuid=stored.uuid, time=stored.time))
