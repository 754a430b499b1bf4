"""Copies suites from the controller to a host. It needs only Python's own library.

On the controller: `digest FOLDER...`, and `pack ARCHIVE FOLDER...`.
On the host: `probe HOME`, which prints the same digest if HOME is as it should be, and
`install ARCHIVE HOME`.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import stat
import subprocess
import sys
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

_LEFT_OUT = (".git", "__pycache__")


class Entry(NamedTuple):
    name: str
    path: Path
    mode: int
    """With the kind of file."""


def wanted(folders: Iterable[str]) -> Iterator[Entry]:
    """Each folder is a suite, or holds suites."""
    suites = {}
    for text in folders:
        folder = Path(os.path.abspath(text))  # noqa: PTH100 (a link gives its own name to a suite)
        for file in list(folder.glob("suite.toml")) or folder.glob("*/suite.toml"):
            suites[file.parent.name] = file.parent
    for name, folder in sorted(suites.items()):
        yield from _to_copy(name, folder, ())


def _to_copy(name: str, path: Path, above: tuple[Path, ...]) -> Iterator[Entry]:
    """A link becomes what it leads to, which the host may lack, or let the runner write."""
    mode = path.stat().st_mode
    if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
        sys.exit(f"{str(path)!r} is neither a file nor a folder: move it out of the suite")
    if path.resolve() in above:
        sys.exit(f"{str(path)!r} leads to a folder that holds it: remove the link")
    # Root owns the copy, so only the rights of others let the runner or the container use it.
    rights = 0o755 if stat.S_ISDIR(mode) or mode & 0o111 else 0o644
    yield Entry(name, path, stat.S_IFMT(mode) | rights)
    for child in _children(path, mode):
        yield from _to_copy(f"{name}/{child.name}", child, (*above, path.resolve()))


def present(folder: Path, prefix: str = "") -> Iterator[Entry]:
    for path in _children(folder, folder.lstat().st_mode):
        found = path.lstat()
        yield Entry(prefix + path.name, path, found.st_mode if found.st_uid == os.geteuid() else 0)
        yield from present(path, f"{prefix}{path.name}/")


def _children(path: Path, mode: int) -> list[Path]:
    inside = path.iterdir() if stat.S_ISDIR(mode) else ()
    return sorted(child for child in inside if child.name not in _LEFT_OUT)


def digest(entries: Iterable[Entry]) -> str:
    whole = hashlib.sha256()
    for name, path, mode in entries:
        content = hashlib.sha256()
        if stat.S_ISREG(mode):
            with path.open("rb") as file:
                while block := file.read(1 << 20):
                    content.update(block)
        whole.update(b"%b\0%o\0%b" % (os.fsencode(name), mode, content.digest()))
    return whole.hexdigest()


def pack(archive: str, entries: Iterable[Entry]) -> None:
    with tarfile.open(archive, "w", dereference=True) as packed:
        for name, path, mode in entries:

            def with_rights(member: tarfile.TarInfo, mode: int = mode) -> tarfile.TarInfo:
                member.mode = stat.S_IMODE(mode)
                return member

            packed.add(path, name, recursive=False, filter=with_rights)


def install(archive: str, home: Path) -> None:
    """The old suites stay until the new ones are whole."""
    new, old = (home.with_name(f"{home.name}.{age}") for age in ("new", "old"))
    for folder in (new, old):
        shutil.rmtree(folder, ignore_errors=True)
    new.mkdir()
    new.chmod(0o755)
    options = ("--no-same-owner", "--same-permissions", f"--directory={new}")
    subprocess.run(["tar", "--extract", *options, f"--file={archive}"], check=True)
    if home.exists():
        home.rename(old)
    new.rename(home)
    shutil.rmtree(old, ignore_errors=True)
    Path(archive).unlink()


def main(verb: str, first: str, *rest: str) -> None:
    if verb == "digest":
        print(digest(wanted([first, *rest])))
    elif verb == "pack":
        pack(first, wanted(rest))
    elif verb == "probe":
        print(digest(present(Path(first))) if Path(first).exists() else "absent")
    else:
        install(first, Path(rest[0]))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        sys.exit(f"cannot copy {error.filename!r}: {error.strerror}")
