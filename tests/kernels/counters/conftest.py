import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

SUPERVISOR = """
import json, mmap, os, subprocess, sys
from contextlib import suppress
from sgxbench.running._counting import ChildCounters

files = os.listdir("/proc/self/fd")
with ChildCounters() as counters:
    own = mmap.mmap(-1, 4096 * 4000)
    own.madvise(mmap.MADV_NOHUGEPAGE)
    own[: 4096 * 2000 : 4096] = bytes(2000)
    with suppress(FileNotFoundError):
        subprocess.run(sys.argv[1:], check=True)
    own[4096 * 2000 :: 4096] = bytes(2000)
    print(json.dumps(counters.read()))
assert os.listdir("/proc/self/fd") == files
"""


@pytest.fixture(scope="session")
def count_command():
    """The metrics and the proof of a command, whose supervisor takes 4000 page faults itself."""

    def count(*command, env):
        line = [sys.executable, "-c", SUPERVISOR, *map(str, command)]
        return json.loads(subprocess.check_output(line, env=os.environ | env, timeout=60))

    return count


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    """The environment that preloads stand_in_pmu.cpp."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        pytest.skip("counters are read only on x86-64 Linux")
    library = tmp_path_factory.mktemp("pmu") / "pmu.so"
    source = Path(__file__).with_name("stand_in_pmu.cpp")
    flags = ["-shared", "-fPIC", "-fno-stack-protector"]
    subprocess.run(["c++", *flags, source, "-o", library, "-ldl"], check=True)
    return {"LD_PRELOAD": str(library)}


@pytest.fixture(scope="session")
def pmu(stand_in, count_command):
    """The same, on a host that lets it count."""
    _, proof = count_command("true", env=stand_in)
    if any(word in proof for word in ("paranoid", "seccomp", "sandbox")):
        assert count_command("true", env={})[1] == proof, "only the stand-in refuses"
        pytest.skip(f"not even software events can be counted here: {proof}")
    return stand_in
