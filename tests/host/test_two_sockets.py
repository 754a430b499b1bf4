"""Whole plans for the paper's host, from a made-up /sys and the real drivers' estimates."""

import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.definitions.parameters import node_ids
from sgxbench.errors import UsageError, WorkError
from sgxbench.host.limits import read_limits
from sgxbench.host.sgx import Sgx
from sgxbench.host.topology import read_topology
from sgxbench.records import RunResults, _Steering
from sgxbench.running.drivers import Target
from sgxbench.running.planning import _preparation
from sgxbench.running.planning._plan import make_plan
from sgxbench.running.planning._request import Request
from sgxbench.running.planning._resources import bound
from sgxbench.running.settings import Settings
from sgxbench.services import _measuring
from sgxbench.store import Store

GIB = 2**30
CATALOGUE = load_catalogue()
# A script's cases are skipped where its server is not installed.
KERNELS = tuple(
    name
    for name, experiment in CATALOGUE.experiments.items()
    if not CATALOGUE.benchmarks[experiment.points["paper"][0].benchmark].script
)


@pytest.fixture(autouse=True)
def with_every_setting(monkeypatch):
    monkeypatch.setattr(Settings, "obstacle", lambda *_, **__: None)
    monkeypatch.setattr(Settings, "_sgx", Sgx({}, 128 * GIB))


def with_memory(host, *free_gib):
    """A quarter of each node's room is page cache."""
    for node, size in enumerate(free_gib):
        sizes = {"MemTotal": 192 << 20, "MemFree": size * 3 << 18, "Inactive(file)": size << 18}
        text = "\n".join(f"Node {node} {name}:   {kib} kB" for name, kib in sizes.items())
        host.write({f"sys/devices/system/node/node{node}/meminfo": text})
    host.write({"proc/meminfo": f"MemAvailable: {sum(free_gib) << 20} kB"})
    return bound(read_topology(host.root), read_limits(host.root))


def planned(resources, profile, *experiments):
    request = Request(profile=profile, experiments=experiments or KERNELS, blocks=1)
    plan = make_plan(CATALOGUE, request, resources, Target("baseline"), "seed")
    return [job for batch in plan.batches for job in batch.jobs], plan.gaps


@pytest.mark.parametrize("profile", ["quick", "claims", "paper"])
@pytest.mark.parametrize(
    ("threads_per_core", "alternate"), [(1, False), (2, False), (1, True), (2, True)]
)
def test_every_case_is_placed_as_in_the_paper(host, profile, threads_per_core, alternate):
    host.ice_lake(threads_per_core, alternate)
    cores = [range(n, 32, 2) if alternate else range(16 * n, 16 * n + 16) for n in (0, 1)]
    jobs, gaps = planned(with_memory(host, 190, 190), profile)

    for job in jobs:
        nodes = node_ids(job.placement.params.get("thread_nodes", 0))
        share = job.placement.threads // len(nodes)
        assert sorted(job.placement.cpus) == sorted(c for n in nodes for c in cores[n][:share])
        if job.case.setting.startswith("sgx"):
            assert job.enclave.cpu in cores[0]
            assert job.enclave.layout.threads >= (job.needs.enclave_threads or share * len(nodes))

    def threads(experiment):
        cases = [job.case for job in jobs if job.case.experiment == experiment]
        return {(c.params.get("thread_nodes"), c.params["threads"]) for c in cases}

    assert threads("join-variants") == threads("tpch-queries") == {(None, 16)}
    assert {("0", 16), ("0+1", 32)} <= threads("numa-join") <= {("0", 16), ("1", 16), ("0+1", 32)}
    assert {("1", 1), ("1", 16)} <= threads("numa-scan")
    assert len({job.case for job in jobs}) == len(jobs)
    # The paper lowered its EPC for paging, and this build's lowest level has no wide loads.
    assert {gap.case.experiment for gap in gaps} <= {"oltp-paging", "linear-access", "gather"}


def test_a_case_that_is_listed_twice_runs_in_the_settings_of_both(host):
    host.ice_lake()
    jobs, _ = planned(with_memory(host, 190, 190), "paper", "call-copy")
    wanted = {"way": "exitless", "bytes": 2 << 20, "calls": 2, "requesters": 8}
    found = [job.case.setting for job in jobs if wanted.items() <= job.case.params.items()]
    assert sorted(found) == ["plain", "sgx"]


def test_a_bound_case_must_fit_its_own_node(host):
    host.ice_lake()
    jobs, gaps = planned(with_memory(host, 16, 190), "paper", "numa-scan", "scan-threads")
    assert {job.case.experiment for job in jobs} == {"scan-threads"}
    # The driver adds 16 MiB for its code and stacks.
    reason = "it needs 18.02 GiB of memory on NUMA node 0, which can give 16 GiB"
    assert {(gap.case.experiment, gap.kind, gap.reason) for gap in gaps} == {
        ("numa-scan", "skipped", reason)
    }
    assert planned(with_memory(host, 19, 1), "paper", "numa-scan")[1] == ()


def test_a_bound_case_has_only_its_own_nodes_memory_to_spare(host):
    host.ice_lake()
    jobs, _ = planned(with_memory(host, 20, 190), "paper", "numa-join", "join-variants")
    plain = [job for job in jobs if job.case.setting == "plain"]
    rooms = {(job.case.experiment, job.needs.memory_bytes + job.spare_bytes) for job in plain}
    assert rooms == {("numa-join", 20 * GIB), ("join-variants", 210 * GIB)}


def test_measure_refuses_a_case_that_does_not_fit_its_node(host, monkeypatch):
    host.ice_lake()
    monkeypatch.setattr(_measuring, "bound", lambda *_: with_memory(host, 190, 1))
    scan = CATALOGUE.benchmarks["numa/scan"]
    params = scan.resolve({"bytes": "2GB", "memory_node": 1})
    reason = r"2\.016 GiB of memory on NUMA node 1, which can give 1 GiB"
    with pytest.raises(UsageError, match=reason):
        _measuring.measure_case(scan, params, "plain", 1, None, False, None)


@pytest.mark.parametrize("knew_nodes", [True, False])
def test_a_run_resumes_only_while_its_node_has_room(host, monkeypatch, knew_nodes):
    host.ice_lake()
    request = Request(profile="paper", experiments=("numa-scan",), settings=("plain",))

    def prepare(store, mode, *free_gib):
        monkeypatch.setattr(_preparation, "resources_for", lambda _: with_memory(host, *free_gib))
        return _preparation.prepare(CATALOGUE, store, "lab", request, mode)

    run = prepare(None, "start", 190, 190).run
    if not knew_nodes:  # As an earlier release stored it.
        resources = run.steering.resources
        del resources["node_bytes"]
        run = run._steered(_Steering(resources=resources))
    with Store.open(host.root / "db", create=True) as store:
        store.add(RunResults(run, ()))
        assert prepare(store, "resume", 20, 20).run.uuid == run.uuid
        with pytest.raises(WorkError, match="on NUMA node 0, which can give 16 GiB"):
            prepare(store, "resume", 16, 190)
