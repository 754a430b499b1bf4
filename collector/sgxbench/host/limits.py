"""How much CPU time and memory this process may take, in a container or out of one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from sgxbench.host.sysfs import NODES, ROOT, read_fields, read_int, read_text
from sgxbench.host.topology import online_nodes

_FREE_OR_FREEABLE = ("MemFree", "Active(file)", "Inactive(file)", "SReclaimable")


@dataclass(frozen=True)
class Limits:
    cpu_quota: float | None
    """The cgroup's share of time, in CPUs. None is no limit."""
    memory_bytes: int
    """What can be allocated now without swapping or being killed. 0 where that is unknown."""
    _node_bytes: Mapping[int, int] = field(default_factory=dict)
    """The same on each NUMA node, where there are several."""


def read_limits(root: Path = ROOT) -> Limits:
    quotas = [quota for group in _groups(root, "cpu") if (quota := _cpu_quota(group))]
    room = [free for group in _groups(root, "memory") for free in _memory_room(group)]
    if available := read_fields(root / "proc/meminfo").get("MemAvailable"):
        room.append(int(available.split()[0]) * 1024)
    return Limits(min(quotas, default=None), min(room, default=0), _room_by_node(root))


def _room_by_node(root: Path) -> dict[int, int]:
    nodes, room = online_nodes(root), {}
    for node in nodes if len(nodes) > 1 else ():
        # A node has no MemAvailable.
        fields = read_fields(root / NODES / f"node{node}/meminfo")
        if sizes := [
            size for name in _FREE_OR_FREEABLE if (size := fields.get(f"Node {node} {name}"))
        ]:
            room[node] = sum(int(size.split()[0]) for size in sizes) * 1024
    return room


def _groups(root: Path, controller: str) -> Iterator[Path]:
    """The folders of the process's cgroup and its ancestors, each of which can limit it."""
    memberships = {}
    for line in (read_text(root / "proc/self/cgroup") or "").splitlines():
        _, controllers, path = line.split(":", 2)
        # The one hierarchy of version 2 lists no controllers, so its key is "".
        memberships.update(dict.fromkeys(controllers.split(","), PurePosixPath(path)))
    for line in (read_text(root / "proc/self/mountinfo") or "").splitlines():
        mount, _, filesystem = line.partition(" - ")
        kind, options = filesystem.split(" ")[0], filesystem.split(" ")[-1]
        if kind == "cgroup2":
            group = memberships.get("")
        elif kind == "cgroup" and controller in options.split(","):
            group = memberships.get(controller)
        else:
            continue
        # A container mounts only its own part of the hierarchy.
        mounted_group, mount_point = mount.split(" ")[3:5]
        if group is not None and group.is_relative_to(mounted_group):
            below = group.relative_to(mounted_group)
            for folder in (below, *below.parents):
                yield root / mount_point.lstrip("/") / folder


def _cpu_quota(group: Path) -> float | None:
    if version_2 := read_text(group / "cpu.max"):
        allowed, length = version_2.split()
        return None if allowed == "max" else int(allowed) / int(length)
    quota, period = read_int(group / "cpu.cfs_quota_us"), read_int(group / "cpu.cfs_period_us")
    return quota / period if quota and quota > 0 and period else None


def _memory_room(group: Path) -> Iterator[int]:
    used = read_int(group / "memory.current") or read_int(group / "memory.usage_in_bytes") or 0
    # Usage counts the page cache, which the kernel gives up before it kills anything.
    stat = read_fields(group / "memory.stat", " ")
    cache = sum(
        int(stat.get(f"total_{name}") or stat.get(name) or 0)
        for name in ("inactive_file", "active_file")
    )
    # Past memory.high a process is throttled, which would pass for a slow kernel.
    for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
        if (limit := read_int(group / name)) is not None:
            yield max(0, limit - max(0, used - cache))
