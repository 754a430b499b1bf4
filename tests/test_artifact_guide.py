"""ARTIFACT.md's table follows from the suites' definitions. Run this file to write it anew."""

import math
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.host.topology import Cpu
from sgxbench.records import Case
from sgxbench.running.drivers import Target
from sgxbench.running.planning._job import Job, share_enclaves
from sgxbench.running.planning._plan import Batch
from sgxbench.running.planning._resources import Resources, place
from sgxbench.running.settings import Settings, _fit_enclave

ROOT = Path(__file__).parents[1]
GUIDE = ROOT / "ARTIFACT.md"
CATALOGUE = load_catalogue()
GIB = 2**30
PAPERS_HOST = Resources(
    tuple(Cpu(i, i, i // 16) for i in range(32)), (0, 1), 32, 512 * GIB, {0: 64 * GIB, 1: 64 * GIB}
)
PAGING_HOST = replace(PAPERS_HOST, epc_bytes={0: 4 * GIB, 1: 4 * GIB})
HEADER = "| Claim | Figure | Ratio | Expected | Paper ran on | Command | Time | Memory | Disk |\n"


@cache
def cost(name):
    experiment = CATALOGUE.experiments[name]
    by_setting = {}
    for point in experiment.points["claims"]:
        benchmark = CATALOGUE.benchmarks[point.benchmark]
        host = PAGING_HOST if point.params.get("epc_multiple") else PAPERS_HOST
        placement = place(benchmark, point.params, host)
        with Settings(Target("baseline")).driver("plain", benchmark.script) as driver:
            needs = driver.needs(benchmark, placement.params, placement.cpus)
        for setting in point.only_in:
            case = Case(experiment.name, benchmark.name, placement.params, setting)
            job = Job(case, benchmark, placement, needs, 0)
            if setting == "sgx":
                job = _fit_enclave(job, PAPERS_HOST, 128 * GIB)
                assert isinstance(job, Job), f"{case} does not fit the paper's host: {job}"
            by_setting.setdefault(setting, []).append(job)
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
    return f"{math.ceil(seconds / 60)} min | {math.ceil(memory / GIB)} GiB | {disk(jobs)}"


def disk(jobs):
    sets = {job.data_set.name: job.data_set.disk_bytes for job in jobs if job.data_set}
    return f"{math.ceil(sum(sets.values()) / GIB)} GiB" if sets else "none"


def table():
    rows = []
    for name, claim in CATALOGUE.claims.items():
        figure = CATALOGUE.figures[claim.figure]
        command = f".venv/bin/sgxbench run --profile claims --experiment {figure.experiment}"
        rows.append(
            f"| `{name}` | {figure.first_number or 'none'} | {claim.ratio} | {claim.stated} | "
            f"{CATALOGUE.papers[claim.paper].generation} | `{command}` | "
            f"{cost(figure.experiment)} |\n"
        )
    return HEADER + "|---" * 9 + "|\n" + "".join(rows)


@pytest.mark.needs("memcached", "memcaslap", "nginx", "apache2", "ab")
def test_the_guide_lists_every_claim_as_it_is_defined():
    assert GUIDE.read_text().endswith(table()), f"run `python {Path(__file__).relative_to(ROOT)}`"


def test_the_citation_has_the_projects_version():
    version = re.search(r'^version = "(.*)"', (ROOT / "pyproject.toml").read_text(), re.MULTILINE)
    assert f"\nversion: {version[1]}\n" in (ROOT / "CITATION.cff").read_text()


if __name__ == "__main__":
    GUIDE.write_text(GUIDE.read_text().partition(HEADER)[0] + table())
