"""The data sets that suite.toml may name."""

from __future__ import annotations

from collections.abc import Callable

from sgxbench.definitions.benchmarks import Benchmark, DataSetName
from sgxbench.records import Params
from sgxbench.running.data_sets.cache import DataSet
from sgxbench.running.data_sets.tpch import tpch_data

_MAKERS: dict[DataSetName, Callable[[Params], DataSet]] = {"tpch": tpch_data}


def data_set_for(benchmark: Benchmark, params: Params) -> DataSet | None:
    """Describes the files that a case reads. It makes none."""
    return _MAKERS[benchmark.data_set](params) if benchmark.data_set else None
