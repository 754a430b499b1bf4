"""Gives a job its enclave, or says why this host cannot hold one."""

from __future__ import annotations

from dataclasses import replace

from sgxbench._settings import InEnclave
from sgxbench.quantities import format_size
from sgxbench.running.enclaves.layout import Layout
from sgxbench.running.planning._job import Enclave, Job
from sgxbench.running.planning._resources import Resources


def fit_enclave(job: Job, resources: Resources, total_epc_bytes: int) -> Job | str:
    """The job with its enclave, or the reason to skip it."""
    params, setting = job.placement.params, job.case.runs_in
    if params.get("pages") == "huge":
        return "an enclave has only 4 KiB pages"
    node_of = {cpu.id: cpu.node for cpu in resources.cpus}
    node = int(params.get("memory_node", node_of[job.placement.cpus[0]]))
    builders = [cpu for cpu in (*job.placement.cpus, *node_of) if node_of[cpu] == node]
    if not builders:
        return f"an enclave is placed by building it on node {node}, whose CPUs may not be used"

    outside = isinstance(setting.launcher, InEnclave) and setting.launcher.data == "outside"
    share_bytes = job.needs.memory_bytes // job.needs.enclaves
    layout = Layout.for_case(
        share_bytes,
        job.needs.enclave_threads or job.placement.threads,
        growing=params.get("heap") == "growing",
        data_outside=outside,
    )
    layout = replace(layout, heap_bytes=job.needs.heap_bytes or layout.heap_bytes)
    all_bytes = layout.total_bytes * job.needs.enclaves
    if setting.simulated:
        reason = resources.memory_shortage(all_bytes)
    elif job.benchmark.measures_paging:
        # What is paged out, and the kernel's records of every page.
        reason = resources.memory_shortage(all_bytes * 17 // 16 - total_epc_bytes)
    else:
        reason = epc_shortage(all_bytes, node, resources, total_epc_bytes)
    # What a case takes beyond its needs must come from a heap whose size is fixed by now.
    spare = job.spare_bytes if outside else max(layout.heap_bytes - share_bytes, 0) // 2
    return reason or replace(job, enclave=Enclave(layout, builders[0]), spare_bytes=spare)


def epc_shortage(needed: int, node: int, resources: Resources, total_bytes: int) -> str | None:
    """Why enclaves of that size, built on that node, would not fit its EPC; None if they would."""
    if not resources.epc_bytes and len(resources.nodes) > 1:
        return "the kernel does not give the EPC of each NUMA node: it needs Linux 5.17"
    epc_bytes = resources.epc_bytes.get(node, 0) if resources.epc_bytes else total_bytes
    # The kernel keeps its own records in the EPC, and a shared enclave may get more threads.
    if needed <= 0.98 * epc_bytes:
        return None
    # The kernel would take another node's EPC, and then page, and say nothing of either.
    return (
        f"its enclave needs {format_size(needed)}, and node {node} has "
        f"{format_size(epc_bytes)} of EPC: raise the PRMRR size in the BIOS"
    )
