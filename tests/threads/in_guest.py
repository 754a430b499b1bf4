"""Runs as root in the guest of `make test-threads`: CPUs 0-15 are node 0, and 16-31 node 1.

The driver checks each answer. Where threads and pages were is asked of the guest's kernel.
"""

import itertools
import os
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from sgxbench.cli.main import main
from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError
from sgxbench.host.limits import read_limits
from sgxbench.host.topology import Cpu, read_topology
from sgxbench.records import Case
from sgxbench.running.drivers import Target, describe
from sgxbench.running.planning._job import Job
from sgxbench.running.planning._resources import bound, place
from sgxbench.running.settings import Settings
from sgxbench.services._measuring import measure_case
from sgxbench.store import Store

BENCHMARKS = load_catalogue().benchmarks
TRACING = Path("/sys/kernel/tracing")
NODE_CPUS = {"0": set(range(16)), "1": set(range(16, 32)), "0+1": set(range(32))}

# No size divides by the threads.
JOIN = {"build_rows": 20_011, "probe_rows": 80_021}
COLUMN = {"bytes": 1_000_003}
VARIANTS = {"variant": ["naive", "unrolled", "tuned"]}
# Dense keys and a count are the paper's. The other inputs reach the code that these do not.
INPUTS = [
    JOIN,
    JOIN | {"keys": "sparse", "skew": 1.5, "output": "materialised"},
    {"build_rows": 7, "probe_rows": 13, "output": "materialised"},
]
GRIDS = {
    "join/rho": [
        *(each | VARIANTS for each in INPUTS),
        JOIN | {"variant": "unrolled", "passes": 1},
        {"build_rows": 1009, "probe_rows": 200_003, "variant": "tuned"},
    ],
    "join/pht": [each | VARIANTS for each in INPUTS],
    "join/mway": INPUTS,
    "join/inl": [each | {"index": ["existing", "on-the-clock"]} for each in INPUTS],
    "join/crkjoin": [each | {"partitions": ["cache-sized", "one-a-thread"]} for each in INPUTS],
    "edmm/join": [JOIN | VARIANTS | {"output_memory": ["preallocated", "growing"]}],
    "mutex/queue": [JOIN | {"queue": ["lock-free", "spin-lock", "mutex"], "radix_bits": 10}],
    "numa/join": [JOIN | VARIANTS],
    "numa/scan": [COLUMN],
    "scan/range": [
        COLUMN | {"output": ["bitmap", "row-ids"], "variant": ["ordinary", "tuned"]},
        {"bytes": 1_000_006, "bits": 16, "output": "count"},
    ],
    "scan/bandwidth": [COLUMN | {"access": ["read", "copy", "write"]}],
    **{f"tpch/q{number}": [{"scale": 0.01} | VARIANTS] for number in (3, 10, 12, 19)},
    "oltp/together": [{"bytes": "64KB", "operations": 500}],
    "calls/copy": [{"way": ["direct", "exitless"], "bytes": "64KB", "copies": 3}],
}


def cases():
    for name, grids in GRIDS.items():
        [counter] = (key for key, p in BENCHMARKS[name].params.items() if p.type == "threads")
        for grid, threads in itertools.product(grids, (16, 32)):
            lists = [value if isinstance(value, list) else [value] for value in grid.values()]
            for values in itertools.product(*lists):
                params = dict(zip(grid, values, strict=True)) | {counter: threads}
                if name == "calls/copy":  # An exitless requester has a responder.
                    params["requesters"] = threads // (2 if params["way"] == "exitless" else 1)
                if name.startswith("numa/"):
                    params["thread_nodes"] = "0" if threads == 16 else "0+1"
                label = ",".join(f"{key}={value}" for key, value in params.items())
                yield pytest.param(name, params, threads, id=f"{name}:{label}")


@pytest.fixture(scope="module")
def exits():
    """Gives the CPUs on which a driver's threads have ended since it was last asked."""
    (TRACING / "events/sched/sched_process_exit/enable").write_text("1")
    pipe = os.open(TRACING / "trace_pipe", os.O_RDONLY | os.O_NONBLOCK)

    def read():
        text = b""
        with suppress(BlockingIOError):
            while more := os.read(pipe, 1 << 16):
                text += more
        return {int(cpu) for cpu in re.findall(rb"\[(\d+)\].* comm=sgxbench-native", text)}

    yield read
    os.close(pipe)


@pytest.fixture(scope="module")
def driver():
    with Settings(Target(describe().levels[-1])).driver("plain") as one:
        yield one


@pytest.fixture(scope="module")
def run(driver, exits):
    """Gives a case's result, and the CPUs on which its threads ran."""
    resources = bound(read_topology(), read_limits())

    def once(name, params):
        benchmark = BENCHMARKS[name]
        placement = place(benchmark, benchmark.resolve(params), resources)
        assert (placement.node_shortage, placement.cpu_shortage) == (None, None)
        needs = driver.needs(benchmark, placement.params, placement.cpus)
        case = Case("", name, placement.params, "plain")
        exits()
        result = driver.run(Job(case, benchmark, placement, needs, 0), 300)
        # The first thread is the process itself, which lives on.
        return result, exits() | os.sched_getaffinity(driver.start().pid)

    return once


def test_the_host_is_read_as_two_nodes_of_16_cores():
    topology = read_topology()
    assert topology.cpus == tuple(Cpu(cpu, cpu, cpu // 16) for cpu in range(32))
    assert topology.nodes == (0, 1)


def test_every_kernel_that_takes_many_threads_has_cases():
    kernels = [each for each in BENCHMARKS.values() if not each.script]
    threaded = {b.name for b in kernels for p in b.params.values() if p.type == "threads"}
    never_more_than_three = {"calls/one", "preload/live"}
    assert threaded - never_more_than_three == set(GRIDS)


@pytest.mark.parametrize(("name", "params", "threads"), list(cases()))
def test_the_answer_is_right_and_each_thread_has_its_own_cpu(run, name, params, threads):
    result, cpus = run(name, params)
    assert cpus == set(range(threads))
    if "probe_rows" in params:  # Each has one partner.
        assert result.answer == params["probe_rows"]
    elif name.startswith("tpch/"):
        assert result.answer == run(name, params | {"threads": 1})[0].answer


@pytest.mark.parametrize("thread_nodes", NODE_CPUS)
@pytest.mark.parametrize("memory_node", [0, 1])
def test_threads_and_pages_are_on_the_nodes_named(run, driver, memory_node, thread_nodes):
    nodes = {"memory_node": memory_node, "thread_nodes": thread_nodes}
    sizes = {"build_rows": "1MB", "probe_rows": "4MB"}
    result, cpus = run("numa/join", sizes | nodes | {"threads": "all"})
    assert cpus == NODE_CPUS[thread_nodes]
    assert {key: result.proofs[key] for key in nodes} == {k: str(v) for k, v in nodes.items()}
    assert large_buffers(driver) == {memory_node}


def test_a_case_that_names_no_node_stays_on_the_first_after_one_that_did(run, driver):
    sizes = {"build_rows": "1MB", "probe_rows": "4MB", "threads": "all"}
    run("numa/join", sizes | {"memory_node": 1, "thread_nodes": "1"})
    assert run("join/rho", sizes)[1] == NODE_CPUS["0"]
    assert large_buffers(driver) == {0}


def large_buffers(driver):
    """The nodes that hold nearly 4 MB or more of one mapping, as the inputs that it keeps do."""
    pages = Counter()
    for line in Path(f"/proc/{driver.start().pid}/numa_maps").read_text().splitlines():
        if " anon=" in line:
            pages.update({int(n): int(count) for n, count in re.findall(r" N(\d+)=(\d+)", line)})
    return {node for node, count in pages.items() if count >= 1024}


def test_a_case_that_fits_the_host_and_not_its_node_is_refused():
    scan = BENCHMARKS["numa/scan"]
    params = scan.resolve({"bytes": "600MB", "memory_node": 1})
    with pytest.raises(UsageError, match="it needs 616 MiB of memory on NUMA node 1, which can"):
        measure_case(scan, params, "plain", 1, None, False, None)


def test_a_case_that_nearly_fills_its_node_is_not_killed():
    scan = BENCHMARKS["numa/scan"]
    # The driver adds 16 MiB to a case's needs, and the room moves a little.
    size = read_limits()._node_bytes[1] - (32 << 20)
    assert size > 256 << 20
    params = scan.resolve({"bytes": size, "memory_node": 1})
    [result] = measure_case(scan, params, "plain", 1, None, False, 300).measurements
    assert result.proofs["memory_node"] == "1"


def test_a_run_stores_the_local_and_remote_cases_with_their_proofs(tmp_path):
    options = ["--profile", "smoke", "--setting", "plain", "--blocks", "1", "--timeout", "300"]
    options += [f"--experiment={name}" for name in ("numa-scan", "numa-join", "oltp-latency")]
    main(["run", *options, "--db", str(tmp_path / "db")], standalone_mode=False)
    with Store.open(tmp_path / "db") as store:
        [results] = (store.results(each.uuid) for each in store.runs())
    assert (results.run.status, results.gaps) == ("complete", ())
    found = set()
    for each in results.evidence:
        nodes = each.case.params["thread_nodes"]
        assert (each.proofs["memory_node"], each.proofs["thread_nodes"]) == ("0", str(nodes))
        found.add((each.case.experiment, str(nodes), each.case.params.get("threads")))
    assert found == {
        *(("numa-scan", nodes, threads) for nodes in "01" for threads in (1, 16)),
        *(("numa-join", nodes, len(cpus)) for nodes, cpus in NODE_CPUS.items()),
        *(("oltp-latency", nodes, None) for nodes in "01"),
    }
