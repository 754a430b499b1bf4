"""Adds result files to a store, all of them or none."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from sgxbench._keys import grouped_by
from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError
from sgxbench.formats._spool import Spool
from sgxbench.formats.readers import find_files, read_file, revisions_by_host
from sgxbench.formats.source import Options, Reading
from sgxbench.formats.times import _future_notices
from sgxbench.quantities import counted
from sgxbench.records import Run, RunResults
from sgxbench.store import Store
from sgxbench.store.merging import Form

_BYTES_IN_MEMORY = 16 * 2**20


@dataclass(frozen=True)
class ImportedFile:
    name: str
    samples: int
    new: int
    experiments: list[str]


def import_files(
    db: Path, paths: Sequence[Path], options: Options
) -> tuple[list[ImportedFile], list[str], list[str]]:
    """What each file held, the hosts that they are of, and what else the user should hear."""
    files, others = find_files(paths)
    with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY) as file:
        readings = _read(db, files, replace(options, park=Spool(file).park))
        rulings = [ruling for each in readings for ruling in each.triage]
        names = [name for each in readings for name in each.names]
        held = [Counter[str]() for _ in files]
        with Store.open(db, create=True) as store:
            merged = store._merge(chain(*map(_unparked, readings, held)), rulings, names)
            all_hosts = {host for host, _ in store.versions()}
    added = iter(merged.samples)
    contents = [
        ImportedFile(path.name, counts.total(), sum(islice(added, len(each.runs))), [*counts])
        for path, each, counts in zip(files, readings, held, strict=True)
    ]
    left_out = sum((Counter(each.left_out) for each in readings), Counter[str]())
    left_out["other files in the folders"] = others
    runs = [results.run for each in readings for results in each.runs]
    notes = [f"Left out: {what} ({count:,})" for what, count in left_out.items() if count]
    notes += [notice for each in readings for notice in each.notices]
    notes += [note for run in runs for note in _notes(run)]
    notes += [*merged.notices, *_near_namesakes(all_hosts)]
    if rulings:
        notes.append(f"Triage: {counted(merged.rulings, 'new ruling')} of {len(rulings)}")
    if names:
        notes.append(f"Names of findings: {merged.names} new of {len({n.name for n in names})}")
    return contents, [*dict.fromkeys(run.host for run in runs)], notes


def _read(db: Path, files: Sequence[Path], options: Options) -> list[Reading]:
    revisions = revisions_by_host(())
    if Store.exists(db):
        with Store.open(db) as store:
            revisions = revisions_by_host(store.runs())
    catalogue, readings, refusals = load_catalogue(), [], []
    for path in files:
        try:
            readings.append(read_file(path, catalogue, replace(options, revisions=revisions)))
            for host, seen in revisions_by_host(each.run for each in readings[-1].runs).items():
                revisions[host] |= seen
        except UsageError as error:
            refusals.append(str(error))
    if refusals:
        raise UsageError("\n".join([*refusals, "Nothing was added."]))
    return readings


def _unparked(reading: Reading, held: Counter[str]) -> Iterator[tuple[RunResults, Form]]:
    """It counts each experiment's samples on the way, so that the spool is read only once."""
    for results in reading.runs:
        for each in (samples := tuple(results.samples)):
            held[each.series.case.experiment] += len(each.values)
        yield replace(results, samples=samples), reading.form


def _near_namesakes(hosts: set[str]) -> list[str]:
    spellings = grouped_by(sorted(hosts), lambda host: host.casefold().rstrip("."))
    alike = (" and ".join(map(repr, names)) for names in spellings.values() if len(names) > 1)
    return [f"The hosts {a} are kept apart. If they are one, name it with --host." for a in alike]


def _notes(run: Run) -> Iterator[str]:
    yield from run.warnings if run.source == "imported" else ()
    if run.steering.paper is not None:
        yield "These count as the authors' own measurements. A rerun needs --host."
    yield from _future_notices(run)
