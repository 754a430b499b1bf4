"""The four queries for DuckDB and Polars, on the very columns and codes that our kernels read."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sgxbench.records import Params
from sgxbench.running.data_sets.tpch import _TABLES, tpch_data

if TYPE_CHECKING:
    from polars import LazyFrame

_ENCODINGS = {name: how for table in _TABLES.values() for name, (_, how) in table.items()}


def tpch_tables(scale: float) -> dict[str, dict[str, NDArray[Any]]]:
    """Once one of our queries has made them."""
    folder, types = tpch_data(Params({"scale": scale})).folder, {"key": "<u4", "date": "<i8"}
    return {
        table: {c: np.fromfile(folder / c, types.get(str(_ENCODINGS[c]), "i1")) for c in columns}
        for table, columns in _TABLES.items()
    }


def _among(column: str, *texts: str) -> str:
    return f"{column} IN ({', '.join(str(_ENCODINGS[column].index(text)) for text in texts)})"


def _day(year: int, month: int, day: int) -> int:
    return int(datetime(year, month, day, tzinfo=timezone.utc).timestamp())


def _offer(brand: int, bulk: str, first: str, largest: int, fewest: int) -> str:
    containers = (f"{bulk} {kind}" for kind in (first, "BOX", "PACK", "PKG"))
    return (
        f"({_among('p_brand', f'Brand#{brand}')} AND {_among('p_container', *containers)} AND "
        f"p_size BETWEEN 1 AND {largest} AND l_quantity BETWEEN {fewest} AND {fewest + 10})"
    )


_OFFERS = (12, "SM", "CASE", 5, 1), (23, "MED", "BAG", 10, 10), (34, "LG", "CASE", 15, 20)
_BY_CUSTOMER = "orders", "c_custkey", "o_custkey"
_BY_ORDER = "lineitem", "o_orderkey", "l_orderkey"
# The first table, the joins, and the conditions.
_QUERIES = {
    "q3": (
        "customer",
        [_BY_CUSTOMER, _BY_ORDER],
        [
            _among("c_mktsegment", "BUILDING"),
            f"o_orderdate < {_day(1995, 3, 15)}",
            f"l_shipdate > {_day(1995, 3, 15)}",
        ],
    ),
    "q10": (
        "customer",
        [_BY_CUSTOMER, ("nation", "c_nationkey", "n_nationkey"), _BY_ORDER],
        [
            f"o_orderdate BETWEEN {_day(1993, 10, 1)} AND {_day(1993, 12, 31)}",
            _among("l_returnflag", "R"),
        ],
    ),
    "q12": (
        "orders",
        [_BY_ORDER],
        [
            _among("l_shipmode", "MAIL", "SHIP"),
            f"l_receiptdate BETWEEN {_day(1994, 1, 1)} AND {_day(1994, 12, 31)}",
            "l_commitdate < l_receiptdate",
            "l_shipdate < l_commitdate",
        ],
    ),
    "q19": (
        "part",
        [("lineitem", "p_partkey", "l_partkey")],
        [
            _among("l_shipmode", "AIR"),
            _among("l_shipinstruct", "DELIVER IN PERSON"),
            f"({' OR '.join(_offer(*each) for each in _OFFERS)})",
        ],
    ),
}
SQL = {
    name: f"SELECT count(*) FROM {first} "
    + "".join(f"JOIN {table} ON {left} = {right} " for table, left, right in joins)
    + f"WHERE {' AND '.join(conditions)}"
    for name, (first, joins, conditions) in _QUERIES.items()
}


def polars_plan(query: str, frames: Mapping[str, LazyFrame]) -> LazyFrame:
    import polars as pl

    first, joins, conditions = _QUERIES[query]
    plan = frames[first]
    for table, left, right in joins:
        plan = plan.join(frames[table], left_on=left, right_on=right)
    return plan.filter(*map(pl.sql_expr, conditions)).select(pl.len())
