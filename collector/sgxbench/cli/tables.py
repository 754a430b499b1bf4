"""Output that can be piped: JSON, and plain tables whose rows are never wrapped or cut."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

import click
from pydantic_core import PydanticSerializationError, SchemaSerializer, core_schema, to_json


def _print_json(document: object) -> None:
    """It is ASCII, whatever the locale. A number that is not finite is null: JSON has no other."""
    try:
        text = to_json(document, indent=2, inf_nan_mode="null").decode()
    except PydanticSerializationError:  # It refuses text that is not UTF-8, as a path may be.
        tree = SchemaSerializer(core_schema.any_schema()).to_python(document, by_alias=True)
        text = json.dumps(_with_any_text(tree), indent=2)
    if not text.isascii():
        text = re.sub("[^\0-\x7f]+", lambda found: json.dumps(found[0])[1:-1], text)
    click.echo(text)


def _with_any_text(value: object) -> object:
    """As pydantic would write it, but that it is not shown the text."""
    if isinstance(value, dict):
        return {key: _with_any_text(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_with_any_text, value)]
    return value if isinstance(value, str) else json.loads(to_json(value, inf_nan_mode="null"))


def print_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    """Prints the rows with their columns aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        click.echo(indent + "  ".join(cells).rstrip())
