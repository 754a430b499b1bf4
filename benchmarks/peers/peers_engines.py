"""DuckDB or Polars with its data in memory. For each query named on a line of input, prints its
seconds and its answer.

Usage: peers_engines.py ENGINE THREADS FILE, where FILE holds the tables.
"""

from __future__ import annotations

import os
import pickle
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from peers_tpch import SQL, polars_plan

Tables = dict[str, dict[str, NDArray[Any]]]
Answer = tuple[int, ...]
Queries = Callable[[str], Any]

SELECTIVITY = 0.01
_HIGH = round(255 * SELECTIVITY)


def join_data(build_rows: int, probe_rows: int) -> tuple[Tables, Answer]:
    """As our generator has it: R holds each key once, and S is a series of shuffles of them."""
    random = np.random.default_rng(1)
    keys = np.arange(1, build_rows + 1, dtype=np.uint32)
    payload_of = random.integers(2**32, size=build_rows + 1, dtype=np.uint32)
    build = random.permutation(keys)
    shuffles = [random.permutation(keys) for _ in range(0, probe_rows, build_rows)]
    probe = np.concatenate(shuffles)[:probe_rows]
    payloads = random.integers(2**32, size=probe_rows, dtype=np.uint32)
    product = int(np.multiply(payload_of[probe], payloads, dtype=np.uint64).sum())
    tables: Tables = {"r": {"k": build, "a": payload_of[build]}, "s": {"k": probe, "b": payloads}}
    return tables, (probe_rows, product)


def scan_data(size: int) -> tuple[Tables, Answer]:
    values = np.random.default_rng(1).integers(256, size=size, dtype=np.uint8)
    return {"c": {"v": values}}, (int(np.count_nonzero(values <= _HIGH)),)


def duckdb_queries(tables: Tables, threads: int) -> Queries:
    import duckdb
    import pyarrow

    database = duckdb.connect(config={"threads": threads})
    database.execute("SET enable_progress_bar = false")
    for name, columns in tables.items():
        database.from_arrow(pyarrow.table(columns)).create(name)
    sql = {
        "join": "SELECT count(*), sum(a::UBIGINT * b) FROM s JOIN r USING (k)",
        "count": f"SELECT count(*) FROM c WHERE v <= {_HIGH}",
        **SQL,
    }
    return lambda query: database.execute(sql[query]).fetchall()[0]


def polars_queries(tables: Tables, threads: int) -> Queries:
    os.environ["POLARS_MAX_THREADS"] = str(threads)
    import polars as pl

    frames = {name: pl.DataFrame(columns).lazy() for name, columns in tables.items()}

    def plan(query: str) -> pl.LazyFrame:
        if query == "count":
            return frames["c"].select((pl.col("v") <= _HIGH).sum())
        if query == "join":
            product = pl.col("a").cast(pl.UInt64) * pl.col("b")
            return frames["s"].join(frames["r"], on="k").select(pl.len(), product.sum())
        return polars_plan(query, frames)

    return lambda query: plan(query).collect().row(0)


ENGINES = {"DuckDB": duckdb_queries, "Polars": polars_queries}


def main(engine: str, threads: str, file: str) -> None:
    with Path(file).open("rb") as data:
        run = ENGINES[engine](pickle.load(data), int(threads))
    for query in sys.stdin:
        start = time.perf_counter()
        row = run(query.strip())
        print(time.perf_counter() - start, *(value % 2**64 for value in row), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
