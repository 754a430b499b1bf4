"""Keeps the parts of a host's analysis in the store. Any of them can be worked out again."""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import ConfigDict, TypeAdapter

from sgxbench.errors import WorkError
from sgxbench.records import Run
from sgxbench.store import Store
from sgxbench.store._analyses import Key, Label

Kept = TypeVar("Kept")

_CODE = (
    "*.py",
    "analysis/**/*.py",
    "services/*.py",
    "definitions/*.py",
    "microcode/*.py",
    "_settings.py",
    "running/launchers/*.py",
)


@cache
def code_digest() -> str:
    """What other code stored is never shown, so no upgrade has to remember to discard it."""
    root = Path(__file__).parents[1]
    paths = sorted(path for pattern in _CODE for path in root.glob(pattern))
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

    def encoded(self, value: Kept) -> dict[str, bytes]:
        return {self.name: zlib.compress(self._json.dump_json([value]), 1)}


def unchanged(store: Store, key: Key, runs: Sequence[Run], since: Label) -> int:
    """How many of a host's runs, from the oldest, are as they were when a part was stored."""
    written = store._written_since(key, since.version)
    return next((place for place, run in enumerate(runs) if run.uuid in written), len(runs))


@contextmanager
def if_possible() -> Iterator[None]:
    """A store that is read-only, full or held by an import still gives its findings."""
    with suppress(WorkError):
        yield
