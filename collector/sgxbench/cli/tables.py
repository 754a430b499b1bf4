"""Output that can be piped: JSON, and plain tables whose rows are never wrapped or cut."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

import click
from pydantic_core import PydanticSerializationError, to_json, to_jsonable_python

from sgxbench.analysis.vocabulary import setting_label
from sgxbench.records import Series

_SERIES = ("setting", "benchmark", "metric", "case")


def _print_json(document: object) -> None:
    """It is ASCII, whatever the locale. A number that is not finite is null: JSON has no other."""
    try:
        text = to_json(document, indent=2, inf_nan_mode="null").decode()
    except PydanticSerializationError:  # It refuses text that is not UTF-8, as a path may be.
        lax = json.dumps(to_jsonable_python(document))
        text = json.dumps(json.loads(lax, parse_constant=lambda _: None), indent=2)
    if not text.isascii():
        text = re.sub("[^\0-\x7f]+", lambda found: json.dumps(found[0])[1:-1], text)
    click.echo(text)


def print_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    """Prints the rows with their columns aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        click.echo(indent + "  ".join(cells).rstrip())


def _series(series: Series) -> tuple[str, ...]:
    case = series.case
    where = f"{case.experiment} {case.params}".strip()
    return setting_label(case.setting), case.benchmark, series.metric, where
