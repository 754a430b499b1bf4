"""Spells a command as its reader can paste it: `make artifact` puts nothing on the PATH."""

from __future__ import annotations

import shlex
import shutil
import sys
from pathlib import Path

_NAME = "sgxbench"


def own_program() -> Path | None:
    """The file that was started, unless the plain name would find it."""
    started, found = Path(sys.argv[0]), shutil.which(_NAME)
    if started.name != _NAME or not started.is_file() or (found and started.samefile(found)):
        return None
    return started.absolute()


def from_here(path: Path) -> str:
    """Relative, if it lies under the current folder."""
    whole, here = path.absolute(), Path.cwd()
    return str(whole.relative_to(here) if whole.is_relative_to(here) else whole)


def program_from_here(program: Path | None) -> str:
    """A name with no folder would be sought on the PATH."""
    if program is None:
        return _NAME
    return f"./{_NAME}" if (path := from_here(program)) == _NAME else path


def for_this_shell(line: str, db: Path, config: Path | None = None) -> str:
    """A line `sgxbench ...` with this program, and the store and configuration that it uses."""
    files = ["--db", str(db), *(["--config", str(config)] if config else [])]
    return shlex.join([program_from_here(own_program()), *shlex.split(line)[1:], *files])
