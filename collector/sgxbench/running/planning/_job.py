"""A case that can run, with all that its driver must be told."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sgxbench.definitions import Benchmark
from sgxbench.records import Case
from sgxbench.running.data_sets.cache import DataSet
from sgxbench.running.data_sets.tpch import tpch_data
from sgxbench.running.enclaves.layout import Layout
from sgxbench.running.planning._resources import Placement
from sgxbench.running.replies import Needs

_DATA_SETS = {"tpch": tpch_data}
_LOAD_SECONDS_A_BYTE = 3 / 2**30


@dataclass(frozen=True)
class Enclave:
    """An enclave to load, and the CPU that builds it. Its pages come from that CPU's node."""

    layout: Layout
    cpu: int

    @property
    def seconds_to_load(self) -> float:
        """A guess, for the time left."""
        return self.layout.total_bytes * _LOAD_SECONDS_A_BYTE


@dataclass(frozen=True)
class Job:
    """One case. `spare_bytes` is what it may take beyond its needs."""

    case: Case
    benchmark: Benchmark
    placement: Placement
    needs: Needs
    spare_bytes: int
    enclave: Enclave | None = None

    @property
    def memory_bytes(self) -> int:
        """The peak of ordinary memory. A simulated enclave is made of it."""
        if self.enclave and self.case.runs_in.simulated:
            return self.enclave.layout.total_bytes * self.needs.enclaves
        return self.needs.memory_bytes

    @property
    def data_set(self) -> DataSet | None:
        """What must be prepared before it runs."""
        name = self.benchmark.data_set
        return _DATA_SETS[name](self.placement.params) if name else None

    @property
    def setup_seconds(self) -> float:
        """What a job saves when it follows another."""
        return self.needs.setup_seconds + (self.enclave.seconds_to_load if self.enclave else 0)

    def follows(self, previous: Job | None) -> bool:
        """Whether it finds its inputs, and its enclave, left by that job."""
        if previous is None or previous.needs.inputs != self.needs.inputs:
            return False
        # A heap that has grown once would not have to grow again.
        fresh = self.enclave is not None and self.enclave.layout.growing
        return bool(self.needs.inputs) and previous.enclave == self.enclave and not fresh


def share_enclaves(jobs: Sequence[Job]) -> tuple[Job, ...]:
    """Gives neighbours with the same inputs one enclave, large enough for each of them."""
    groups: list[list[Job]] = []
    for job in jobs:
        if groups and _can_share(groups[-1][0], job):
            groups[-1].append(job)
        else:
            groups.append([job])
    shared = []
    for group in groups:
        if enclaves := [job.enclave for job in group if job.enclave]:
            layout = replace(
                enclaves[0].layout,
                heap_bytes=max(each.layout.heap_bytes for each in enclaves),
                threads=max(each.layout.threads for each in enclaves),
            )
            shared += [replace(job, enclave=Enclave(layout, enclaves[0].cpu)) for job in group]
        else:
            shared += group
    return tuple(shared)


def _can_share(first: Job, job: Job) -> bool:
    if not (first.enclave and job.enclave) or job.benchmark.measures_paging:
        return False
    growing = first.enclave.layout.growing or job.enclave.layout.growing
    same_place = first.enclave.cpu == job.enclave.cpu
    return same_place and not growing and first.needs.inputs == job.needs.inputs != ""
