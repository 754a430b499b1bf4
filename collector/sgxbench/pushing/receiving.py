"""Stores an upload, whole or not at all."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from sgxbench.errors import UsageError
from sgxbench.formats.jsonl_reader import parse_jsonl
from sgxbench.store import Store


class NotAnExportError(Exception):
    """The upload cannot be read."""


class ConflictError(Exception):
    """The upload disagrees with the store."""


@dataclass(frozen=True)
class Added:
    runs: int
    added_samples: int
    added_rulings: int


def receive(db: Path, text: str) -> Added:
    try:
        reading = parse_jsonl(text)
    except UsageError as error:
        raise NotAnExportError(str(error)) from None
    with Store.open(db) as store:
        rulings = store.triage_count()
        try:
            added = store.merge(((run, reading.form) for run in reading.runs), reading.triage)
        except UsageError as error:
            raise ConflictError(str(error)) from None
        return Added(len(added), sum(added), store.triage_count() - rulings)
