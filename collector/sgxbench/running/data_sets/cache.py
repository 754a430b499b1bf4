"""Keeps each data set in a folder of the user's cache, whole or not at all."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from sgxbench.errors import WorkError
from sgxbench.quantities import format_duration, format_size

_SIZES = "sizes.json"
_ELSEWHERE = "set XDG_CACHE_HOME to another folder"


@dataclass(frozen=True)
class DataSet:
    """Its name tells it from any other content. `write` fills an empty folder.

    `disk_bytes` is the most that it takes meanwhile, and `seconds` is a guess.
    """

    name: str
    title: str
    disk_bytes: int
    seconds: float
    write: Callable[[Path], None]

    @property
    def folder(self) -> Path:
        return platformdirs.user_cache_path("sgxbench").absolute() / "data" / self.name

    @property
    def cached(self) -> bool:
        """Whether every file is there, at the size with which it was written."""
        try:
            sizes = json.loads((self.folder / _SIZES).read_bytes())
            return bool(sizes == _sizes(self.folder))
        except (OSError, ValueError):
            return False

    def prepare(self, say: Callable[[str], None]) -> None:
        """Makes it, unless it is cached. Raises WorkError."""
        import fcntl  # Windows has none, and measures nothing.

        if self.cached:
            return
        parent = self.folder.parent
        try:
            parent.mkdir(parents=True, exist_ok=True)
            with (parent / ".lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not self.cached:
                    self._make(parent / ".unfinished", say)
        except OSError as error:
            raise WorkError(
                f"cannot write {self.title} to {str(parent)!r} ({error.strerror or error}): "
                f"make room there, or {_ELSEWHERE}"
            ) from None

    def _make(self, draft: Path, say: Callable[[str], None]) -> None:
        for stale in (draft, self.folder):  # Left by a killed process, or damaged.
            shutil.rmtree(stale, ignore_errors=True)
        size, free = format_size(self.disk_bytes), shutil.disk_usage(draft.parent).free
        if self.disk_bytes > free:
            raise WorkError(
                f"{self.title} needs {size} in {str(draft.parent)!r}, where {format_size(free)} "
                f"is free: make room there, or {_ELSEWHERE}"
            )
        cost = f"up to {size}, about {format_duration(self.seconds)}"
        say(f"making {self.title} in {self.folder}: {cost}")
        draft.mkdir()
        try:
            self.write(draft)
            (draft / _SIZES).write_text(json.dumps(_sizes(draft)))
            # This also keeps the kernel from writing them out during a measurement.
            for path in draft.iterdir():
                with path.open("rb") as file:
                    os.fsync(file.fileno())
            draft.rename(self.folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _sizes(folder: Path) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in folder.iterdir() if path.name != _SIZES}
