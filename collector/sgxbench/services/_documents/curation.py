"""An operator's record on a run or a host."""

from __future__ import annotations

from sgxbench.records import _Action, _Curation
from sgxbench.services._documents.common import Document, Moment
from sgxbench.store._curation import Curated


class CurationDocument(Document):
    id: str
    action: _Action
    host: str
    subject: str
    at: Moment | None
    note: str
    time: Moment
    undone: bool


def curation_document(record: _Curation, state: Curated) -> CurationDocument:
    return CurationDocument.of(record, id=record.id, undone=record.id in state.undone)
