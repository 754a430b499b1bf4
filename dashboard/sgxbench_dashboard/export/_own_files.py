"""Replaces the files that a command wrote before, in a folder that may also hold the user's own."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from sgxbench.errors import UsageError, WorkError

_OwnFile = tuple[str, str]

out_option = click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="The folder to write to. Files that this command did not write are left alone.",
)


@contextmanager
def replacing(out: Path, kind: str) -> Iterator[Path]:
    """Gives an empty folder, whose files then take the place of the last ones of that kind.

    A manifest has the digest and name of each. No other file is replaced or deleted.
    """
    manifest = out / f".sgxbench-{kind}"
    try:
        out.mkdir(parents=True, exist_ok=True)
        # Inside `out`, so that a file arrives whole, by a rename, or not at all.
        with TemporaryDirectory(prefix=f"{manifest.name}-", dir=out) as staging:
            yield Path(staging).absolute()
            _publish(Path(staging), out, manifest)
    except (FileExistsError, NotADirectoryError):
        raise UsageError(f"a file is in the way of {str(out)!r}: choose another --out") from None
    except OSError as error:
        raise WorkError(
            f"cannot write the {kind} to {str(out)!r} ({error.strerror}): "
            "mend that, or choose another --out"
        ) from None


def _publish(staging: Path, out: Path, manifest: Path) -> None:
    new = {_entry(staging, path) for path in staging.rglob("*") if path.is_file()}
    listed = manifest.read_text(encoding="utf-8", errors="replace") if manifest.exists() else ""
    old = {line.partition("  ")[::2] for line in listed.splitlines()}
    names, ours = sorted(name for _, name in new), old | new
    for name in names:
        path = out / name
        if path.is_symlink() or path.is_dir() or (path.exists() and _entry(out, path) not in ours):
            raise UsageError(
                f"{str(path)!r} is not as sgxbench wrote it, and would be overwritten: "
                "move it, or choose another --out"
            )
    # Until the last file has moved, either version of each is ours.
    _write_manifest(staging, manifest, ours)
    _move(staging, out)
    _remove_stale(out, old - new)
    _write_manifest(staging, manifest, new)


def _move(source: Path, target: Path) -> None:
    """A folder that is new moves whole."""
    for path in list(source.iterdir()):
        if path.is_dir() and (target / path.name).exists():
            _move(path, target / path.name)
        else:
            shutil.move(path, target / path.name)


def _remove_stale(out: Path, stale: Iterable[_OwnFile]) -> None:
    for entry in stale:
        path = out / entry[1]
        inside = path.resolve().is_relative_to(out.resolve())
        if inside and path.is_file() and _entry(out, path) == entry:
            path.unlink()
            for folder in path.parents:
                if folder.is_symlink() or any(folder.iterdir()):
                    break
                folder.rmdir()


def _entry(folder: Path, path: Path) -> _OwnFile:
    return hashlib.sha256(path.read_bytes()).hexdigest(), path.relative_to(folder).as_posix()


def _write_manifest(staging: Path, path: Path, entries: Iterable[_OwnFile]) -> None:
    lines = (f"{digest}  {name}\n" for digest, name in sorted(entries))
    (staging / path.name).write_text("".join(lines), encoding="utf-8")
    (staging / path.name).replace(path)
