"""Which CPUs this process may use, and the core and NUMA node of each."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sgxbench.host.sysfs import CPUS, NODES, ROOT, parse_list, read_fields, read_int, read_text


@dataclass(frozen=True)
class Cpu:
    id: int
    core: int
    """The lowest CPU of its physical core. The kernel's `core_id` repeats on every socket."""
    node: int


@dataclass(frozen=True)
class Topology:
    cpus: tuple[Cpu, ...]
    """The online CPUs that the process's affinity allows."""
    nodes: tuple[int, ...]
    """Every NUMA node, whether or not one of `cpus` is on it."""
    epc_bytes: Mapping[int, int] = field(default_factory=dict)
    """The enclave memory of each node. Empty without SGX, and before Linux 5.17."""


def read_topology(root: Path = ROOT) -> Topology:
    status = read_fields(root / "proc/self/status")
    allowed = set(parse_list(status.get("Cpus_allowed_list")))
    cpus = tuple(cpu for cpu in online_cpus(root) if not allowed or cpu.id in allowed)
    return Topology(cpus, online_nodes(root), epc_by_node(root))


def epc_by_node(root: Path = ROOT) -> dict[int, int]:
    sizes = {n: read_int(root / NODES / f"node{n}/x86/sgx_total_bytes") for n in online_nodes(root)}
    return {node: size for node, size in sizes.items() if size is not None}


def online_nodes(root: Path) -> tuple[int, ...]:
    # A kernel built without NUMA has no node folder, and treats all memory as node 0.
    return parse_list(read_text(root / NODES / "online")) or (0,)


def online_cpus(root: Path) -> tuple[Cpu, ...]:
    """Every online CPU, whatever the affinity."""
    node_of = {
        cpu: node
        for node in online_nodes(root)
        for cpu in parse_list(read_text(root / NODES / f"node{node}/cpulist"))
    }
    online = parse_list(read_text(root / CPUS / "online")) or range(os.cpu_count() or 1)
    return tuple(Cpu(cpu, _core_of(root, cpu), node_of.get(cpu, 0)) for cpu in online)


def _core_of(root: Path, cpu: int) -> int:
    siblings = read_text(root / CPUS / f"cpu{cpu}/topology/thread_siblings_list")
    return min(parse_list(siblings), default=cpu)
