"""Which enclave a case gets on a host like the paper's. These need no SDK."""

from dataclasses import replace
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from hypothesis import given, strategies

from sgxbench.definitions import load_catalogue
from sgxbench.host.topology import Cpu
from sgxbench.records import Case
from sgxbench.running.enclaves.layout import Layout
from sgxbench.running.planning._job import Job, share_enclaves
from sgxbench.running.planning._resources import Resources, place
from sgxbench.running.replies import Needs
from sgxbench.running.settings import _fit_enclave

GIB = 2**30
BENCHMARKS = load_catalogue().benchmarks
HOST = Resources(
    tuple(Cpu(i, i, i // 16) for i in range(32)), (0, 1), 32, 500 * GIB, {0: 64 * GIB, 1: 8 * GIB}
)


def fitted(name, size=GIB, setting="sgx", host=HOST, inputs="a", paging=False, **params):
    benchmark = BENCHMARKS[name].model_copy(update={"measures_paging": paging})
    placement = place(benchmark, benchmark.resolve(params), host)
    needs = Needs(memory_bytes=size, setup_seconds=1, seconds=1, inputs=inputs)
    job = Job(Case("e", name, placement.params, setting), benchmark, placement, needs, 0)
    return _fit_enclave(job, host, 72 * GIB)


def configuration(job, debug=False):
    root = ElementTree.fromstring(job.enclave.layout.configuration(debug))
    return {element.tag: int(element.text, 0) for element in root}


def test_a_static_enclave_has_all_its_heap_and_threads_from_the_start():
    xml = configuration(fitted("join/rho", threads="all"))
    assert GIB < xml["HeapMinSize"] == xml["HeapInitSize"] == xml["HeapMaxSize"] < 1.2 * GIB
    assert xml["TCSNum"] == xml["TCSMaxNum"] == xml["TCSMinPool"] == 16
    assert (xml["DisableDebug"], xml["MiscSelect"]) == (1, 0)
    assert configuration(fitted("join/rho"), debug=True)["DisableDebug"] == 0


def test_a_growing_enclave_cannot_fall_back_to_a_static_heap():
    xml = configuration(fitted("edmm/join", heap="growing"))
    assert xml["HeapMinSize"] == xml["HeapInitSize"] < GIB / 100 < GIB < xml["HeapMaxSize"]
    assert (xml["MiscSelect"], xml["MiscMask"]) == (1, 0xFFFFFFFF)


@given(strategies.integers(0, 2**46))
def test_a_heap_is_whole_pages_and_holds_its_case(size):
    heap = Layout.for_case(size, 1, growing=False, data_outside=False).heap_bytes
    assert heap % 4096 == 0
    assert size < heap <= size * 1.13 + 2**25


def test_an_enclave_is_built_on_its_memorys_node_wherever_its_threads_run():
    job = fitted("numa/scan", memory_node=1, thread_nodes=0)
    assert (job.enclave.cpu, job.placement.cpus) == (16, (0,))
    one_socket = replace(HOST, cpus=HOST.cpus[:16])
    assert "may not be used" in fitted("numa/scan", host=one_socket, memory_node=1)


def test_a_case_must_fit_the_epc_of_its_own_node_unless_it_measures_paging():
    assert fitted("numa/scan", 16 * GIB, memory_node=0).enclave
    assert "node 1 has 8 GiB of EPC" in fitted("numa/scan", 16 * GIB, memory_node=1)
    assert fitted("numa/scan", 16 * GIB, memory_node=1, paging=True).enclave
    assert fitted("numa/scan", 16 * GIB, "sgx-outside", memory_node=1).enclave


def test_an_old_kernel_gives_only_the_total_epc():
    assert "Linux 5.17" in fitted("join/rho", host=replace(HOST, epc_bytes={}))
    one_node = replace(HOST, cpus=HOST.cpus[:16], nodes=(0,), epc_bytes={})
    assert fitted("join/rho", 60 * GIB, host=one_node).enclave
    assert "72 GiB of EPC" in fitted("join/rho", 80 * GIB, host=one_node)


@pytest.mark.parametrize("setting", ["sgx", "sgx-outside", "sim"])
def test_huge_pages_are_skipped(setting):
    assert "4 KiB" in fitted("join/rho", setting=setting, pages="huge")


def test_only_static_neighbours_with_the_same_inputs_share_an_enclave():
    jobs = share_enclaves(
        [
            fitted("edmm/join", threads=4),
            fitted("edmm/join", 2 * GIB),
            fitted("edmm/join", heap="growing"),
            fitted("edmm/join", heap="growing"),
            fitted("edmm/join", inputs="b"),
        ]
    )
    follows = [job.follows(before) for before, job in pairwise(jobs)]
    assert follows == [True, False, False, False]
    assert (jobs[0].enclave.layout.threads, jobs[0].enclave.layout.heap_bytes // GIB) == (4, 2)
    assert jobs[4].enclave.layout.heap_bytes // GIB == 1
