"""Excludes runs, renames and retires hosts, and notes what happened: for every face alike.

To write, call `exclude`, `include`, `rename`, `retire`, `note` or `undo`. Each takes text as a user
typed it, gives the new records, and raises a UsageError that a form can show as it is.

To read, `curated(store)` gives what holds now:

    .records            every record, oldest first; `.of(host)` has one host's
    .undone             the ids of those that are undone
    .retired            host -> its record. Such a host raises no alarm of any kind
    .notes(host)        its notes, each with `at` and `note`
    .excluded           UUID -> its record
    .host(name)         the present name of a host; `.former_hosts` maps each old one

The store heeds renames and exclusions by itself: its readers give present names, and leave out
excluded runs, which only `excluded_runs`, `store._every_run`, `store._runs_among` and
`store.results` give. A new record changes its host's stamp. Retirement is for the reader to heed,
as `Tracker` does by passing `retired` to `findings_of`.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta, timezone

from sgxbench.errors import UsageError, _known, _refusing
from sgxbench.formats.fields import checked_name
from sgxbench.formats.times import parse_time
from sgxbench.records import Run, _Action, _Curation
from sgxbench.store import Store
from sgxbench.store._curation import Curated as Curated

LONGEST_NOTE = 2000
_SHORTEST_PREFIX = 4
_JOINERS = str.maketrans("", "", "\u200c\u200d\u00ad")
"""Persian, emoji and pasted text have them."""


def curated(store: Store) -> Curated:
    return store._curated()


def excluded_runs(store: Store, host: str | None = None) -> list[Run]:
    """Oldest first."""
    return [run for run in store._runs_among(store._excluded()) if host in (None, run.host)]


def exclude(store: Store, runs: Iterable[str], note: str = "") -> list[_Curation]:
    """`runs` are UUIDs or their starts. One that is excluded already gets no second record."""
    chosen, out = _runs_named(store, runs), store._excluded()
    return _on_runs(store, "exclude", [run for run in chosen if run.uuid not in out], note)


def include(store: Store, runs: Iterable[str], note: str = "") -> list[_Curation]:
    """Counts excluded runs again. One that is not excluded gets no record."""
    chosen, out = _runs_named(store, runs), store._excluded()
    return _on_runs(store, "include", [run for run in chosen if run.uuid in out], note)


def rename(store: Store, old: str, new: str, note: str = "") -> list[_Curation]:
    """If `new` is a host already, the two become one. A repeated rename gives no record."""
    state, host = curated(store), host_named(store, old)
    with _refusing(f"bad name {new!r:.80}: expected ", ValueError):
        new = checked_name(new)
    if host == new:
        return []
    if host != old.strip():
        raise UsageError(f"{old!r} is now named {host!r}: rename that")
    if state.host(new) not in (new, host):
        raise UsageError(
            f"{new!r} is a former name of {state.host(new)!r}: choose another, or undo that rename"
        )
    if store._recorded_names(new) and len(retired := {host, new} & state.retired.keys()) == 1:
        name = retired.pop()
        raise UsageError(
            f"{name!r} is retired, and the other is not: first undo {state.retired[name].id}"
        )
    return _record(store, "rename", [(host, new, None)], note)


def retire(store: Store, host: str, note: str = "") -> list[_Curation]:
    """A host that is retired already gets no second record."""
    if (host := host_named(store, host)) in curated(store).retired:
        return []
    return _record(store, "retire", [(_name_at(store, host, None), "", None)], note)


def note(store: Store, host: str, time: str | datetime, text: str) -> list[_Curation]:
    """A `time` with no zone is UTC. The same note again gives no record."""
    with _refusing(f"bad time {time!r:.80}: expected ", ValueError):
        at = parse_time(time)[0] if isinstance(time, str) else time
    if not text.strip():
        raise UsageError("the note is empty: say what happened")
    host = host_named(store, host)
    if any((each.at, each.note) == (at, text.strip()) for each in curated(store).notes(host)):
        return []
    return _record(store, "note", [(_name_at(store, host, at), "", at)], text)


def undo(store: Store, name: str, note: str = "") -> list[_Curation]:
    """`name` is a record's id. One that is undone already gives no record."""
    state = curated(store)
    record = next((each for each in state.records if each.id == name.strip().lower()), None)
    if record is None:
        raise UsageError(f"there is no record {name!r:.80}: `sgxbench curate list` has them")
    if record.action == "undo":
        raise UsageError(f"{name!r} itself undoes a record: to have that back, make it again")
    if record.id in state.undone:
        return []
    return _record(store, "undo", [(record.host, record.id, None)], note)


def described(record: _Curation, state: Curated) -> str:
    """What it does, in a few words, without its note."""
    host, at = state.host(record.host), record.at and record.at.isoformat(timespec="minutes")
    run = f"run {record.subject[:8]} of {host}" + (f" at {at}" if at else "")
    return {
        "exclude": f"exclude {run}",
        "include": f"include {run}",
        "rename": f"rename {record.host} to {record.subject}",
        "retire": f"retire {host}",
        "note": f"note on {host} at {at}",
        "undo": f"undo {record.subject}",
    }[record.action]


def host_named(store: Store, name: str) -> str:
    """Its present name. An unknown one is refused, but not one whose runs are all excluded."""
    hosts = sorted({run.host for run in store._every_run()})
    if not hosts:
        raise UsageError(f"there is no host {name!r}, since the store has no run")
    return _known("host", store._host_named(name.strip()), hosts)


def _name_at(store: Store, host: str, time: datetime | None) -> str:
    """The name that it had then, so that a record stays with it if a rename is undone."""
    runs = store._every_run(host)
    earlier = [run for run in runs if not (time and run.time) or run.time <= time]
    return store._recorded_host((earlier[-1] if earlier else runs[0]).uuid)


def _runs_named(store: Store, names: Iterable[str]) -> list[Run]:
    runs, chosen = store._every_run(), {}
    for name in names:
        start = name.strip().lower()
        found = [run for run in runs if run.uuid.lower() == start]
        if not found and len(start) < _SHORTEST_PREFIX:
            raise UsageError(
                f"{name!r} is too short: give {_SHORTEST_PREFIX} characters of the run"
            )
        found = found or [run for run in runs if run.uuid.lower().startswith(start)]
        if not found:
            raise UsageError(f"there is no run {name!r:.80}: `sgxbench curate runs` lists them")
        if len(found) > 1:
            raise UsageError(f"{len(found)} runs start with {name!r}: give more of the UUID")
        chosen[found[0].uuid] = found[0]
    return [*chosen.values()]


def _on_runs(store: Store, action: _Action, runs: Sequence[Run], note: str) -> list[_Curation]:
    subjects = [(store._recorded_host(run.uuid), run.uuid, run.time) for run in runs]
    return _record(store, action, subjects, note)


def _record(
    store: Store, action: _Action, subjects: Sequence[tuple[str, str, datetime | None]], note: str
) -> list[_Curation]:
    if len(note := note.strip()) > LONGEST_NOTE:
        raise UsageError(f"the note has {len(note):,} characters, and may have {LONGEST_NOTE:,}")
    if not "".join(note.translate(_JOINERS).split()).isprintable():
        raise UsageError(f"the note {note!r:.80} has a character that cannot be printed")
    # It follows the others, whatever the clock did.
    later = (each.time + timedelta(microseconds=1) for each in curated(store).records)
    time = max([datetime.now(timezone.utc), *later])
    records = [_Curation(action, *subject, note, time) for subject in subjects]
    if records:
        store._add_curation(records)
    return records
