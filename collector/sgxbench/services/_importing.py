"""Adds result files to a store, all of them or none."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sgxbench._keys import grouped_by
from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError
from sgxbench.formats._spool import Spool
from sgxbench.formats.authors.reader import _files_in
from sgxbench.formats.readers import find_files, read_file, revisions_by_host
from sgxbench.formats.source import Options, Reading
from sgxbench.formats.times import _future_notices
from sgxbench.quantities import counted
from sgxbench.records import Run, RunResults
from sgxbench.services._visits import Visits, in_turn
from sgxbench.store import Store

_BYTES_IN_MEMORY = 16 * 2**20


@dataclass(frozen=True)
class ImportedFile:
    name: str
    samples: int
    new: int
    experiments: list[str]


def authors_files(folders: Sequence[Path]) -> list[Path]:
    """The paper's result files in them. A folder that has none is refused."""
    return [path for folder in folders for path in _files_in(folder)]


def import_files(
    db: Path, paths: Sequence[Path], options: Options
) -> tuple[list[ImportedFile], list[str], list[str]]:
    """What each file held, the hosts that they are of, and what else the user should hear."""
    files, others = find_files(paths)
    with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY) as file:
        readings = _read(db, files, replace(options, park=Spool(file).park))
        rulings = [ruling for each in readings for ruling in each.triage]
        names = [name for each in readings for name in each.names]
        curation = [record for each in readings for record in each.curation]
        held = [Counter[str]() for _ in files]
        queue = in_turn(readings)
        with Store.open(db, create=True) as store:
            visits = Visits(store)
            placed = (visits.placed(_unparked(r, held[n]), readings[n].form) for n, r in queue)
            merged = store._merge(placed, rulings, names, curation)
            all_hosts = {host for host, _ in store.versions()}
            lone, curated, excluded = lone_hosts(store), store._curated(), store._excluded()
    added = [0] * len(files)
    for (number, _), count in zip(queue, merged.samples, strict=True):
        added[number] += count
    contents = [
        ImportedFile(path.name, counts.total(), new, [*counts])
        for path, new, counts in zip(files, added, held, strict=True)
    ]
    left_out = sum((Counter(each.left_out) for each in readings), Counter[str]())
    left_out["other files in the folders"] = others
    runs = [results.run for each in readings for results in each.runs]
    notes = [f"Left out: {what} ({count:,})" for what, count in left_out.items() if count]
    notes += [notice for each in readings for notice in each.notices]
    notes += [note for run in runs for note in _notes(run)]
    notes += [*merged.notices, *visits.notices(), *_near_namesakes(all_hosts)]
    if any(run.host in lone for run in runs if run.time):
        notes.append(lone_hosts_notice(lone, all_hosts))
    if rulings:
        notes.append(f"Triage: {counted(merged.rulings, 'new ruling')} of {len(rulings)}")
    if names:
        notes.append(f"Names of findings: {merged.names} new of {len({n.name for n in names})}")
    if curation:
        notes.append(f"Curation: {counted(merged.curation, 'new record')} of {len(curation)}")
    if still := len(excluded & {run.uuid for run in runs}):
        notes.append(f"Stored, but excluded: {counted(still, 'run')}")
    return contents, [*dict.fromkeys(curated.host(run.host) for run in runs)], notes


def _read(db: Path, files: Sequence[Path], options: Options) -> list[Reading]:
    revisions = revisions_by_host(())
    if Store.exists(db):
        with Store.open(db) as store:
            revisions = revisions_by_host(store._every_run())
            for name, host in store._curated().former_hosts.items():
                revisions[name] = revisions[host]
    catalogue, readings, refusals = load_catalogue(), [], []
    for path in files:
        try:
            readings.append(read_file(path, catalogue, replace(options, revisions=revisions)))
            for host, seen in revisions_by_host(each.run for each in readings[-1].runs).items():
                revisions[host] |= seen
        except UsageError as error:
            refusals.append(str(error))
    if refusals := refusals or [*_doubts(db, files, readings)]:
        raise UsageError("\n".join([*refusals, "Nothing was added."]))
    return readings


def _doubts(db: Path, files: Sequence[Path], readings: Sequence[Reading]) -> Iterator[str]:
    """A case that has worked on its host can fail. One that never has may be meant to."""
    if not any(each.doubt for each in readings):
        return
    series = {s.series for each in readings for results in each.runs for s in results.samples}
    if Store.exists(db):
        with Store.open(db) as store:
            series.update(stored := store.series())
            for name, host in store._curated().former_hosts.items():
                series.update(replace(each, host=name) for each in stored if each.host == host)
    worked = {(each.host, each.case) for each in series}
    for path, each in zip(files, readings, strict=True):
        failed = ((results.run.host, gap.case) for results in each.runs for gap in results.gaps)
        if each.doubt and worked.isdisjoint(failed):
            yield f"cannot import {str(path)!r}: {each.doubt}"


def _unparked(results: RunResults, held: Counter[str]) -> RunResults:
    """It counts each experiment's samples on the way, so that the spool is read only once."""
    for each in (samples := tuple(results.samples)):
        held[each.series.case.experiment] += len(each.values)
    return replace(results, samples=samples)


def lone_hosts(store: Store) -> list[str]:
    """The hosts with one imported run, if there are too many to be a comparison of two."""
    keys = (key for key in sorted(store.versions()) if key[1] == "imported")
    lone = [host for host, source in keys if len(store._uuids(host, source)) == 1]
    return lone if len(lone) > 2 else []


def lone_hosts_notice(lone: Sequence[str], all_hosts: Collection[str]) -> str:
    seen = (
        "No host has two runs"
        if len(lone) == len(all_hosts)
        else f"{len(lone)} hosts have one run each"
    )
    return (
        f"{seen}, and a change shows only among the runs of one host. If {lone[0]!r}, "
        f"{lone[1]!r} and the rest are one machine or pool, import their files with --host NAME."
    )


def _near_namesakes(hosts: set[str]) -> list[str]:
    spellings = grouped_by(sorted(hosts), lambda host: host.casefold().rstrip("."))
    alike = (" and ".join(map(repr, names)) for names in spellings.values() if len(names) > 1)
    return [f"The hosts {a} are kept apart. If they are one, name it with --host." for a in alike]


def _notes(run: Run) -> Iterator[str]:
    yield from run.warnings if run.source == "imported" else ()
    if run.steering.paper is not None:
        yield "These count as the authors' own measurements. A rerun needs --host."
    yield from _future_notices(run)
