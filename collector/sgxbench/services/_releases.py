"""The one table of microcode releases by which a store is shown, and how it learns of new ones."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from sgxbench.definitions.config import Config
from sgxbench.errors import UsageError, _refusing
from sgxbench.formats.releases import _OWN, _rows_in
from sgxbench.microcode._notes import day_of
from sgxbench.microcode._repository import read_repository
from sgxbench.microcode.releases import Release, Releases
from sgxbench.services._documents.releases import (
    CpuReleaseDocument,
    LessonDocument,
    UpdateDocument,
)
from sgxbench.store import Store
from sgxbench.store._releases import Row


class ReleaseTable:
    """The shipped rows, then the store's, then the configured ones. A later row replaces one
    of the same release and CPU.

    Of the store's it takes only the CPUs that are shipped or have runs: the others' small
    revisions would be mistaken for those of runs that state no CPU.

    Threads may share it. It gives the same object until a row changes.
    """

    def __init__(self, config: Config) -> None:
        self._shipped, self._configured = _rows_in([_OWN]), _rows_in(map(Path, config.releases))
        self._stamps: object = None
        self.latest = Releases([*self._shipped, *self._configured])
        """As `of` last gave it."""

    def of(self, store: Store) -> Releases:
        with store._snapshot():
            stamps = store._stamps()
            if not stamps or stamps != self._stamps:
                rows = store._learned()
                cpus = store._signatures() if rows else set()
                cpus |= {each.signature for each in self._shipped}
                learned = [_release(row) for row in rows if row.signature in cpus]
                table = Releases([*self._shipped, *learned, *self._configured])
                if table.all != self.latest.all:
                    self.latest = table
                self._stamps = stamps
        return self.latest


def update(db: Path, folder: Path) -> UpdateDocument:
    """Teaches the store what a copy of Intel's repository has, all of it or nothing."""
    with _refusing(f"cannot read Intel's releases in {str(folder)!r}: "):
        read, untold = read_repository(folder)
        if not read:
            raise UsageError("its notes list none of its blobs")
    shipped = _rows_in([_OWN])
    with Store.open(db, create=True) as store:
        known = [*shipped, *map(_release, store._learned())]
        # The notes have slips, so by themselves they correct nothing.
        rows = [each for each in read if each.name not in untold or not _is_among(each, known)]
        added = store._add_releases(_row(_renamed(each, shipped)) for each in rows)
    pairs = [(a, b) for a in read for b in shipped if a.name == b.name and a._shares_cpu(b)]
    differing = [(a, b) for a, b in pairs if replace(a, cpu=b.cpu) != b]
    return UpdateDocument(
        rows=len(read),
        newest=max(each.name for each in read),
        added=added,
        agreeing=len(pairs) - len(differing),
        differing=[
            f"{a.name} has {_content(a)}, not {_content(b)}" for a, b in differing if a in rows
        ],
        from_notes=sum(each.name in untold for each in read),
    )


def lesson_of(store: Store) -> LessonDocument:
    """All that it has learned, for another store."""
    rows = [each.model_dump() for each in documents(map(_release, store._learned()))]
    return LessonDocument.model_validate({"releases": rows})


def learn(store: Store, lesson: LessonDocument) -> int:
    """Gives how many rows are new or changed."""
    rows = []
    for each in lesson.releases:
        numbers = int(each.platforms, 16), int(each.revision, 16)
        rows.append(Row(each.name, each.signature, *numbers, each.cpu, ";".join(each.advisories)))
    return store._add_releases(rows)


def documents(releases: Iterable[Release]) -> list[CpuReleaseDocument]:
    return [
        CpuReleaseDocument.of(each, platforms=hex(each.platforms), revision=hex(each.revision))
        for each in releases
    ]


def _is_among(row: Release, known: Iterable[Release]) -> bool:
    own = (each for each in known if each._shares_cpu(row))
    return any(row.name == each.name or row.revision == each.revision for each in own)


def _renamed(row: Release, shipped: Iterable[Release]) -> Release:
    """Intel's notes have only short names, such as ICX-SP."""
    return replace(row, cpu=next((each.cpu for each in shipped if each._shares_cpu(row)), row.cpu))


def _content(row: Release) -> str:
    advisories = ", ".join(row.advisories) or "no advisory"
    return f"{row.revision:#x} for {row.signature}/{row.platforms:02x} with {advisories}"


def _row(each: Release) -> Row:
    advisories = ";".join(each.advisories)
    return Row(each.name, each.signature, each.platforms, each.revision, each.cpu, advisories)


def _release(row: Row) -> Release:
    advisories = tuple(filter(None, row.advisories.split(";")))
    return Release(
        row.name, day_of(row.name), row.cpu, row.signature, row.revision, advisories, row.platforms
    )
