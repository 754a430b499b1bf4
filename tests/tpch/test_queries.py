"""The counts are the published ones and DuckDB's, in every variant, level and setting."""

import subprocess
import sysconfig
from pathlib import Path

import duckdb
import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.running.drivers import describe, installed_sdk
from sgxbench.services._measuring import measure_case

pytestmark = pytest.mark.xdist_group("tpch")

COUNTS_AT_A_TENTH = {"q3": 3321, "q10": 11439, "q12": 3155, "q19": 10}
OTHER_SCALE = 0.037

SQL = {
    "q3": """customer JOIN orders ON c_custkey = o_custkey JOIN lineitem ON l_orderkey = o_orderkey
        WHERE c_mktsegment = 'BUILDING' AND o_orderdate < '1995-03-15'
        AND l_shipdate > '1995-03-15'""",
    "q10": """customer JOIN orders ON c_custkey = o_custkey JOIN nation ON n_nationkey = c_nationkey
        JOIN lineitem ON l_orderkey = o_orderkey
        WHERE year(o_orderdate) = 1993 AND quarter(o_orderdate) = 4 AND l_returnflag = 'R'""",
    "q12": """orders JOIN lineitem ON l_orderkey = o_orderkey
        WHERE l_shipmode IN ('MAIL', 'SHIP') AND l_commitdate < l_receiptdate
        AND l_shipdate < l_commitdate AND year(l_receiptdate) = 1994""",
    "q19": """part JOIN lineitem ON l_partkey = p_partkey JOIN (VALUES
            ('Brand#12', 'SM (CASE|BOX|PACK|PKG)', 5, 1),
            ('Brand#23', 'MED (BAG|BOX|PKG|PACK)', 10, 10),
            ('Brand#34', 'LG (CASE|BOX|PACK|PKG)', 15, 20)
        ) AS offer(brand, containers, largest, fewest) ON p_brand = brand
        WHERE l_shipmode IN ('AIR', 'AIR REG') AND l_shipinstruct = 'DELIVER IN PERSON'
        AND p_container SIMILAR TO containers AND p_size BETWEEN 1 AND largest
        AND l_quantity BETWEEN fewest AND fewest + 10""",
}


@pytest.fixture(scope="module")
def measure():
    benchmarks = load_catalogue().benchmarks

    def once(query, setting="plain", level=None, **params):
        benchmark = benchmarks[f"tpch/{query}"]
        done = measure_case(benchmark, benchmark.resolve(params), setting, 1, level, False, None)
        assert set(done.params) == {"scale", "threads", "variant"}
        return done.measurements[0]

    return once


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parquet")
    tool = Path(sysconfig.get_path("scripts"), "tpchgen-cli")
    subprocess.run([tool, "parquet", "-s", str(OTHER_SCALE), "-o", folder], check=True)
    with duckdb.connect() as connection:
        for path in folder.iterdir():
            connection.read_parquet(str(path)).create_view(path.stem)
        yield connection


@pytest.mark.parametrize("query", SQL)
def test_the_counts_are_the_known_ones(measure, query):
    for level in describe().levels:
        for variant, threads in (("naive", 1), ("unrolled", 2), ("tuned", 2)):
            result = measure(query, level=level, scale=0.1, variant=variant, threads=threads)
            assert result.answer == COUNTS_AT_A_TENTH[query]


@pytest.mark.parametrize("query", SQL)
def test_the_counts_are_duckdbs(measure, database, query):
    [(count,)] = database.sql(f"SELECT count(*) FROM {SQL[query]}").fetchall()
    for variant in ("unrolled", "tuned"):
        assert measure(query, scale=OTHER_SCALE, variant=variant, threads=3).answer == count > 0


@pytest.mark.skipif(not installed_sdk(), reason="install the SGX SDK (`make sdk`), and set SGX_SDK")
@pytest.mark.parametrize("query", SQL)
def test_a_query_fits_its_enclave(measure, query):
    result = measure(query, "sim", scale=0.1, variant="naive", threads=2)
    assert result.answer == COUNTS_AT_A_TENTH[query]


def test_the_operators_add_up_and_throughput_counts_every_table(measure):
    metrics = measure("q10", scale=0.1).metrics
    parts = metrics["selection"] + metrics["join"] + metrics["copy"]
    assert metrics["time"] == pytest.approx(parts)
    rows = 15_000 + 150_000 + 25 + 600_572
    assert metrics["throughput"] * metrics["time"] == pytest.approx(rows, abs=0.5)
