"""Keeps what an import has read on disk, so that all of it is checked before any is stored."""

from __future__ import annotations

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any, cast

from sgxbench.errors import WorkError


class Spool:
    """`file` is a temporary one that nothing else can open."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.subjects: dict[object, int] = {}
        """The series and cases, which come back in run after run, and so stay in memory."""

    def park(self, records: Iterable[Any]) -> tuple[Any, ...]:
        """Stands in for `tuple` on samples, gaps or evidence that are only counted and iterated."""
        rows = []
        for record in records:
            subject, *rest = vars(record).values()
            rows.append((self.subjects.setdefault(subject, len(self.subjects)), rest))
        if not rows:
            return ()
        try:
            start = self.file.seek(0, 2)
            self.file.write(pickle.dumps(rows))
            self.file.flush()
        except OSError as error:
            raise WorkError(
                f"cannot write in {tempfile.gettempdir()!r} ({error.strerror}), so nothing was "
                "added: free some space, or name another folder in TMPDIR"
            ) from None
        return cast(tuple[Any, ...], _Parked(self, start, type(record), len(rows)))


@dataclass(frozen=True, slots=True)
class _Parked:
    spool: Spool
    start: int
    kind: type
    length: int

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Any]:
        self.spool.file.seek(self.start)
        subjects, rows = [*self.spool.subjects], pickle.load(self.spool.file)
        return (self.kind(subjects[number], *rest) for number, rest in rows)
