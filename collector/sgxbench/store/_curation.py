"""The operator's records on runs and hosts, and what follows from them.

Records are only ever added, and what holds follows from them in the order of their times. So two
stores that have the same records agree, however those reached them.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from sgxbench.records import RunResults, Samples, _Curation
from sgxbench.store._damage import check


@dataclass(frozen=True)
class Curated:
    """What holds now. Hosts go by their present names."""

    records: Sequence[_Curation] = ()
    """All of them, oldest first."""

    @cached_property
    def undone(self) -> frozenset[str]:
        return frozenset(each.subject for each in self.records if each.action == "undo")

    def _standing(self, *actions: str) -> list[_Curation]:
        return [r for r in self.records if r.action in actions and r.id not in self.undone]

    @cached_property
    def former_hosts(self) -> dict[str, str]:
        """Each former name's host. A rename takes along all of a host's names, so none loops."""
        hosts: dict[str, str] = {}
        for record in self._standing("rename"):
            old, new = (hosts.get(name, name) for name in (record.host, record.subject))
            new = record.subject if new == old else new
            hosts = {name: new if host == old else host for name, host in hosts.items()}
            hosts[old] = new
            hosts.pop(new, None)
        return hosts

    def host(self, name: str) -> str:
        """The present name of the host that has or had this one."""
        return self.former_hosts.get(name, name)

    @cached_property
    def excluded(self) -> dict[str, _Curation]:
        """By the run's UUID."""
        last = {record.subject: record for record in self._standing("exclude", "include")}
        return {uuid: record for uuid, record in last.items() if record.action == "exclude"}

    @cached_property
    def retired(self) -> dict[str, _Curation]:
        """By host."""
        return {self.host(record.host): record for record in self._standing("retire")}

    def notes(self, host: str) -> list[_Curation]:
        """In the order of the times that they are about, `at`."""
        own = (each for each in self._standing("note") if self.host(each.host) == host)
        return sorted(own, key=lambda each: each.at or each.time)

    def of(self, host: str | None) -> list[_Curation]:
        """The records that bear on a host or on any name that it has had, or all."""
        if host is None:
            return list(self.records)
        names, size = {host}, 0
        # A rename that is undone still links its names, or its undoing would never travel.
        links = [{each.host, each.subject} for each in self.records if each.action == "rename"]
        while size < len(names):
            size = len(names)
            names = names.union(*(link for link in links if link & names))
        return [each for each in self.records if each.host in names]


def read(connection: sqlite3.Connection) -> Curated:
    records = []
    query = "SELECT * FROM curation ORDER BY time, action, host, subject"
    for time, action, host, subject, at, note in connection.execute(query):
        check(action=action)
        about = at and datetime.fromisoformat(at)
        records.append(_Curation(action, host, subject, about, note, datetime.fromisoformat(time)))
    return Curated(records)


def host_named(connection: sqlite3.Connection, name: str) -> str:
    """The present name of the host that has or had this one."""
    row = connection.execute("SELECT host FROM former_hosts WHERE name = ?", (name,)).fetchone()
    return str(row[0]) if row else name


def excluded(connection: sqlite3.Connection) -> frozenset[str]:
    """The UUIDs of the stored runs that no analysis counts."""
    rows = connection.execute("SELECT uuid FROM excluded_runs JOIN runs ON id = run_id")
    return frozenset(uuid for (uuid,) in rows)


def recorded_host(connection: sqlite3.Connection, uuid: str) -> str:
    query = """SELECT coalesce(recorded_hosts.host, runs.host)
        FROM runs LEFT JOIN recorded_hosts ON run_id = id WHERE uuid = ?"""
    return str(connection.execute(query, (uuid,)).fetchone()[0])


def recorded_names(connection: sqlite3.Connection, host: str) -> dict[str, list[str]]:
    """The UUIDs of a host's runs, oldest first, by the name that each was measured under."""
    query = """SELECT coalesce(recorded_hosts.host, runs.host), uuid
        FROM runs LEFT JOIN recorded_hosts ON run_id = id WHERE runs.host = ? ORDER BY time, id"""
    names: dict[str, list[str]] = {}
    for name, uuid in connection.execute(query, (host,)):
        names.setdefault(name, []).append(uuid)
    return names


def is_excluded(connection: sqlite3.Connection, uuid: str) -> bool:
    query = "SELECT 1 FROM excluded_runs JOIN runs ON id = run_id WHERE uuid = ?"
    return connection.execute(query, (uuid,)).fetchone() is not None


def under(results: RunResults, host: str) -> RunResults:
    """The same, under another name of its host."""
    if (old := results.run.host) == host:
        return results
    samples = tuple(
        Samples(replace(each.series, host=host), each.values) if each.series.host == old else each
        for each in results.samples
    )
    return replace(results, run=replace(results.run, host=host), samples=samples)
