"""What a job's `data_set` now gives."""

from sgxbench.definitions import Benchmark
from sgxbench.records import Params
from sgxbench.running.data_sets.cache import DataSet
from sgxbench.running.planning._job import _DATA_SETS


def data_set_for(benchmark: Benchmark, params: Params) -> DataSet | None:
    """Describes the files that a case reads. It makes none."""
    return _DATA_SETS[benchmark.data_set](params) if benchmark.data_set else None
