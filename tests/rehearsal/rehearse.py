"""`make rehearse`: the whole lab, on an emulated host. docs/lab/rehearsal.md describes it."""

from __future__ import annotations

import argparse
import os
import platform
import re
import shlex
import shutil
import signal
import sys
import time
from pathlib import Path

from lab import new_lab
from programs import RehearsalError, output, require
from steps import STEPS, keep_the_store

_PACKAGES = {
    "qemu-system-x86_64": "qemu-system-x86",
    "mmdebstrap": "mmdebstrap",
    "fakeroot": "fakeroot",
    "debugfs": "e2fsprogs",
    "iucode_tool": "iucode-tool",
    "docker": "docker.io",
    "ssh": "openssh-client",
    "g++": "g++",
    "gpg": "gpg",
    "gpg-agent": "gpg-agent",
    "openssl": "openssl",
}
_MARK = ".rehearsal"


def check_controller() -> None:
    require(platform.machine() == "x86_64", "the rehearsal needs an x86-64 Debian or Ubuntu")
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    missing = [package for program, package in _PACKAGES.items() if not shutil.which(program)]
    require(not missing, f"programs are missing: apt-get install {' '.join(missing)}")
    # Earlier ones emulate no AVX2, and only that level's driver has the planted slowdown.
    version = re.findall(rb"\d+", output("qemu-system-x86_64", "--version"))[:2]
    require([*map(int, version)] >= [7, 2], "the rehearsal needs QEMU 7.2 or later")


def clear(out: Path) -> None:
    """Removes only what an earlier rehearsal left."""
    out.mkdir(parents=True, exist_ok=True)
    ours = (out / _MARK).exists() or not any(out.iterdir())
    require(ours, f"{str(out)!r} holds files that are not a rehearsal's: name another OUT")
    (out / _MARK).touch()
    for name in ("work", "logs"):
        shutil.rmtree(out / name, ignore_errors=True)
    for store in out.glob("results.db*"):
        store.unlink()


def rehearse(out: Path, microcode: Path | None) -> None:
    began = time.monotonic()

    def say(text: str) -> None:
        minutes, seconds = divmod(round(time.monotonic() - began), 60)
        print(f"{minutes:3}:{seconds:02}  {text}", file=sys.stderr, flush=True)

    clear(out)
    say(f"Build a guest and the image. The logs are in {out / 'logs'}")
    with new_lab(out, microcode) as lab:
        for step in STEPS:
            say(f"{step.__doc__}")
            say(f"  {step(lab)}")
        keep_the_store(lab, out / "results.db")
    shutil.rmtree(lab.work)
    say("The rehearsal passed. Its numbers are synthetic. To see them:")
    print(f".venv/bin/sgxbench serve --db {shlex.quote(str(out / 'results.db'))}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--microcode", type=Path, help="a clone of Intel's repository")
    parser.add_argument("--check", action="store_true", help="only see whether it could start")
    given = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        check_controller()
        if not given.check:
            rehearse(given.out.resolve(), given.microcode and given.microcode.resolve())
    except (RehearsalError, OSError) as error:
        print(f"The rehearsal failed: {error}", file=sys.stderr)
        return 2 if given.check else 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
