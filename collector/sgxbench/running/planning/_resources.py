"""The CPUs and memory that a run may use, and where each case's threads go."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sgxbench.definitions import Benchmark
from sgxbench.definitions.parameters import node_ids
from sgxbench.errors import UsageError
from sgxbench.host.limits import Limits
from sgxbench.host.sysfs import parse_list
from sgxbench.host.topology import Cpu, Topology
from sgxbench.quantities import counted, format_size
from sgxbench.records import Params


@dataclass(frozen=True)
class Resources:
    """What is left of the host after affinity, cgroups, --cpus and --memory."""

    cpus: tuple[Cpu, ...]
    nodes: tuple[int, ...]
    max_threads: int
    memory_bytes: int | None
    """None where the host does not say, and --memory was not given."""
    epc_bytes: Mapping[int, int] = field(default_factory=dict)
    """By NUMA node. Empty where the host does not say."""
    node_bytes: Mapping[int, int] = field(default_factory=dict)
    """The memory that each NUMA node can give. Empty with one node, or if the host does not say."""

    def spare_bytes(self, needed_bytes: int, node: int | None = None) -> int:
        """What is left beside a case that fits. With no known bound, that is ample."""
        bounds = self.memory_bytes, None if node is None else self.node_bytes.get(node)
        return min((size - needed_bytes for size in bounds if size is not None), default=1 << 62)

    def memory_shortage(self, needed_bytes: int, node: int | None = None) -> str | None:
        """Why a case of that size, perhaps bound to a node, does not fit; None if it does."""
        needs = f"it needs {format_size(needed_bytes)} of memory"
        if self.memory_bytes is not None and needed_bytes > self.memory_bytes:
            return f"{needs}, and {format_size(self.memory_bytes)} may be used"
        # When a bound process fills its node, the kernel kills, however much the others have free.
        if node is not None and needed_bytes > (room := self.node_bytes.get(node, needed_bytes)):
            return f"{needs} on NUMA node {node}, which can give {format_size(room)}"
        return None


@dataclass(frozen=True)
class Placement:
    """A case on this host: its parameters with `all` resolved, and the CPU of each thread."""

    params: Params
    threads: int
    cpus: tuple[int, ...]
    node_shortage: str | None
    cpu_shortage: str | None

    @property
    def memory_node(self) -> int | None:
        """The node to which the driver binds all memory, if the case names one."""
        return int(self.params["memory_node"]) if "memory_node" in self.params else None


def bound(
    topology: Topology, limits: Limits, cpus: str | None = None, memory_bytes: int | None = None
) -> Resources:
    """Applies the user's bounds. `cpus` is a count (`4`) or a list (`0-3,8`, or `3,` for one)."""
    usable = topology.cpus
    caps = [] if limits.cpu_quota is None else [max(1, int(limits.cpu_quota))]
    if cpus is not None and re.fullmatch(r"0*[1-9][0-9]{0,5}", cpus):
        caps.append(int(cpus))
    elif cpus is not None:
        usable = _listed(cpus, usable)
    sizes = [size for size in (limits.memory_bytes, memory_bytes) if size]
    threads = min([len(usable), *caps])
    memory = min(sizes, default=None)
    return Resources(
        usable, topology.nodes, threads, memory, topology.epc_bytes, limits._node_bytes
    )


def place(benchmark: Benchmark, params: Params, resources: Resources) -> Placement:
    """Puts threads on distinct physical cores first, and on one node unless nodes are named."""
    of_type = {parameter.type: name for name, parameter in benchmark.params.items()}
    cores = Counter(node for node, _ in {(cpu.node, cpu.core) for cpu in resources.cpus})
    home = min(cores, key=lambda node: (-cores[node], node))
    if "nodes" in of_type:
        nodes = node_ids(params[of_type["nodes"]])
        pools = [_spread([cpu for cpu in resources.cpus if cpu.node == n], n) for n in nodes]
    else:
        nodes, pools = [home], [_spread(resources.cpus, home)]
    order = [cpu for turn in zip(*pools, strict=False) for cpu in turn][: resources.max_threads]

    written = params[of_type["threads"]] if "threads" in of_type else 1
    if written == "all":
        # A missing node counts like the home one, so that even a skipped case has a number.
        share = min(cores[node] or cores[home] for node in nodes)
        written = max(1, min(share, resources.max_threads // len(nodes))) * len(nodes)
        params = Params({**params, of_type["threads"]: written})
    threads = int(written)

    cpu_shortage = None
    if threads > len(order):
        cpu_shortage = f"it needs {threads} CPUs, and {len(order)} may be used"
    named = [
        n for k, p in benchmark.params.items() if p.type == "node" for n in node_ids(params[k])
    ]
    node_shortage = _node_shortage(nodes, named, threads, resources)
    if "epcs" in of_type and (multiple := float(params[of_type["epcs"]])):
        if epc_bytes := sum(resources.epc_bytes.values()):
            size = str(benchmark.params[of_type["epcs"]].excludes)
            params = Params({**params, size: int(multiple * epc_bytes)})
        else:
            node_shortage = "its size is a multiple of the EPC, and no NUMA node reports any"
    # A command that names no number of threads may start any.
    cpus = order if benchmark.command and "threads" not in of_type else order[:threads]
    return Placement(params, threads, tuple(cpus), node_shortage, cpu_shortage)


def _spread(cpus: Sequence[Cpu], home: int) -> list[int]:
    siblings_before: Counter[int] = Counter()
    ranked = []
    for cpu in cpus:
        ranked.append((siblings_before[cpu.core], cpu.node != home, cpu.node, cpu.id))
        siblings_before[cpu.core] += 1
    return [rank[-1] for rank in sorted(ranked)]


def _node_shortage(
    thread_nodes: list[int], memory_nodes: list[int], threads: int, resources: Resources
) -> str | None:
    if missing := set(thread_nodes + memory_nodes) - set(resources.nodes):
        has = f"this host has {counted(len(resources.nodes), 'NUMA node')}"
        if max(missing) < len(resources.nodes):
            return f"{has}, and node {max(missing)} is not among them"
        return f"{has}, and the experiment needs {max(missing) + 1}"
    if idle := set(thread_nodes) - {cpu.node for cpu in resources.cpus}:
        return f"no CPU of NUMA node {min(idle)} may be used"
    if threads % len(thread_nodes):
        return f"{len(thread_nodes)} NUMA nodes cannot share {counted(threads, 'thread')} equally"
    return None


def _listed(text: str, allowed: tuple[Cpu, ...]) -> tuple[Cpu, ...]:
    span = r"[0-9]{1,5}(-[0-9]{1,5})?"
    ordered = all(int(a) <= int(b) for a, b in re.findall(r"([0-9]{1,5})-([0-9]{1,5})", text))
    if not re.fullmatch(rf"{span}(,{span})*,?", text) or text.isdigit() or not ordered:
        raise UsageError(
            f"bad value {text!r} for --cpus: give a count of 1 or more, such as 4, "
            "or a list, such as 0-3,8 (one CPU is 0-0)"
        )
    ids = set(parse_list(text.rstrip(",")))
    if absent := ids - {cpu.id for cpu in allowed}:
        raise UsageError(
            f"bad value {text!r} for --cpus: this process may not use CPU {min(absent)}; "
            f"choose from {','.join(str(cpu.id) for cpu in allowed)}"
        )
    return tuple(cpu for cpu in allowed if cpu.id in ids)
