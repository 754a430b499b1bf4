"""Real servers on loopback, and their manifests."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import jinja2
import pytest

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

SUITE = Path(__file__).parents[2] / "suites" / "calls"
PATH = os.environ["PATH"] + ":/usr/sbin"
pytestmark = pytest.mark.needs("memcached", "memcaslap", "nginx", "apache2", "ab")
SERVERS = ["memcached", "nginx", "apache"]


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / 'odd "name"; {{ here'
    path.mkdir()
    return path


@pytest.fixture
def modules(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(SUITE)


def processes():
    """The parent and the group of each live process."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent, group = entry.read_bytes().rpartition(b")")[2].split()[:3]
            if state != b"Z":
                found[int(entry.parent.name)] = int(parent), int(group)
    return found


def members(group):
    return [pid for pid, (_, own) in processes().items() if own == group]


@pytest.mark.parametrize("server", SERVERS)
def test_a_server_is_measured_and_leaves_nothing(sgxbench, folder, server):
    options = ["--repeat", 2, "--json", "--temporary-folder", folder]
    done = sgxbench("measure", f"calls/{server}", "requests=200", "workers=3", *options)
    result = json.loads(done.stdout)
    assert (result["answer"], result["unit"], len(result["samples"])) == (200, "requests/s", 2)
    assert not list(folder.iterdir())


@pytest.mark.parametrize("end", ["SIGINT", "SIGKILL", "timeout"])
def test_a_server_stops_with_the_collector(folder, until, end):
    words = ["measure", "calls/nginx", "requests=1e6", "workers=2", "--temporary-folder", folder]
    groups = []

    def under_load():
        """The script leads a group, with nginx's three processes and ab."""
        drivers = [pid for pid, (parent, _) in processes().items() if parent == collector.pid]
        groups[:] = [driver for driver in drivers if len(members(driver)) == 5]
        return groups

    with subprocess.Popen(
        [sys.executable, "-m", "sgxbench", *words, "--timeout=5" if end == "timeout" else "--json"],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as collector:
        try:
            until(under_load)
        finally:
            if end != "timeout":
                collector.send_signal(getattr(signal, end))
    until(lambda: not members(groups[0]))


def test_a_missing_program_names_its_package(sgxbench, tmp_path):
    done = sgxbench("measure", "calls/nginx", env={"PATH": str(tmp_path)}, status=2)
    assert "install the package apache2-utils" in done.stderr


def test_failed_requests_are_a_wrong_answer(sgxbench, tmp_path):
    (tmp_path / "ab").write_text(
        f'#!/bin/sh\n{shutil.which("ab")} "$@" | sed "s/^Failed requests:.*/Failed requests: 3/"\n'
    )
    (tmp_path / "ab").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{PATH}"}
    done = sgxbench("measure", "calls/nginx", "requests=20", env=env, status=1)
    assert "wrong answer: the number of failed requests is 3" in done.stderr


@pytest.mark.parametrize("exitless", [False, True])
@pytest.mark.parametrize("server", SERVERS)
def test_a_manifest_trusts_what_it_runs_and_has_a_responder_a_thread(modules, server, exitless):
    import server_gramine
    import server_programs

    launch = getattr(server_programs, server)(server_gramine.SITE, 4000, 4)
    template = server_gramine.manifest(launch, 1 << 30, exitless=exitless)
    manifest = tomllib.loads(
        jinja2.Template(template).render(
            gramine={"runtimedir": lambda: "/runtime"}, ldd=lambda *_: ["/lib/libz.so"]
        )
    )
    sgx, program = manifest["sgx"], manifest["libos"]["entrypoint"]
    assert {f"file:{each}" for each in (program, "/lib/libz.so", *launch.modules)} <= {
        *sgx["trusted_files"]
    }
    assert {program, "/site"} <= {mount["path"] for mount in manifest["fs"]["mounts"]}
    assert sgx["max_threads"] >= launch.threads + 3
    assert sgx["insecure__rpc_thread_num"] == sgx["max_threads"] * exitless
    assert (sgx["debug"], sgx["enclave_size"]) == (False, "1024M")
    assert (sgx["preheat_enclave"], sgx["edmm_enable"]) == (True, False)
