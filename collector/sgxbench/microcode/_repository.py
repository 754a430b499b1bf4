"""Reads a copy of Intel's microcode repository: a git clone, or an unpacked release."""

from __future__ import annotations

import subprocess
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from sgxbench.errors import UsageError, WorkError
from sgxbench.microcode._blobs import Target, targets_in
from sgxbench.microcode._notes import Note, day_of, name_in, read_notes
from sgxbench.microcode.releases import _PLATFORMS, Release

_BLOBS, _NOTES = "intel-ucode", "releasenote.md"
_Shipped = dict[str, list[Target]]
"""What the blobs of each release are for, oldest first."""


def read_repository(folder: Path) -> tuple[list[Release], set[str]]:
    """A row for each CPU that a release changed, and the releases that only the notes tell of."""
    if not folder.is_dir():
        raise UsageError("it is no folder: clone the repository, or unpack a release")
    if (folder / ".git").exists():
        notes, shipped = _from_git(folder / ".git")
    elif (folder / "HEAD").is_file() and (folder / "objects").is_dir():
        notes, shipped = _from_git(folder)
    else:
        notes, shipped = _unpacked(folder)
    if not any(shipped.values()):
        raise UsageError(f"it has no release with a file in {_BLOBS}/")
    return list(_changes(notes, shipped)), notes.keys() - shipped.keys()


def _notes_in(content: bytes) -> dict[str, Note]:
    if not (notes := read_notes(content.decode(errors="replace"))):
        raise UsageError(f"its {_NOTES} has no heading such as `## microcode-20240312`")
    return notes


def _targets(content: bytes, where: str) -> list[Target]:
    try:
        return list(targets_in(content))
    except ValueError as cause:
        raise UsageError(f"{where} is not Intel microcode: {cause}") from None


def _unpacked(folder: Path) -> tuple[dict[str, Note], _Shipped]:
    if not ((folder / _BLOBS).is_dir() and (folder / _NOTES).is_file()):
        raise UsageError(f"it is no git clone, and does not hold both {_BLOBS}/ and {_NOTES}")
    try:
        notes = _notes_in((folder / _NOTES).read_bytes())
        files = sorted((folder / _BLOBS).glob("??-??-??"))
        found = [_targets(file.read_bytes(), repr(f"{_BLOBS}/{file.name}")) for file in files]
    except OSError as error:
        raise UsageError(f"{str(error.filename)!r}: {error.strerror}") from None
    return notes, {max(notes): [target for own in found for target in own]}


def _from_git(repository: Path) -> tuple[dict[str, Note], _Shipped]:
    """A release is a commit that a tag names, or else its subject or its notes.

    Only HEAD's own line and the tags count: a mirror has anyone's pull requests too.
    """

    def git(*words: str) -> bytes:
        command = ["git", f"--git-dir={repository}", *words]
        try:
            done = subprocess.run(command, capture_output=True, check=False)
        except FileNotFoundError:
            raise WorkError("reading a clone needs git: install it, or unpack a release") from None
        if done.returncode:
            raise UsageError(f"git says {done.stderr.decode(errors='replace').strip()[-300:]!r}")
        return done.stdout

    def lines(*words: str) -> list[str]:
        return git(*words).decode(errors="replace").splitlines()

    def files(commit: str, path: str) -> dict[str, str]:
        entries = (line.split(None, 3) for line in lines("ls-tree", "--full-tree", commit, path))
        return {name: digest for _, kind, digest, name in entries if kind == "blob"}

    @cache
    def notes_at(commit: str) -> dict[str, Note]:
        digest = files(commit, _NOTES).get(_NOTES)
        return _notes_in(git("cat-file", "blob", digest)) if digest else {}

    tags = lines("for-each-ref", "--format=%(*objectname) %(objectname) %(refname)", "refs/tags")
    tagged = {line.split()[0]: name for line in tags if (name := name_in(line))}
    order = "--first-parent", "--topo-order", "--reverse", "--ignore-missing"
    history = lines("rev-list", *order, "--format=%H %s", "HEAD", *tagged, "--")
    commits = dict(line.partition(" ")[::2] for line in history if not line.startswith("commit "))
    if not commits or not (notes := notes_at([*commits][-1])):
        raise UsageError(f"its last commit has no {_NOTES}")
    shipped: _Shipped = {}
    read: dict[str, list[Target]] = {}
    for commit, subject in commits.items():
        name = tagged.get(commit) or name_in(subject.partition(" ")[0])
        name = name or max(notes_at(commit), default=None)
        # A later commit only corrects a release, and its tag stays what a pin downloads.
        if not name or (name in tagged.values() and commit not in tagged):
            continue
        own = {n: d for n, d in files(commit, f"{_BLOBS}/").items() if Path(n).match("??-??-??")}
        for path, digest in own.items():
            if digest not in read:
                read[digest] = _targets(git("cat-file", "blob", digest), f"{path!r} of {name}")
        shipped[name] = [target for digest in own.values() for target in read[digest]]
    return notes, shipped


def _changes(notes: Mapping[str, Note], shipped: _Shipped) -> Iterator[Release]:
    """Where the copy lacks a release's blobs, its notes stand in for them."""
    names = {target: cpu for note in notes.values() for target, cpu in note.brought.items()}
    held: dict[tuple[str, int], int] = {}
    untold = sorted(notes.keys() - shipped.keys())

    def brought_by(name: str, targets: Iterable[Target]) -> Iterator[Release]:
        # Of several blobs for one platform, Linux takes the newest.
        newest = {
            (target.signature, bit): target
            for target in sorted(targets, key=lambda each: each.revision)
            for bit in _PLATFORMS
            if target.platforms & bit
        }
        masks = dict.fromkeys(sorted(newest.values()), 0)
        for key, target in newest.items():
            if held.get(key) != target.revision:
                held[key] = target.revision
                masks[target] |= key[1]
        advisories = notes.get(name, Note()).advisories
        for target, mask in masks.items():
            if mask:
                cpu, signature = names.get(target) or target.signature, target.signature
                yield Release(name, day_of(name), cpu, signature, target.revision, advisories, mask)

    for place, (name, targets) in enumerate(shipped.items()):
        gap = [each for each in untold if each < name]
        del untold[: len(gap)]
        for earlier in gap:
            yield from brought_by(earlier, notes[earlier].brought)
        rows = brought_by(name, targets)
        if gap or not place:
            rows = _placed(rows, {each: notes.get(each, Note()) for each in (*gap, name)})
        yield from rows


def _placed(rows: Iterable[Release], notes: Mapping[str, Note]) -> Iterator[Release]:
    """Each row came with one of these releases, or with one that is not known, and is left out.

    The notes often list only some of the steppings that a blob is for.
    """
    first = {
        (target.signature[:5], target.revision): name
        for name in reversed([*notes])
        for target in notes[name].brought
    }
    for row in rows:
        if name := first.get((row.signature[:5], row.revision)):
            yield replace(row, name=name, date=day_of(name), advisories=notes[name].advisories)
