"""Turns tpchgen-cli's tables into the binary columns that suites/tpch/tables.hpp reads."""

from __future__ import annotations

import math
import os
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from sgxbench.errors import WorkError
from sgxbench.records import Params
from sgxbench.running.data_sets.cache import DataSet
from sgxbench.small_files import _own_data

_TOOL = "tpchgen-cli"
_BYTES_A_SCALE = 245_000_000
_TEXT_BYTES_A_SCALE = 1_000_000_000
_SECONDS_A_SCALE = 8
_MOST_THREADS = 4  # Each holds a buffer.

_FILES = _own_data("running/data_sets/tpch.toml")
_TABLES: Mapping[str, Mapping[str, Any]] = _FILES["tables"]


def tpch_data(params: Params) -> DataSet:
    """The tables at the case's `scale`."""
    scale = float(params["scale"])
    return DataSet(
        name=f"tpch-v{_FILES['layout']}-scale-{scale!r}",
        title=f"the TPC-H data of scale {scale:g}",
        disk_bytes=int(scale * _BYTES_A_SCALE + min(scale, 1) * _TEXT_BYTES_A_SCALE) + 2**20,
        seconds=1 + scale * _SECONDS_A_SCALE,
        write=partial(_write_tables, scale),
    )


def _write_tables(scale: float, folder: Path) -> None:
    # The tool is installed beside sgxbench, in an environment that need not be active.
    tool = shutil.which(_TOOL, path=sysconfig.get_path("scripts")) or shutil.which(_TOOL)
    if not tool:
        raise WorkError(f"TPC-H data needs {_TOOL}: run `make build`, or `pip install {_TOOL}`")
    threads = min(len(os.sched_getaffinity(0)), _MOST_THREADS)
    # A scale factor's worth at a time, so that the text takes a bounded part of the disk.
    parts = math.ceil(scale)
    command = [tool, f"--scale-factor={scale!r}", f"--num-threads={threads}", f"--parts={parts}"]
    for part in range(1, parts + 1):
        tables = [table for table in _TABLES if part == 1 or table != "nation"]
        with tempfile.TemporaryDirectory(dir=folder) as text:
            _run([*command, f"--part={part}", f"--tables={','.join(tables)}", "-o", text])
            for table in tables:
                try:
                    _append(Path(text, table, f"{table}.{part}.tbl"), _TABLES[table], folder)
                except (ValueError, KeyError, FileNotFoundError) as error:
                    raise WorkError(
                        f"{tool!r} did not write TPC-H's {table} ({str(error)[:200]}): "
                        "`make build` installs a version that does"
                    ) from None


def _run(command: list[str]) -> None:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", check=False
        )
    except OSError as error:
        raise WorkError(f"cannot run {command[0]!r}: {error.strerror}") from None
    if done.returncode != 0:
        said = " ".join(done.stderr[-400:].split())
        raise WorkError(f"`{' '.join(command)}` ended with status {done.returncode}: {said}")


def _append(text: Path, columns: Mapping[str, Any], folder: Path) -> None:
    import pyarrow as pa  # Slow to import, and most commands never get here.
    from pyarrow import compute, csv

    numbers = {"key": pa.uint32(), "date": pa.timestamp("s"), "small": pa.int8()}
    types = {
        f"f{place}": numbers[encoding] if isinstance(encoding, str) else pa.string()
        for place, encoding in columns.values()
    }
    with ExitStack() as stack:
        files = {name: stack.enter_context((folder / name).open("ab")) for name in columns}
        blocks = csv.open_csv(
            text,
            csv.ReadOptions(autogenerate_column_names=True),
            csv.ParseOptions(delimiter="|", quote_char=False),
            csv.ConvertOptions(column_types=types, include_columns=list(types)),
        )
        for rows in stack.enter_context(blocks):
            for name, (place, encoding) in columns.items():
                values = rows[f"f{place}"]
                if isinstance(encoding, list):
                    values = compute.index_in(values, value_set=pa.array(encoding)).cast(pa.int8())
                if values.null_count:
                    raise ValueError(f"{name} has an unknown value")
                files[name].write(values.to_numpy().tobytes())
