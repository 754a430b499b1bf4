"""The image that the rehearsal measures in, built on the controller with no registry."""

from __future__ import annotations

import os
import shutil
import ssl
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from programs import STAND_INS, require, run, start, stop, wait_until

_BASE, IMAGE = "sgxbench-rehearsal/debian:12", "sgxbench-rehearsal/slowed:latest"
_NO_NETWORKS = "--iptables=false --ip6tables=false --bridge=none --ip-forward=false --ip-masq=false"


def _answers() -> bool:
    return not subprocess.run(["docker", "version"], capture_output=True, check=False).returncode


@contextmanager
def engine(log: Path) -> Iterator[None]:
    """The controller's, or else one of its own that leaves the controller's network alone."""
    if _answers():
        yield
        return
    program = shutil.which("dockerd")
    require(program and not os.geteuid(), "no Docker engine answers: start one, or run as root")
    assert program
    with tempfile.TemporaryDirectory(prefix="rehearsal-", dir="/var/tmp") as folder:
        os.environ["DOCKER_HOST"] = f"unix://{folder}/socket"
        # The client beside the engine has the BuildKit that goes with it.
        os.environ["PATH"] = f"{Path(program).resolve().parents[1]}/bin:{os.environ['PATH']}"
        places = [f"--{name}={folder}/{name}" for name in ("data-root", "exec-root", "pidfile")]
        own = start(
            program, "-H", os.environ["DOCKER_HOST"], *places, *_NO_NETWORKS.split(), log=log
        )
        try:
            wait_until(f"the engine, whose log is {log}", 120, _answers)
            yield
        finally:
            stop(own)
            namespace = f"{folder}/exec-root/netns/default"
            subprocess.run(["umount", namespace], capture_output=True, check=False)


def build_image(scratch: Path, log: Path) -> None:
    base = scratch / "base.tar"
    run("mmdebstrap", "--variant=minbase", "bookworm", base, log=log)
    run("docker", "import", base, _BASE, log=log)
    base.unlink()
    settings = {
        "BASE_IMAGE": _BASE,
        "IMAGE_PREFIX": "sgxbench-rehearsal/",
        "BUILD_NETWORK": "host",
        "BUILD_CA": ssl.get_default_verify_paths().cafile or "",
    }
    suites = run("docker/build", "suites", log=log, env=settings).split()[-1]
    options = "--network=host", f"--build-arg=SUITES={suites}", f"--tag={IMAGE}"
    run("docker", "build", *options, STAND_INS, log=log, env={"DOCKER_BUILDKIT": "1"})
