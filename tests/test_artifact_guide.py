"""The tables of claims and of cloud machines follow from the suites' definitions.

Run this file to write docs/reference/claims.md anew, and to print ARTIFACT.md's counts.
"""

import math
import re
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.definitions.claims import with_claimed_points
from sgxbench.host.topology import Cpu
from sgxbench.records import Case
from sgxbench.running.drivers import Target
from sgxbench.running.planning._job import Job, share_enclaves
from sgxbench.running.planning._plan import Batch
from sgxbench.running.planning._resources import Resources, place
from sgxbench.running.settings import Settings, _fit_enclave

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/reference/claims.md"
CATALOGUE = load_catalogue()
GIB = 2**30
NEEDS_SERVERS = pytest.mark.needs("memcached", "memcaslap", "nginx", "apache2", "ab")
PAPERS_CORES = 16


def machine(cores, nodes, memory_gib, epc_gib):
    """The EPC is taken out of the memory, and shared equally by the nodes."""
    cpus = tuple(Cpu(i, i, i * nodes // cores) for i in range(cores))
    epc = dict.fromkeys(range(nodes), epc_gib * GIB // nodes)
    return Resources(cpus, tuple(epc), cores, (memory_gib - epc_gib) * GIB, epc)


PAPERS_HOST = machine(32, 2, 512, 128)
PAGING_HOST = machine(32, 2, 512, 8)
# Cores, NUMA nodes, and GiB of memory and of EPC, from the documents that ARTIFACT.md cites.
CLOUD = {
    "Standard_DC4s_v3": (4, 1, 32, 16),
    "Standard_DC16s_v3": (16, 1, 128, 64),
    "ecs.g7t.8xlarge": (16, 1, 128, 64),
    "bx3dc-64x320": (32, 2, 320, 128),
}
TEXT = """# The claims

<!-- Written by `python tests/test_artifact_guide.py`: edit that, or the suites' suite.toml. -->

To test one, run its command in the checkout, and then `.venv/bin/sgxbench claims`. The expected
result is within 10% of the value, or on the stated side of it. Time and memory are the planner's
rough estimates for the whole command on a host like the paper's, not measurements. Memory is also
EPC, except for `paging-tail`, whose row is for an EPC lowered to 8 GiB.

{claims}
## On cloud machines

This is what the planner makes of [the vendors' figures](../../ARTIFACT.md#cloud-machines) at the
papers' sizes. None of it has been tried. With fewer threads than the paper's, a claim can be
supported, but not contradicted.

{fits}"""


@cache
def needs_of(name, params, cpus):
    benchmark = CATALOGUE.benchmarks[name]
    with Settings(Target("baseline")).driver("plain", benchmark.script) as driver:
        return driver.needs(benchmark, params, cpus)


def jobs_at(experiment, point, host):
    """One for each setting, or in its place the reason why the host cannot run it."""
    benchmark = CATALOGUE.benchmarks[point.benchmark]
    placement = place(benchmark, point.params, host)
    if placement.node_shortage or placement.cpu_shortage:
        yield "one node" if placement.node_shortage else "too few cores"
        return
    needs = needs_of(benchmark.name, placement.params, placement.cpus)
    for setting in point.only_in:
        case = Case(experiment.name, benchmark.name, placement.params, setting)
        job = Job(case, benchmark, placement, needs, 0)
        if setting == "sgx":
            job = _fit_enclave(job, host, sum(host.epc_bytes.values()))
        elif host.memory_shortage(job.memory_bytes):
            job = "memory"
        if isinstance(job, str):
            job = "too little EPC" if "EPC" in job else "too little memory"
        yield job


@cache
def cost(name):
    experiment = CATALOGUE.experiments[name]
    by_setting = {}
    for point in experiment.points["claims"]:
        host = PAGING_HOST if point.params.get("epc_multiple") else PAPERS_HOST
        for job in jobs_at(experiment, point, host):
            assert isinstance(job, Job), f"{point} does not fit the paper's host: {job}"
            by_setting.setdefault(job.case.setting, []).append(job)
    batches = [
        Batch("", 0, setting, share_enclaves(sorted(jobs, key=lambda job: job.needs.inputs)))
        for setting, jobs in by_setting.items()
    ]
    jobs = [job for batch in batches for job in batch.jobs]
    seconds = experiment.blocks["claims"] * sum(sum(batch.estimates()) for batch in batches)
    memory = max(
        job.enclave.layout.total_bytes
        if job.enclave
        else max(job.memory_bytes, job.needs.enclaves * job.needs.heap_bytes)
        for job in jobs
    )
    return f"{math.ceil(seconds / 60)} min", f"{math.ceil(memory / GIB)} GiB", disk(jobs)


def disk(jobs):
    sets = {job.data_set.name: job.data_set.disk_bytes for job in jobs if job.data_set}
    return f"{math.ceil(sum(sets.values()) / GIB)} GiB" if sets else "none"


def experiment_of(claim):
    return CATALOGUE.experiments[CATALOGUE.figures[claim.figure].experiment]


def fit(claim, name):
    cores, nodes, *_ = CLOUD[name]
    experiment = with_claimed_points(experiment_of(claim), [claim], CATALOGUE.benchmarks)
    points, host = experiment.points["claims"], machine(*CLOUD[name])
    jobs = [job for point in points for job in jobs_at(experiment, point, host)]
    if reasons := sorted({job for job in jobs if isinstance(job, str)}):
        return f"no: {', '.join(reasons)}"
    whole_socket = any(point.params.get("threads") == "all" for point in points)
    return "fewer threads" if whole_socket and cores // nodes < PAPERS_CORES else "yes"


def table(*rows):
    lines = [f"| {' | '.join(row)} |\n" for row in rows]
    return "".join([lines[0], "|---" * len(rows[0]) + "|\n", *lines[1:]])


def page():
    claims = [
        (
            f"`{name}`",
            CATALOGUE.figures[claim.figure].first_number or "none",
            claim.ratio,
            claim.stated,
            CATALOGUE.papers[claim.paper].generation,
            f"`.venv/bin/sgxbench run --profile claims --experiment {experiment_of(claim).name}`",
            *cost(experiment_of(claim).name),
        )
        for name, claim in CATALOGUE.claims.items()
    ]
    fits = [
        (f"`{name}`", *(fit(claim, each) for each in CLOUD))
        for name, claim in CATALOGUE.claims.items()
    ]
    columns = "Claim", "Figure", "Ratio", "Expected", "Paper ran on", "Command"
    return TEXT.format(
        claims=table((*columns, "Time", "Memory", "Disk"), *claims),
        fits=table(("Claim", *(f"`{name}`" for name in CLOUD)), *fits),
    )


def cloud_row(name):
    found = Counter(fit(claim, name) for claim in CATALOGUE.claims.values())
    fewer = f", and {found['fewer threads']} with fewer threads" if found["fewer threads"] else ""
    return f"`{name}` | {' | '.join(map(str, CLOUD[name]))} | {found['yes']}{fewer} |"


@NEEDS_SERVERS
def test_the_reference_lists_every_claim_as_it_is_defined():
    assert PAGE.read_text() == page(), f"run `python {Path(__file__).relative_to(ROOT)}`"


@NEEDS_SERVERS
def test_the_guide_counts_the_claims_that_fit_each_cloud_machine():
    guide = (ROOT / "ARTIFACT.md").read_text()
    assert [row for row in map(cloud_row, CLOUD) if row not in guide] == []


def test_the_citation_has_the_projects_version():
    version = re.search(r'^version = "(.*)"', (ROOT / "pyproject.toml").read_text(), re.MULTILINE)
    assert f"\nversion: {version[1]}\n" in (ROOT / "CITATION.cff").read_text()


if __name__ == "__main__":
    PAGE.write_text(page())
    print(*map(cloud_row, CLOUD), sep="\n")
