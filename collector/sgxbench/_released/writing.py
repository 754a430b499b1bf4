"""What a release offered for writing to a store's connection."""

from __future__ import annotations

from typing import Any

from sgxbench.records import Series
from sgxbench.store.writing import _Writer


def series_id(connection: Any, series: Series) -> int:
    """Adds the series if it is new."""
    return _Writer(connection).series_id(series)
