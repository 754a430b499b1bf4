"""Names a revision by the Intel release that brought it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from sgxbench.microcode.revisions import parse_revision, spelled


@dataclass(frozen=True)
class Release:
    """One release, for one CPU. Its advisories are the release's, and may concern other CPUs."""

    name: str
    date: date
    cpu: str
    signature: str
    revision: int
    advisories: tuple[str, ...]


class Releases:
    """The known releases, oldest first. Any other revision goes by its number."""

    def __init__(self, releases: Iterable[Release]) -> None:
        latest = {(each.name, each.signature): each for each in releases}
        self.all = sorted(latest.values(), key=lambda each: each.date)

    def of(self, revision: str, signature: str | None = None) -> Release | None:
        """Different CPUs can have the same number, so a known signature must agree."""
        number = parse_revision(revision)
        fitting = (r for r in self.all if r.revision == number and signature in (None, r.signature))
        return next(fitting, None)

    def named(self, name: str) -> list[Release]:
        return [each for each in self.all if name in (each.name, each.date.isoformat())]

    def label(self, revision: str, signature: str | None = None) -> str:
        """Such as `0xd0003d1 (release 20240312)`."""
        release = self.of(revision, signature)
        return f"{spelled(revision)} (release {release.name})" if release else spelled(revision)
