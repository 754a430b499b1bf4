"""A folder for the files of one repetition."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sgxbench.errors import WorkError

VARIABLE = "SGXBENCH_TMPDIR"
_PREFIX = "sgxbench-scratch-"
_SECONDS_TO_CLAIM = 10


def choose(place: str | None) -> None:
    """Where this process makes its folders from now on. None changes nothing."""
    if place:
        os.environ[VARIABLE] = place


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """An empty folder in the user's chosen place. It also removes those that killed runs left."""
    place = Path(os.environ.get(VARIABLE) or tempfile.gettempdir()).absolute()
    if not str(place).isprintable():
        raise WorkError(f"the temporary folder {str(place)!r} has a tab or the like: name another")
    with ExitStack() as stack:
        try:
            made = tempfile.TemporaryDirectory(prefix=_PREFIX, dir=place)
            folder = Path(stack.enter_context(made))
            stack.enter_context(_claimed(folder))
        except OSError as error:
            raise WorkError(
                f"cannot make a folder in {str(place)!r}: {error.strerror}. "
                f"Name another with --temporary-folder or {VARIABLE}"
            ) from None
        for other in place.glob(f"{_PREFIX}*"):
            with suppress(OSError):
                found = other.lstat()
                if found.st_uid == os.getuid() and found.st_mtime < time.time() - _SECONDS_TO_CLAIM:
                    with _claimed(other):
                        shutil.rmtree(other)
        yield folder


def file_system_of(folder: Path) -> str:
    """Its type, such as `tmpfs`, which moves the cost of a write."""
    command = ["stat", "--file-system", "--format=%T", str(folder)]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or "unknown"


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    import fcntl  # Windows has none, and can still list, export and report.

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
