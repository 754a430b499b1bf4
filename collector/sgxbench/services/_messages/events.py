"""What there is to tell of a lab at one moment, whether or not it has been told.

An event has a key for each way in which it may have been known before: under a former name of its
host or its finding, or by an earlier night of the same trouble. It is new only if none was sent.
A run is known by its time, since an import can change its UUID.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import takewhile

from sgxbench._keys import digest_of, grouped_by
from sgxbench._telling import gap_lines
from sgxbench.analysis._history import Meeting
from sgxbench.analysis.comparison._comparisons import MOST_RUNS
from sgxbench.analysis.releases._costs import RevisionPair
from sgxbench.errors import WorkError
from sgxbench.quantities import counted
from sgxbench.records import Run
from sgxbench.services._lab import Lab, Origin
from sgxbench.services._messages.wording import SMOKE, Message, Tone, host_of, of_finding
from sgxbench.store import Store

NEWS = timedelta(days=7)
"""What happened earlier is history, as in a store that was imported. An open finding lasts."""
_UNDECIDED_AFTER_RUNS = 7
"""Until then a rollout's `undecided` only means that more nights are needed."""
_CAUSES = 3
_UNSAID = {
    "running": "it never finished, as when the job is killed or the host goes down",
    "interrupted": "it was interrupted, as when the job is cancelled or runs out of time",
    "failed": "a case of a modelled experiment failed, or the run does not say",
}
_TONES: dict[str, Tone] = {"safe": "success", "unsafe": "failure", "undecided": "warning"}


@dataclass(frozen=True)
class Event:
    keys: frozenset[str]
    time: datetime
    message: Message


@dataclass(frozen=True)
class _Trouble:
    """What went wrong on one night."""

    what: str
    causes: frozenset[object]
    """A night is no news if the night before had all of these."""
    lines: Sequence[str]


def events_of(
    store: Store, lab: Lab, faults: Mapping[str, Exception], now: datetime
) -> list[Event]:
    """Oldest first. A host that is being analysed has its findings and verdicts later.

    `faults` has the hosts that the lab lacks, since their analysis raised.
    """
    curated, excluded = store._curated(), store._runs_among(store._excluded())
    origins = [each for each in lab.origins.values() if each.host not in curated.retired]
    # A night that failed, or was excluded, still shows that the host is there.
    heard = Lab(_as_heard(each, excluded, now) for each in origins)
    silent, silent_before = heard._stopped(now), heard._stopped(now - NEWS)
    last = {name: _time(each.runs[-1]) for name, each in heard.origins.items()}
    # A WorkError is the store's, and passes: it was busy, or its disk was full.
    events = [
        _fault(host, error, now)
        for host, error in faults.items()
        if host not in curated.retired and not isinstance(error, WorkError)
    ]
    for origin in origins:
        former = (name for name, host in curated.former_hosts.items() if host == origin.host)
        host = _Host(origin, (origin.host, *former), now)
        events += host.troubles(store)
        if origin.id in silent:
            own = (time for name, time in last.items() if heard.origins[name].host == origin.host)
            is_history = origin.id in silent_before and last[origin.id] <= now - NEWS
            # An imported history ends where the host's own nights begin.
            if not is_history and last[origin.id] == max(own):
                events.append(host.silence(silent[origin.id].runs[-1]))
        if not origin.behind:
            events += host.verdicts()
            if origin.id in last and (origin.id not in silent or last[origin.id] > now - NEWS):
                events += host.findings()
    return sorted(events, key=lambda event: event.time)


def _fault(host: str, error: Exception, now: datetime) -> Event:
    kind = type(error).__name__
    lines = (f"Cause: {kind}: {error}", "Its other messages wait until that is mended.")
    command = ("regressions", f"--host={host}")
    message = Message(f"{host}: its results cannot be analysed", lines, "failure", "/", command)
    return Event(frozenset([f"fault {digest_of(host, kind)[:20]}"]), now, message)


def _visits(runs: Sequence[Run], now: datetime) -> list[Run]:
    """The nights, and the attempts at one."""
    return [r for r in runs if r.time and r.time <= now and not r.tag and not r.is_own_model]


def _as_heard(origin: Origin, excluded: Sequence[Run], now: datetime) -> Origin:
    own = (run for run in excluded if (run.host, run.source) == (origin.host, origin.source))
    visits = sorted(_visits([*origin.runs, *own], now), key=_time)
    runs = [run if run.status == "complete" else replace(run, status="complete") for run in visits]
    return replace(origin, runs=runs)


def _time(run: Run) -> datetime:
    assert run.time
    return run.time


@dataclass(frozen=True)
class _Host:
    origin: Origin
    names: Sequence[str]
    now: datetime

    def _keys(self, kind: str, *marks: object) -> frozenset[str]:
        own = ((name, self.origin.source, str(mark)) for name in self.names for mark in marks)
        return frozenset(f"{kind} {digest_of(*each)[:20]}" for each in own)

    def findings(self) -> Iterator[Event]:
        origin = self.origin
        if not (still_open := [finding for finding in origin.findings if finding.open]):
            return
        gone = (
            origin.names._records.keys() - {f.id for f in origin.findings} if origin.names else ()
        )
        merged = grouped_by(filter(None, map(origin._former, gone)), lambda each: each.successor)
        for finding in still_open:
            names = [finding.id, *(each.name for each in merged.get(finding.id, ()))]
            onset = f"{finding.time} {finding.lead.change.kind == 'drift'}"
            yield Event(self._keys("finding", onset, *names), finding.time, of_finding(finding))

    def verdicts(self) -> Iterator[Event]:
        if not (pairs := [pair for pair in self.origin.analysis.releases.pairs if not pair.back]):
            return
        meetings = self.origin.chronicle.meetings
        for pair in pairs:
            own = [at for at in meetings if {at.before, at.after} == {pair.before, pair.after}]
            if own and (event := self._verdict(pair, own)) and event.time > self.now - NEWS:
                yield event

    def _verdict(self, pair: RevisionPair, meetings: Sequence[Meeting]) -> Event | None:
        brief, last, swept = pair.brief, meetings[-1], meetings[-1].kind == "sweep"
        runs = [*last.old, *last.new] if swept else last.new[:MOST_RUNS]
        waiting = brief.few or (brief.verdict == "undecided" and len(runs) < _UNDECIDED_AFTER_RUNS)
        if not brief.verdict or last.kind == "new-cpu" or (waiting and not swept):
            return None
        new = f"release {pair.release.name}" if pair.release else f"microcode {pair.after}"
        lines = (
            brief.worst and f"Worst: {brief.worst}",
            f"Cause: microcode {pair.before} (A) → {pair.after} (B), in a {last.kind}",
            brief.grounds,
            brief.also,
            SMOKE * (last.run.profile == "smoke"),
            brief.step and f"Next: {brief.step}",
        )
        message = Message(
            f"{host_of(last.run)}: {new} is {brief.verdict}",
            tuple(filter(None, lines)),
            _TONES[brief.verdict],
            f"/compare/{self.origin.id}/{pair.page}/",
            ("compare", *pair.sides, f"--host={self.origin.host}"),
        )
        # Whoever starts a sweep waits for its answer, even if that is the same again.
        sweeps = [at.run.steering.sweep or at.run.time for at in meetings if at.kind == "sweep"]
        occasions = sweeps[-1:] if swept else [*sweeps, "nights"]
        marks = (f"{pair.before} {pair.after} {brief.verdict} {each}" for each in occasions)
        return Event(self._keys("verdict", *marks), max(map(_time, runs)), message)

    def silence(self, last: Run) -> Event:
        days = counted((self.now - _time(last)).days, "day")
        lines = (
            f"Its last night was on {_time(last).date()}.",
            "Cause: unknown, as no failure arrived either. Look at the host and its nightly job.",
        )
        title = f"{host_of(last)}: silent for {days}"
        message = Message(title, lines, "failure", f"/hosts/{self.origin.id}/")
        return Event(self._keys("silent", _time(last)), self.now, message)

    def troubles(self, store: Store) -> Iterator[Event]:
        """One for each stretch of nights that go wrong in the same way."""
        # A host's clock may be a little ahead of ours.
        visits = _visits(self.origin.runs, self.now + timedelta(days=1))
        # The newest may still be running, or have arrived in part.
        visits = visits[:-1] if visits and visits[-1].status == "running" else visits
        count = len([*takewhile(lambda run: _time(run) > self.now - NEWS, reversed(visits))])
        stretches: list[tuple[_Trouble, list[Run]]] = []
        before = None
        # The night before the news can show that its first night is none.
        for run in visits[-count - 1 :] if count else ():
            trouble = _trouble(store, run)
            if trouble and before and trouble.causes <= before.causes:
                stretches[-1][1].append(run)
            elif trouble:
                stretches.append((trouble, [run]))
            before = trouble
        for trouble, runs in stretches:
            if _time(runs[-1]) > self.now - NEWS:
                yield self._night(trouble, runs)

    def _night(self, trouble: _Trouble, runs: Sequence[Run]) -> Event:
        first, more = runs[0], len(trouble.lines) - _CAUSES
        lines = [f"Cause: {line}" for line in trouble.lines[:_CAUSES]]
        lines += [f"And {more} more."] * (more > 0)
        since = f", and {counted(len(runs) - 1, 'more night')} since" * (len(runs) > 1)
        lines.append(f"Run {first.uuid[:8]}, on {_time(first).date()}{since}")
        title = f"{host_of(first)}: {trouble.what}"
        message = Message(title, tuple(lines), "failure", f"/runs/{first.uuid}/")
        return Event(self._keys("night", *map(_time, runs)), _time(runs[-1]), message)


def _trouble(store: Store, run: Run) -> _Trouble | None:
    if drift := (run.steering.night_drift or "").splitlines():
        what = f"drifted from its declared state in {counted(len(drift), 'fact')}, and not measured"
        return _Trouble(what, frozenset(drift), drift)
    why = run.steering.night_failure
    if run.status == "complete" and not why:
        return None
    gaps = store.outcomes(run.uuid)[0] if run.status == "failed" else ()
    if failed := [gap for gap in gaps if gap.kind == "failed"]:
        lines = [line.removeprefix("failed ") for line in gap_lines(failed)]
        cases = frozenset(gap.case for gap in failed)
        return _Trouble(f"the night failed in {counted(len(failed), 'case')}", cases, lines)
    why = why or _UNSAID[run.status]
    what = f"the night failed, with {len(store.medians(run.uuid))} series measured"
    # A program's last words differ from night to night in their times and ids.
    return _Trouble(what, frozenset([re.sub(r"[\w-]*\d[\w-]*", "", why)]), [why])
