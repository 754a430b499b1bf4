"""A reader's terminal, which types a tutorial's commands."""

import contextlib
import os
import re
import shlex
import subprocess
import sys
import urllib.request
from pathlib import Path

ROOT = Path(__file__).parents[1]
TUTORIALS = ROOT / "docs/tutorials"
AUTHORS = ROOT.parent / "shared/data/edbt-2025"
IN_THEIR_LAYOUT = (
    "mode,flags,alg,materialize,threads,size_r,size_s,init_core,dynamic_enclave,mitigation,"
    "measurement,value\n"
) + "".join(
    f"{mode},FORCE_2_PHASES,RHO,False,1,13107200.0,52428800.0,0,False,False,{name},{value + n}\n"
    for mode, speed in (("native", 100), ("sgx", 46))
    for name, value in (("throughput", speed), ("partition_r", 10**11 // speed))
    for n in range(3)
)
# What keeps a command short. `make artifact` gets its profile from the environment.
SHORTER = {
    "sgxbench ratio": "sgxbench ratio --blocks 2 --warm-up 0",
    "sgxbench run": "sgxbench run --profile smoke",
}
DATES = r"\d{4}-\d\d-\d\dT"


def commands_of(page):
    """Each command of the page's blocks, with the lines of output shown under it."""
    found = []
    for kind, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S):
        assert kind in ("sh", "console"), f"a block of {page.name} would go untested"
        for line in block.splitlines():
            if kind == "sh" or line.startswith("$ "):
                found.append((line.removeprefix("$ "), []))
            elif line not in ("", "..."):
                found[-1][1].append(line)
    return found


def assert_shown(shown, printed, varying):
    """The lines shown were printed, in that order, but for what varies and for spacing."""

    def shape(line):
        return " ".join(re.sub(varying, "#", line).split())

    lines = map(shape, printed.splitlines())
    for line in shown:
        assert shape(line) in lines, f"{line!r} is not in:\n{printed}"


class Terminal:
    """A shell in a checkout that is already built."""

    def __init__(self, folder):
        self.folder, self.exports = folder, []
        for name in ("Makefile", "cmake", "docker", "examples", "suites"):
            (folder / name).symlink_to(ROOT / name)
        (folder / ".venv").symlink_to(sys.prefix)
        # Nothing of an enclosing `make test` comes along, nor its PATH.
        kept = ("SGX", "XDG_", "HOME", "TMPDIR", "LANG", "LD_")
        self.env = {name: value for name, value in os.environ.items() if name.startswith(kept)}
        self.env |= {"PATH": os.defpath, "PROFILE": "smoke", "RUNTIME": "host"}
        self.env |= {"MAKE": "make --assume-old=build-for-host", "SGXBENCH_HOST": "vm"}

    def type(self, command):
        words = shlex.split(command)
        if words[0] == "export":
            self.exports.append(command)
        elif words[0] == "xdg-open":
            assert "sgxbench" in (self.folder / words[1]).read_text()
        elif words[:2] == ["git", "clone"]:
            self.clone(self.folder / words[-1])
        elif words[:2] == ["sgxbench", "serve"]:
            with self.started(f"{command} --port 0") as server:
                direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                with direct.open(server.stdout.readline().strip(), timeout=300) as reply:
                    assert b"Findings" in reply.read()
        else:
            with self.started(command) as process:
                printed, said = process.communicate(timeout=600)
            assert process.returncode == 0, f"{command}: {said}"
            return printed
        return ""

    @contextlib.contextmanager
    def started(self, command):
        for start, shorter in SHORTER.items():
            command = re.sub(f"^{start}", shorter, command)
        script = "\n".join([*self.exports, f"exec {command}"])
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(["bash", "-c", script], cwd=self.folder, env=self.env, **pipes) as it:
            try:
                yield it
            finally:
                it.terminate()

    def clone(self, folder):
        """With no network: the authors' files where they are at hand, or else one like theirs."""
        if AUTHORS.is_dir():
            folder.symlink_to(AUTHORS)
        else:
            folder.mkdir()
            (folder / "RHO-phases.csv").write_text(IN_THEIR_LAYOUT)
