import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError
from sgxbench.host.limits import Limits
from sgxbench.host.topology import Cpu, Topology
from sgxbench.running.measuring._progress import seconds_left
from sgxbench.running.planning._resources import bound, place

BENCHMARKS = load_catalogue().benchmarks
# Two nodes of two cores. CPUs 0 and 1 are siblings, as are 2 and 3, and so on.
TWO_NODES = Topology(tuple(Cpu(n, n - n % 2, n // 4) for n in range(8)), (0, 1))
ONE_NODE = Topology(TWO_NODES.cpus[:4], (0,))


def placed(name, topology=TWO_NODES, quota=None, cpus=None, **params):
    benchmark = BENCHMARKS[name]
    return place(benchmark, benchmark.resolve(params), bound(topology, Limits(quota, 1), cpus))


@pytest.mark.parametrize(
    ("name", "options", "cpus"),
    [
        ("join/rho", {"threads": "all"}, (0, 2)),
        ("join/rho", {"threads": 6}, (0, 2, 4, 6, 1, 3)),
        ("join/rho", {"threads": "all", "quota": 1.5}, (0,)),
        ("join/rho", {"threads": "all", "cpus": "1"}, (0,)),
        ("join/rho", {"threads": "all", "cpus": "1-1"}, (1,)),
        ("join/rho", {"threads": "all", "cpus": "0,5-7"}, (5, 6)),
        ("numa/join", {"threads": "all", "thread_nodes": "1"}, (4, 6)),
        ("numa/join", {"threads": "all", "thread_nodes": "0+1"}, (0, 4, 2, 6)),
        ("numa/join", {"threads": "all", "thread_nodes": "0+1", "cpus": "3"}, (0, 4)),
    ],
)
def test_threads_go_to_distinct_cores_of_the_right_nodes(name, options, cpus):
    placement = placed(name, **options)
    assert (placement.cpus, placement.params["threads"]) == (cpus, len(cpus))
    assert (placement.cpu_shortage, placement.node_shortage) == (None, None)


def test_a_case_with_too_many_threads_keeps_its_size():
    placement = placed("join/rho", threads=4, quota=2.0)
    assert placement.params["threads"] == 4
    assert placement.cpu_shortage == "it needs 4 CPUs, and 2 may be used"


@pytest.mark.parametrize("params", [{"thread_nodes": "1"}, {"memory_node": 1}])
def test_a_remote_case_on_one_node_says_why_it_is_skipped(params):
    placement = placed("numa/scan", ONE_NODE, threads="all", **params)
    assert placement.node_shortage == "this host has 1 NUMA node, and the experiment needs 2"
    assert placement.params["threads"] == 2


def test_a_node_outside_the_allowed_cpus_is_not_used():
    placement = placed("numa/scan", cpus="0-3", thread_nodes="1")
    assert placement.node_shortage == "no CPU of NUMA node 1 may be used"


@pytest.mark.parametrize("cpus", ["", "0", "-1", "3-1", "0-8", "two", "1.5"])
def test_bad_cpus_are_refused(cpus):
    with pytest.raises(UsageError, match=f"bad value '{cpus}' for --cpus"):
        bound(TWO_NODES, Limits(None, 1), cpus)


def test_the_memory_bound_is_the_lower_of_the_option_and_the_host():
    assert bound(ONE_NODE, Limits(None, 100), memory_bytes=50).memory_bytes == 50
    assert bound(ONE_NODE, Limits(None, 100), memory_bytes=500).memory_bytes == 100


def test_time_left_follows_how_the_estimates_have_held():
    assert seconds_left(100, estimated_done=0, elapsed=0) == 100
    assert seconds_left(100, estimated_done=48, elapsed=98) == 200
