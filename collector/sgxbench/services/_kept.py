"""Keeps the parts of a host's analysis in the store. Any of them can be worked out again."""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import ConfigDict, TypeAdapter

from sgxbench.errors import WorkError
from sgxbench.records import Run
from sgxbench.store import Store
from sgxbench.store._analyses import Key, Label

Kept = TypeVar("Kept")

_FOLDERS = ("analysis", "services", "definitions", "microcode", "running/launchers")


@cache
def code_digest() -> str:
    """What other code stored is never shown, so no upgrade has to remember to discard it."""
    root = Path(__file__).parents[1]
    inner = (path for folder in _FOLDERS for path in (root / folder).rglob("*.py"))
    paths = sorted([*root.glob("*.py"), *inner])
    return hashlib.sha256(b"".join(map(Path.read_bytes, paths))).hexdigest()


class Part(Generic[Kept]):
    """One document for each host and source, as compressed JSON."""

    def __init__(self, name: str, kind: type[Kept]) -> None:
        self.name, self._kind = name, kind

    @cached_property
    def _json(self) -> TypeAdapter[list[Kept]]:
        # A dataclass takes no configuration, but a list of one does.
        config = ConfigDict(ser_json_inf_nan="constants")
        return TypeAdapter(list[self._kind], config=config)  # type: ignore[name-defined]

    def read(self, store: Store, key: Key, basis: str) -> tuple[Label, Kept] | None:
        """None if there is none on this basis, or it is damaged. It may be of older runs."""
        with store._snapshot():
            label = store._label(key, self.name)
            if label and label.basis == basis:
                with suppress(ValueError, zlib.error):
                    text = zlib.decompress(store._document(key, self.name))
                    return label, self._json.validate_json(text)[0]
        return None

    def keep(self, store: Store, key: Key, label: Label, value: Kept, **more: bytes) -> None:
        """A store that is read-only, full or held by an import keeps nothing, and is no error."""
        document = zlib.compress(self._json.dump_json([value]), 1)
        with suppress(WorkError):
            store._keep(key, label, {self.name: document, **more})


def unchanged(store: Store, key: Key, runs: Sequence[Run], since: Label) -> int:
    """How many of a host's runs, from the oldest, are as they were when a part was stored."""
    written = store._written_since(key, since.version)
    return next((place for place, run in enumerate(runs) if run.uuid in written), len(runs))
