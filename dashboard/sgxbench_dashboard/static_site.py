"""Writes the app's pages as files, in a folder that may also hold the user's own."""

from __future__ import annotations

import hashlib
import shutil
import warnings
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import Flask
from flask_frozen import Freezer, MissingURLGeneratorWarning

from sgxbench.errors import UsageError, WorkError

MANIFEST = ".sgxbench-report"
"""The digest and name of each file that a report wrote. No other file is replaced or deleted."""

_Entry = tuple[str, str]


def write_report(app: Flask, out: Path) -> Path:
    """Returns the first page."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        # Inside `out`, so that a file arrives whole, by a rename, or not at all.
        with TemporaryDirectory(prefix=f"{MANIFEST}-", dir=out) as staging:
            _freeze(app, Path(staging).absolute())
            _publish(Path(staging), out)
    except (FileExistsError, NotADirectoryError):
        raise UsageError(f"a file is in the way of {str(out)!r}: choose another --out") from None
    except OSError as error:
        raise WorkError(
            f"cannot write the report to {str(out)!r} ({error.strerror}): "
            "mend that, or choose another --out"
        ) from None
    return out / "index.html"


def _freeze(app: Flask, folder: Path) -> None:
    app.config.update(
        FREEZER_DESTINATION=str(folder),
        FREEZER_RELATIVE_URLS=True,
        FREEZER_IGNORE_MIMETYPE_WARNINGS=True,
        PROPAGATE_EXCEPTIONS=True,
    )
    with warnings.catch_warnings():
        # The freezer follows links, and an empty store has none to a run's pages.
        warnings.simplefilter("ignore", MissingURLGeneratorWarning)
        Freezer(app).freeze()


def _publish(staging: Path, out: Path) -> None:
    new = {_entry(staging, path) for path in staging.rglob("*") if path.is_file()}
    old = _read_manifest(out)
    names, ours = sorted(name for _, name in new), old | new
    for name in names:
        path = out / name
        if path.is_symlink() or path.is_dir() or (path.exists() and _entry(out, path) not in ours):
            raise UsageError(
                f"{str(path)!r} is not as a report wrote it, and would be overwritten: "
                "move it, or choose another --out"
            )
    # Until the last file has moved, either version of each is ours.
    _write_manifest(staging, out, ours)
    for name in names:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(staging / name, out / name)
    _remove_stale(out, old - new)
    _write_manifest(staging, out, new)


def _remove_stale(out: Path, stale: Iterable[_Entry]) -> None:
    for entry in stale:
        path = out / entry[1]
        inside = path.resolve().is_relative_to(out.resolve())
        if inside and path.is_file() and _entry(out, path) == entry:
            path.unlink()
            for folder in path.parents:
                if folder.is_symlink() or any(folder.iterdir()):
                    break
                folder.rmdir()


def _entry(folder: Path, path: Path) -> _Entry:
    return hashlib.sha256(path.read_bytes()).hexdigest(), path.relative_to(folder).as_posix()


def _read_manifest(out: Path) -> set[_Entry]:
    path = out / MANIFEST
    text = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
    return {line.partition("  ")[::2] for line in text.splitlines()}


def _write_manifest(staging: Path, out: Path, entries: Iterable[_Entry]) -> None:
    lines = (f"{digest}  {name}\n" for digest, name in sorted(entries))
    (staging / MANIFEST).write_text("".join(lines), encoding="utf-8")
    (staging / MANIFEST).replace(out / MANIFEST)
