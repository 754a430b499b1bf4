"""A benchmark's parameter, and the one spelling that each of its values has."""

from __future__ import annotations

import os
import re
from decimal import Decimal
from functools import cached_property
from typing import Literal

from pydantic import model_validator

from sgxbench.definitions.table import Table
from sgxbench.errors import UsageError, _refusing
from sgxbench.quantities import parse_number, parse_size
from sgxbench.records import Value

ROW_BYTES = 8
_NODE_IDS = 1024
_RANGES = {"threads": (1, 1024), "node": (0, _NODE_IDS - 1)}
_WIDEST_RANGE = (0, 2**63 - 1)
_EXPECTED = {
    "int": "a whole number",
    "float": "a number, such as 0.5",
    "bytes": "a whole number of bytes, or a size such as 100MB",
    "rows": "a whole number of rows, or a size such as 100MB",
    "threads": "a whole number, or all",
    "epcs": "a multiple of the EPC, such as 4",
    "node": "the number of a NUMA node",
}


class Parameter(Table):
    """One `key=value` that a benchmark takes."""

    type: Literal[
        "int", "float", "choice", "file", "bytes", "rows", "threads", "node", "nodes", "epcs"
    ]
    """A number may be `1_000` or `1e3`. `bytes` takes binary sizes, so `100MB` is `100MiB`, and
    `rows` takes them at 8 bytes a row. `threads` is 1 to 1024, or `all`. `node` is a NUMA node,
    and `nodes` those that share the threads, such as `0+1`. `epcs` is a multiple of the EPC of
    all nodes, which unless 0 sets the size that it `excludes`."""
    default: Value
    help: str
    choices: list[int | str] = []
    """The values of a `choice`."""
    min: int | float | None = None
    """Without it, a number may not be negative."""
    max: int | float | None = None
    optional: bool = False
    """Leaves it out of a series' key while it is at its default, so that stored series go on.
    Never change such a default: old and new results would share a key."""
    excludes: str | None = None
    """A parameter that may not be given with it."""

    @model_validator(mode="after")
    def _check(self) -> Parameter:
        if (self.type == "choice") != bool(self.choices):
            raise ValueError("the type choice needs choices, and no other type takes them")
        if self.type == "epcs" and not self.excludes:
            raise ValueError("the type epcs needs excludes: the size that it sets")
        try:
            self.parse("default", self.default)
        except UsageError as error:
            raise ValueError(str(error)) from None
        return self

    @cached_property
    def default_value(self) -> Value:
        """The default, as `parse` spells it."""
        return self.parse("default", self.default)

    def parse(self, name: str, written: Value) -> Value:
        """The value that `written` means. Only `threads=all` is left for the host to resolve."""
        text = str(written)
        with _refusing(f"bad value {text!r} for {name}: ", ValueError):
            if self.type == "file":
                return _path(text)
            if self.type == "choice":
                for choice in self.choices:
                    if str(choice).lower() == text.strip().lower():
                        return choice
                raise ValueError(f"choose from {', '.join(map(str, self.choices))}")
            if self.type == "nodes":
                return _nodes(text)
            if self.type == "threads" and text.strip().lower() == "all":
                return "all"
            return self._number(text)

    def _number(self, text: str) -> int | float:
        number = parse_number(text)
        if self.type in ("bytes", "rows") and (size := parse_size(text)) is not None:
            number = Decimal(int(size) // (ROW_BYTES if self.type == "rows" else 1))
        if number is None or (self.type not in ("float", "epcs") and number != int(number)):
            raise ValueError(f"expected {_EXPECTED[self.type]}")
        value = int(number) if number == int(number) else float(number)
        low, high = _RANGES.get(self.type, _WIDEST_RANGE)
        if value < (least := low if self.min is None else self.min):
            raise ValueError(f"the least is {least}")
        if value > (most := high if self.max is None else self.max):
            raise ValueError(f"the most is {most}")
        return value


def node_ids(nodes: Value) -> list[int]:
    """The nodes in a parsed value of type `node` or `nodes`."""
    return [int(node) for node in str(nodes).split("+")]


def _nodes(text: str) -> str:
    if not re.fullmatch(r"[0-9]{1,4}(\+[0-9]{1,4})*", text.strip()):
        raise ValueError("expected NUMA nodes, such as 1 or 0+1")
    nodes = sorted(set(node_ids(text)))
    if nodes[-1] >= _NODE_IDS:
        raise ValueError(f"the highest node is {_NODE_IDS - 1}")
    return "+".join(map(str, nodes))


def _path(text: str) -> str:
    if re.search(r"[\t\r\n\0]", text):
        raise ValueError("a path cannot hold a tab or a line break; rename the file")
    # A shell leaves the ~ of `build_file=~/r.bin` alone in some of its modes.
    return os.path.expanduser(text)  # noqa: PTH111 (Path would turn "" into ".")
