"""One suite.toml, before its names are looked up in the others."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from sgxbench.definitions._headline_marks import MarkTable
from sgxbench.definitions.benchmarks import BenchmarkTable, Metric
from sgxbench.definitions.claims import Paper
from sgxbench.definitions.experiments import ExperimentTable
from sgxbench.definitions.parameters import Parameter
from sgxbench.definitions.table import Table, _reading, blame
from sgxbench.errors import UsageError
from sgxbench.small_files import _parse_toml, _read_text

_KINDS = ("params", "metrics", "benchmark", "experiment", "figure", "paper", "claim")
_NAMING_KEYS = {"use_params", "use_metrics", "benchmark", "experiment", "figure", "paper"}
_UNSHOWN_KEYS = {"command", "setup", "own_enclave", "answer", "pattern"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LONGEST_NAME = 64


class SuiteTable(Table):
    """The top of a suite's file."""

    title: str
    summary: str
    order: int = 1000
    """The suite's place among the others."""
    params: dict[str, dict[str, Parameter]] = {}
    """Groups of parameters, as `[params.GROUP]`, for `use_params` in any suite."""
    metrics: dict[str, dict[str, Metric]] = {}
    """Groups of metrics, likewise, for `use_metrics`."""
    benchmark: dict[str, BenchmarkTable] = {}
    experiment: dict[str, ExperimentTable] = {}
    figure: dict[str, dict[str, Any]] = {}
    """A `[figure.NAME]` table for each figure."""
    paper: dict[str, Paper] = {}
    claim: dict[str, dict[str, Any]] = {}
    """A `[claim.ID]` table for each claim."""
    headline: list[MarkTable] = []


@dataclass(frozen=True)
class SuiteFile:
    folder: Path
    """Of a carried one, only its name means anything."""
    text: str
    origin: Literal["shipped", "configured", "carried"]

    @classmethod
    def read(cls, folder: Path, origin: Literal["shipped", "configured"]) -> SuiteFile:
        with _reading(path := folder / "suite.toml"):
            return cls(folder, _read_text(path), origin)

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def path(self) -> Path:
        return self.folder / "suite.toml"

    @property
    def outside(self) -> bool:
        return self.origin != "shipped"

    @cached_property
    def table(self) -> SuiteTable:
        with _reading(self.path):
            table = SuiteTable.model_validate(self._document)
        if self.outside:
            self._require_plain_text()
        return table

    @cached_property
    def leaves(self) -> list[tuple[tuple[str, ...], object]]:
        """Each value, with the keys that lead to it."""
        with _reading(self.path):
            return list(_leaves((), self._document))

    @cached_property
    def defines(self) -> set[str]:
        return {name for kind in _KINDS for name in getattr(self.table, kind)}

    @cached_property
    def needs(self) -> set[str]:
        """The names that it takes from other suites."""
        named = (str(value) for keys, value in self.leaves if keys[-1] in _NAMING_KEYS)
        return set(named) - self.defines

    @cached_property
    def _document(self) -> dict[str, Any]:
        return _parse_toml(self.text)

    def _require_plain_text(self) -> None:
        """Its names go into file names, and its words into terminals and SVG."""
        for keys, value in self.leaves:
            with blame(self.path):
                if bad := [key for key in keys if not key.isprintable()]:
                    raise UsageError(f"the key {bad[0]!r} is not printable")
                if keys[1:] and not 0 < len(keys[1].encode()) <= _LONGEST_NAME:
                    raise UsageError(f"{keys[1]!r} is not a name of 1 to {_LONGEST_NAME} bytes")
            with blame(self.path, *keys):
                is_shown = keys[0] != "benchmark" or _UNSHOWN_KEYS.isdisjoint(keys[2:])
                if is_shown and (found := _CONTROL.search(str(value))):
                    raise UsageError(f"it has the control character {found[0]!r}")


def with_needed(first: Iterable[SuiteFile], others: Iterable[SuiteFile]) -> list[SuiteFile]:
    """With those of the others that they cannot be loaded without. Of two rivals, the earlier."""
    files, rest = list(first), list(others)
    # The list grows as it is read.
    for file in files:
        for name in sorted(file.needs):
            giver = next((each for each in (*files, *rest) if name in each.defines), file)
            if giver not in files:
                files.append(giver)
    return files


def _leaves(keys: tuple[str, ...], value: object) -> Iterator[tuple[tuple[str, ...], object]]:
    if keys and value in ({}, []):
        yield keys, ""
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from _leaves((*keys, key), each)
    elif isinstance(value, list):
        for each in value:
            yield from _leaves(keys, each)
    else:
        yield keys, value
