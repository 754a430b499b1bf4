"""An operator's record on a run or a host."""

from __future__ import annotations

from pydantic import Field

from sgxbench.records import _Action, _Curation
from sgxbench.services._documents.common import Document, Moment
from sgxbench.store._curation import Curated


class CurationDocument(Document):
    id: str
    action: _Action
    host: str
    subject: str = Field(
        description="The run's UUID, the new name, or the id of the record to undo."
    )
    at: Moment | None = Field(
        description="The excluded run's time, or the time that a note is about."
    )
    note: str
    time: Moment
    undone: bool


def curation_document(record: _Curation, state: Curated) -> CurationDocument:
    return CurationDocument.of(record, id=record.id, undone=record.id in state.undone)
