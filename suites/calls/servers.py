"""The driver of calls/memcached, calls/nginx and calls/apache."""

from __future__ import annotations

import os
import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import server_gramine as gramine
from server_loads import Load, ab, load_memcached, load_web, memcaslap, require
from server_process import NOBODY, free_port, serving, started_processes
from server_programs import LOG, PAGE, Launch, apache, memcached, nginx

from sgxbench.running._gramine_tools import gramine_version, signed_command
from sgxbench.running.process import NoResultError
from sgxbench.running.replies import Measurement, Needs
from sgxbench.running.script import Asked, serve

PAGE_BYTES = 10 * 1024
# No configuration then holds the user's path, and no parent folder need be open to the server.
_NATIVE_SITE = "/proc/self/cwd"


@dataclass(frozen=True)
class Server:
    launch: Callable[[str, int, int], Launch]
    generator: Callable[[], str]
    load: Callable[[Load], float]
    clients: int
    enclave_bytes: int
    """Under Gramine, for each of its processes."""


SERVERS = {
    "calls/memcached": Server(memcached, memcaslap, load_memcached, 4, 1 << 30),
    "calls/nginx": Server(nginx, ab, load_web, 4, 1 << 29),
    "calls/apache": Server(apache, ab, load_web, 2, 1 << 30),
}


def needs(asked: Asked) -> Needs:
    server, requests = SERVERS[asked.benchmark], int(asked.fields["requests"])
    if requests % server.clients:
        raise NoResultError(
            "invalid", f"its {server.clients} clients cannot share requests={requests} equally"
        )
    launch = server.launch(_NATIVE_SITE, 0, int(asked.fields["workers"]))
    server.generator()
    # memcached keeps a value for every tenth request, up to its limit.
    memory_bytes = (64 << 20) + min(requests * 256, 512 << 20)
    seconds_a_request = 25e-6 if server.load is load_memcached else 100e-6
    return Needs(
        memory_bytes=memory_bytes,
        setup_seconds=0.1,
        seconds=requests * seconds_a_request,
        enclaves=launch.processes,
        heap_bytes=server.enclave_bytes,
    )


def run(asked: Asked) -> Measurement:
    server, workers = SERVERS[asked.benchmark], int(asked.fields["workers"])
    in_gramine, exitless = asked.setting == "gramine", asked.fields["way"] == "exitless"
    if exitless and not in_gramine:
        raise NoResultError("skipped", "only Gramine runs a server exitless")
    os.sched_setaffinity(0, asked.cpus)
    page = secrets.token_bytes(PAGE_BYTES)
    load = Load(free_port(), int(asked.fields["requests"]), server.clients, workers, page)
    launch = server.launch(gramine.SITE if in_gramine else _NATIVE_SITE, load.port, workers)

    folder = Path(asked.fields["folder"])
    site = folder / "site"
    # None of the three may serve as root. Under Gramine, the manifest names the user.
    user = NOBODY if os.geteuid() == 0 and not in_gramine else None
    try:
        texts = {name: text.encode() for name, text in launch.files.items()}
        _fill(site, {PAGE: page, LOG: b"", **texts}, user)
        proofs = {"load_generator": Path(server.generator()).name}
        if in_gramine:
            template = gramine.manifest(launch, server.enclave_bytes, exitless=exitless)
            launch = replace(launch, command=signed_command(template, folder / "server"))
            proofs["gramine"] = gramine_version()
        with serving(launch, folder if in_gramine else site, site / LOG, load.port, user):
            throughput = server.load(load)
            require("the number of server processes", len(started_processes()), launch.processes)
    except OSError as error:
        raise NoResultError("failed", f"the server could not be run: {error}") from None
    return Measurement(metrics={"throughput": throughput}, answer=load.requests, proofs=proofs)


def _fill(site: Path, files: dict[str, bytes], user: int | None) -> None:
    site.mkdir()
    for name, content in files.items():
        (site / name).write_bytes(content)
    if user is not None:
        for path in (*site.iterdir(), site):
            os.chown(path, user, user)


if __name__ == "__main__":
    serve(needs, run)
