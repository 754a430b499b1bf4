"""Parts of the store that its own reader and writer have replaced."""

from __future__ import annotations

from typing import Any

from sgxbench.records import RunResults, Series
from sgxbench.store.reading import _SERIES
from sgxbench.store.writing import _Writer

SELECT_SERIES = f"SELECT series.id, {_SERIES} FROM series JOIN cases ON cases.id = case_id"


def add(connection: Any, results: RunResults) -> int:
    """As `Store.add`, inside the caller's transaction."""
    return _Writer(connection).add(results)


def series_id(connection: Any, series: Series) -> int:
    """Adds the series if it is new."""
    return _Writer(connection).series_id(series)
