"""Small hand-written files in each of the authors' layouts."""

import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError
from sgxbench.formats.readers import read_file
from sgxbench.formats.source import MAX_BYTES, Options
from sgxbench.store import Store

CATALOGUE = load_catalogue()
JOIN = (
    "mode,flags,alg,materialize,threads,size_r,size_s,init_core,dynamic_enclave,mitigation,"
    "measurement,value"
)
LABELS = "mode,lock,unroll,sort,part,alg,size_r,size_s,threads,measurement,value"
SCAN = (
    "dataLoading, datasizeKiB, enclaveMode, entries, numRuns, numThreads, numa, reruns, "
    "selectivity, unique, warmup, writeMode, timeMicroSec, cpuCycles, IPC "
)
HISTOGRAM = (
    "data_size,mode,num_bins,num_keys,preload,rows,sgx,ssb_mitigation,unroll_factor,workload,"
    "timeMicroSec,cpuCycles"
)
WRITES = "pattern,preload,sgx,totalDataSize,workload,writeOps,writeSize,timeMicroSec,cpuCycles"
SIZES = "build_rows=1000 pages=4k probe_rows=3000"


def join(name, value, mode="native", flags="FORCE_2_PHASES", alg="RHO", rest="0,False,False"):
    return f"{mode},{flags},{alg},False,1,1000.0,3000.0,{rest},{name},{value}"


def scan(runs=1000, size=4096):
    return f"preload, 4, enclave, {size}, {runs}, 1, no, 1, 0.01, 0, 10, bitvector, 9, 2900, -nan"


PHASES = [JOIN, join("throughput", 0.002), join("total", 5_800_000_000), join("partition_r", 29)]


@pytest.fixture
def read(tmp_path):
    def read_lines(name, lines, host=None):
        path = tmp_path / name
        path.write_bytes("\n".join(lines).encode())
        (results,) = read_file(path, CATALOGUE, Options(host)).runs
        return results

    return read_lines


def table(results, metric):
    return {
        f"{case.experiment} {case.benchmark} {case.params} {case.setting}": [*each.values.values()]
        for each in results.samples
        for case in [each.series.case]
        if each.series.metric == metric
    }


def test_repetitions_become_samples_in_base_units(read):
    results = read("RHO-phases.csv", [*PHASES, join("throughput", 0.004), join("partition_s", 58)])
    case = f"rho-phases join/rho {SIZES} threads=1 variant=naive plain"
    assert table(results, "throughput") == {case: [2000, 4000]}
    assert table(results, "time") == {case: [2]}
    assert table(results, "histogram_1") == {case: [1e-8]}
    assert table(results, "copy_1") == {case: [2e-8]}
    run = results.run
    assert (run.host, run.source, run.time) == ("edbt-2025-authors", "imported", None)
    assert (run.details["paper"], run.environment["microcode"]) == ("edbt", "0xd0003d1")
    assert "Lutsch" in run.details["credit"]


def test_a_spreadsheets_spaces_groups_and_gaps_do_not_matter(read, tmp_path):
    flags = "UNROLL\xa0FORCE_2_PHASES"
    rows = [join("total", value, flags=flags) for value in ('"5,800,000,000"', "n/a", "")]
    case = f"rho-phases join/rho {SIZES} threads=1 variant=unrolled plain"
    assert table(read("RHO-phases.csv", [JOIN, *rows]), "time") == {case: [2]}
    reading = read_file(tmp_path / "RHO-phases.csv", CATALOGUE, Options())
    assert reading.left_out == {"values that are empty or n/a": 2}


def test_rows_that_differ_are_never_one_series(read):
    rows = [
        join("throughput", 1, mode, flags, alg, f"{core},{dynamic},{mitigation}")
        for mode in ("native", "sgx")
        for flags in ("", "UNROLL", "FORCE_2_PHASES", "FORCE_2_PHASES MUTEX_QUEUE", "SPIN_LOCK")
        for alg in ("RHO", "PHT", "PHT_o", "CRKJ", "RHT")
        for core in (0, 1, 16)
        for dynamic in (False, True)
        for mitigation in (False, True)
    ]
    for name in ("intro", "rho-numa", "slow-malloc", "mutex-contention", "scale-r-s"):
        series = table(read(f"{name}.csv", [JOIN, *rows]), "throughput")
        assert len(series) == len(rows)
        assert sum(case.endswith(" sgx") for case in series) == len(rows) / 2


@pytest.mark.parametrize(("second", "kept"), [(0, False), (29, True)])
def test_mixed_copy_times_are_left_out(read, second, kept):
    values = {"total": 290, "partition_s": 58, "partition_2_c": second}
    rows = [join(*each, flags="UNROLL CONSTANT_RADIX_BITS MUTEX_QUEUE") for each in values.items()]
    results = read("renamed.csv", [JOIN, *rows])
    case = f"queue-contention mutex/queue {SIZES} queue=mutex radix_bits=14 threads=1 plain"
    assert table(results, "copy_1") == ({case: [2e-8]} if kept else {})


def test_a_join_gets_no_phase_that_it_lacks(read):
    rows = [
        f"sgx,mutex,scalar,scalar,normal,MWAY,1000,3000,2,{x}" for x in ("throughput,2", "build,0")
    ]
    results = read("join-overview.csv", [LABELS, *rows])
    assert table(results, "time") == {f"join-overview join/mway {SIZES} threads=2 sgx": [0.002]}
    assert not table(results, "build")


@pytest.mark.parametrize(
    ("name", "lines", "metric", "expected"),
    [
        (
            "skew.csv",
            [
                JOIN.replace("mitigation", "mitigation,skew"),
                join("total", 29, rest="0,False,True,-1.0"),
            ],
            "time",
            {f"join-skew join/rho {SIZES} threads=1 variant=naive ssbd": [1e-8]},
        ),
        (
            "rho-numa.csv",
            [JOIN, join("total", 29, rest="16,False,False")],
            "time",
            {
                "numa-join numa/join build_rows=1000 memory_node=0 pages=4k probe_rows=3000 "
                "thread_nodes=1 threads=1 variant=naive plain": [1e-8]
            },
        ),
        (
            "partition-size-exp.csv",
            [LABELS.replace("sort,", ""), "sgx,spin,unrolled,4,RHO,1000,3000,2,total,29"],
            "time",
            {
                "authors-partition-size-exp join/rho authors_flags='CACHE_DIVISOR=4 SPIN_LOCK' "
                f"authors_passes=unrecorded {SIZES} threads=2 variant=unrolled sgx": [1e-8]
            },
        ),
        (
            "single-thread-16bit.csv",
            [SCAN, scan(), SCAN, scan(100)],
            "throughput",
            {
                f"scan-size scan/range bits=16 bytes=4096 output=bitmap pages=4k {extra}"
                "selectivity=0.01 threads=1 sgx": [pytest.approx(speed)]
                for extra, speed in (("", 4096e9), ("scans=100 ", 4096e8))
            },
        ),
        (
            "any.csv",
            [HISTOGRAM, "800,loop,32,1073741824,0,100,1,0,9,hist,5,2900"],
            "time",
            {
                f"histogram-{name} join/histogram bins=32 pages=4k rows=100 {unroll}"
                "variant=unrolled sgx-outside": [1e-6]
                for name, unroll in (("bins", ""), ("unrolling", "unroll=9 "))
            },
        ),
        (
            "paper-simple-data.csv",
            [
                HISTOGRAM.replace("rows", "cache_preheat,random_mode,d64"),
                "400,loop_const,2,100,0,0,linear,0,0,1,3,simple,5,2900000000",
            ],
            "throughput",
            {
                "authors-simple authors/simple bins=2 cache_preheat=0 d64=0 mode=loop_const "
                "num_keys=100 random_mode=linear rows=100 unroll_factor=3 workload=simple "
                "ssbd": [100]
            },
        ),
        (
            "any.csv",
            [
                "data_size,num_bins,num_keys,preload,rows,sgx,unroll,workload,timeMicroSec,cpuCycles",
                "800,2,4,yes,100,yes,1,copy,5,2900",
            ],
            "time",
            {
                "authors-partitioning authors/partitioning bins=2 num_keys=4 rows=100 unroll=1 "
                "workload=copy sgx": [1e-6]
            },
        ),
        (
            "any.csv",
            [WRITES, "random,yes,yes,64,write_u,10,8,2000000,1", "random,no,no,64,inc,10,8,1e6,1"],
            "throughput",
            {
                "random-access memory/random access=write accesses=10 bytes=64 pages=4k sgx": [5],
                "authors-memory authors/memory access_bytes=8 accesses=10 bytes=64 pattern=random "
                "workload=inc plain": [10],
            },
        ),
        (
            "any.csv",
            [
                "mode,flags,query,scale_factor,alg,threads,measurement,value",
                "tpch,SIMD UNROLL CHUNKED_TABLE FORCE_2_PHASES,3,10,RHO,16,total,500000",
            ],
            "time",
            {"tpch-queries tpch/q3 scale=10 threads=16 variant=unrolled sgx": [0.5]},
        ),
        (
            "any.csv",
            [
                "query,sf,lock,unroll,sort,part,alg,threads,measurement,value",
                "12,1,spin,scalar,scalar,normal,RHO,4,join,250000",
            ],
            "join",
            {
                "authors-tpch tpch/q12 authors_flags=SPIN_LOCK scale=1 threads=4 variant=naive "
                "sgx": [0.25]
            },
        ),
    ],
)
def test_each_layout(read, name, lines, metric, expected):
    assert table(read(name, lines), metric) == expected


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: "My results\n" + text.replace(",", "\t").upper(),
        lambda text: text.replace(",", ";").replace("0.0;", "0;").replace(".", ",") + "\n;;;",
    ],
)
def test_a_file_saved_another_way_is_the_same_run(read, save):
    clean, saved = read("RHO-phases.csv", PHASES), read("copy.csv", [save("\n".join(PHASES))])
    assert (saved.run.uuid, saved.samples) == (clean.run.uuid, clean.samples)


def test_a_rerun_has_neither_the_papers_host_nor_its_clock(read):
    results = read(
        "RHO-phases.csv", [JOIN, join("throughput", 0.002), join("total", 4.4e9)], "mine"
    )
    assert list(table(results, "time").values()) == [[2]]
    assert "2.2 GHz" in results.run.warnings[0]
    assert not results.run.environment
    assert "paper" not in results.run.details


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [
        ("intro.csv", [*PHASES, join("total", "slow")], "line 5: bad value 'slow'"),
        ("intro.csv", [JOIN, join("total", "n/a")], "none of its rows"),
        ("intro.csv", [JOIN, join("throughput", 0)], "line 2: bad value '0'"),
        ("intro.csv", [JOIN, join("total", '"1,234"')], "line 2: bad value '1,234'"),
        ("intro.csv", [JOIN, join("total", 1, mode="sim")], "line 2: bad value 'sim'"),
        ("intro.csv", [JOIN, "native,UNROLL"], "line 2: it has 2 cells"),
        ("intro.csv", [f"{JOIN},cpu", join("total", "1,a")], "column 'cpu'"),
        ("intro.csv", [JOIN], "no rows"),
        ("intro.csv", [JOIN.replace("alg", "join"), join("total", 1)], "lacks the column 'alg'"),
        ("intro.csv", ["a,b", "1,2"], "no format that is known"),
        ("intro.csv", ["a" * MAX_BYTES, ""], "larger than the limit"),
        ("mine.csv", [JOIN, join("total", 1, alg="PHT")], "which experiment"),
        ("mine.csv", [SCAN, scan(), scan(size=8192)], "single-thread-16bit.csv"),
    ],
)
def test_a_bad_file_is_refused_by_name(read, name, lines, message):
    with pytest.raises(UsageError, match=f"{name}.*{message}"):
        read(name, lines)


def test_a_tree_is_imported_once_and_whole(sgxbench, tmp_path):
    (tree := tmp_path / "tree").mkdir()
    (tree / "LICENSE").write_text("text")
    (tree / "RHO-phases.csv").write_text("\n".join(PHASES))
    (tree / "z.csv").write_text("a,b\n1,2\n")
    assert "z.csv" in sgxbench("import", tree, "--db", "s.db", status=2).stderr
    assert not (tmp_path / "s.db").exists()
    (tree / "z.csv").unlink()
    assert "3 new samples" in sgxbench("import", tree, "--db", "s.db").stdout
    assert "0 new samples" in sgxbench("import", tree / "RHO-phases.csv", "--db", "s.db").stdout

    (tree / "A.csv").write_text("\n".join([JOIN, join("total", 1)]))
    sgxbench("import", tree, "--microcode", "0x1", "--db", "s.db", status=2)
    with Store.open(tmp_path / "s.db") as store:
        assert len(store.runs()) == 1
