"""Stores an upload, whole or not at all."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from sgxbench.errors import UsageError
from sgxbench.formats._jsonl import parse_jsonl
from sgxbench.formats.times import _future_notices
from sgxbench.store import Store
from sgxbench.store.connection import _DamagedError


class NotAnExportError(Exception):
    """The upload cannot be read."""


class ConflictError(Exception):
    """The upload disagrees with the store."""


@dataclass(frozen=True)
class Added:
    runs: int
    added_samples: int
    added_rulings: int
    added_names: int = 0
    notices: tuple[str, ...] = ()
    added_curation: int = 0


def receive(db: Path, text: str) -> Added:
    try:
        reading = parse_jsonl(text)
    except UsageError as error:
        raise NotAnExportError(str(error)) from None
    with Store.open(db) as store:
        runs = ((run, reading.form) for run in reading.runs)
        try:
            new = store._merge(runs, reading.triage, reading.names, reading.curation)
        except _DamagedError:
            raise
        except UsageError as error:
            raise ConflictError(str(error)) from None
    early = (note for each in reading.runs for note in _future_notices(each.run))
    notices = tuple(dict.fromkeys((*new.notices, *early)))
    return Added(len(new.samples), sum(new.samples), new.rulings, new.names, notices, new.curation)
