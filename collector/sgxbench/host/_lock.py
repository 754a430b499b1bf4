"""Keeps two measurements from disturbing each other on one host."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sgxbench.errors import WorkError

# Not under TMPDIR, which differs between the users of a host.
_DEFAULT_PATH = "/tmp/sgxbench.lock"


@contextmanager
def host_lock(say: Callable[[str], None]) -> Iterator[None]:
    """Waits for its turn. The kernel frees the lock however its holder ends."""
    import fcntl  # Windows has none, and can still list, export and report.

    path = os.environ.get("SGXBENCH_LOCK") or _DEFAULT_PATH
    try:
        # O_CREAT is refused on another user's file in /tmp, so making and opening are two steps.
        with suppress(FileExistsError):
            made = os.open(path, os.O_CREAT | os.O_EXCL)
            os.fchmod(made, 0o444)
            os.close(made)
        descriptor = os.open(path, os.O_RDONLY)
    except OSError as error:
        raise WorkError(
            f"cannot open the lock {path!r}: {error.strerror}. Name another in SGXBENCH_LOCK, "
            "for every user of this host; sweeps and provisioning heed only the default"
        ) from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"another sgxbench is measuring on this host (it holds {path}): waiting for it")
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
