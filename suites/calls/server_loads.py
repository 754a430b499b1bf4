"""The load generators, and the checks of what they were served."""

from __future__ import annotations

import re
import socket
import subprocess
from dataclasses import dataclass

from server_programs import PAGE, program

from sgxbench.running.process import NoResultError

VALUE_BYTES = 2048
_ANSWER_SECONDS = 30
# memcaslap's defaults. Given none, it reads a file in the user's home, and fails without a home.
_MIX = "key\n64 64 1\nvalue\n1024 1024 1\ncmd\n0 0.1\n1 0.9\n"


@dataclass(frozen=True)
class Load:
    port: int
    requests: int
    clients: int
    workers: int
    page: bytes


def require(what: str, found: float, expected: float) -> None:
    if found != expected:
        raise NoResultError("wrong", f"{what} is {found:.0f}, and should be {expected:.0f}")


def memcaslap() -> str:
    return program("memcaslap", "libmemcached-tools")


def ab() -> str:
    return program("ab", "apache2-utils")


def load_memcached(load: Load) -> float:
    """Nine gets to one set, with a tenth of the gets compared. Gives the requests a second."""
    threads = _number(_exchange(load.port, b"stats\r\nquit\r\n").decode(), "STAT threads")
    require("the number of the server's threads", threads, load.workers)
    report = _output(
        memcaslap(),
        f"--servers=127.0.0.1:{load.port} --threads={load.clients} --concurrency={load.clients} "
        f"--execute_number={load.requests} --fixed_size={VALUE_BYTES} --verify=0.1 "
        "--cfg_cmd=/dev/stdin",
        _MIX,
    )
    stats = _exchange(load.port, b"stats\r\nquit\r\n").decode()
    served = _number(stats, "STAT cmd_get") + _number(stats, "STAT cmd_set")
    require("the number of requests that the server counted", served, load.requests)
    for count in ("get_misses:", "verify_misses:", "verify_failed:"):
        require(count.rstrip(":"), _number(report, count), 0)
    return _number(report, "TPS:")


def load_web(load: Load) -> float:
    """One connection for each request, as ab makes by default. Gives the requests a second."""
    reply = _exchange(load.port, f"GET /{PAGE} HTTP/1.0\r\n\r\n".encode())
    if reply.partition(b"\r\n\r\n")[2] != load.page:
        raise NoResultError("wrong", f"the server does not send the page: {reply[:40]!r}")
    url = f"http://127.0.0.1:{load.port}/{PAGE}"
    report = _output(ab(), f"-q -n {load.requests} -c {load.clients} {url}")
    require("the number of requests", _number(report, "Complete requests:"), load.requests)
    require("the number of failed requests", _number(report, "Failed requests:"), 0)
    require("the length of a page", _number(report, "Document Length:"), len(load.page))
    if "Non-2xx" in report:
        raise NoResultError("wrong", "the server answered with errors")
    return _number(report, "Requests per second:")


def _exchange(port: int, request: bytes) -> bytes:
    with socket.create_connection(("127.0.0.1", port), _ANSWER_SECONDS) as connection:
        connection.sendall(request)
        with connection.makefile("rb") as reply:
            return reply.read()


def _output(generator: str, options: str, given: str = "") -> str:
    done = subprocess.run(
        [generator, *options.split()],
        input=given,
        capture_output=True,
        text=True,
        errors="replace",
        env={"LC_ALL": "C"},
    )
    if done.returncode:
        raise NoResultError("failed", f"{generator} failed: {done.stderr.strip()[-300:]}")
    return done.stdout


def _number(report: str, label: str) -> float:
    if found := re.search(rf"{label} +([0-9.]+)", report):
        return float(found[1])
    raise NoResultError("failed", f"there is no {label!r} in the report: {report[-200:]!r}")
