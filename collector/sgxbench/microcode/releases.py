"""Names a revision by the Intel release that brought it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date

from sgxbench.microcode.revisions import parse_revision, spelled

_ANY_PLATFORM = 0xFF
_PLATFORMS = tuple(1 << bit for bit in range(8))


@dataclass(frozen=True)
class Release:
    """One release, for one CPU. Its advisories are the release's, and may concern other CPUs."""

    name: str
    date: date
    cpu: str
    signature: str
    revision: int
    advisories: tuple[str, ...]
    platforms: int = _ANY_PLATFORM
    """Intel's mask. Xeon Max, say, has Sapphire Rapids' signature and another platform."""

    def _shares_cpu(self, other: Release) -> bool:
        return self.signature == other.signature and bool(self.platforms & other.platforms)


def _are_kin(one: int, other: int) -> bool:
    """The top byte is the same in all of a CPU's revisions, and tells Xeons' platforms apart."""
    return one >> 24 == other >> 24


class Releases:
    """The known releases, oldest first. Any other revision goes by its number."""

    def __init__(self, releases: Iterable[Release]) -> None:
        rows: list[Release] = []
        for given in releases:
            new = _with_platforms(given, rows)
            same = [old for old in rows if old.name == new.name and old._shares_cpu(new)]
            place = rows.index(same[0]) if same else len(rows)
            rows[place:] = [new, *(old for old in rows[place:] if old not in same)]
        self.all = sorted(rows, key=lambda each: each.date)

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

    def _of_host(self, facts: Mapping[str, str]) -> list[Release]:
        """Those for a host's CPU, oldest first. Empty if its known facts leave that in doubt."""
        signature, running = facts.get("cpu_signature"), parse_revision(facts.get("microcode", ""))
        platform = parse_revision(facts.get("cpu_platform", ""))
        listed = {each.signature for each in self.all if each.revision == running}
        lines = [
            [each for each in self.all if each.signature == own and each.platforms & bit]
            for own in ([signature] if signature else sorted(listed, reverse=True))
            for bit in ([platform] if platform else _PLATFORMS)
        ]
        lines = [line for line in lines if line]
        if running and not platform:
            lines = [line for line in lines if any(_are_kin(r.revision, running) for r in line)]
            lines = [line for line in lines if running in (r.revision for r in line)] or lines
        # Steppings that share their microcode differ at most in how far the table follows them.
        longest = max(lines, key=len, default=[])
        pairs = {(each.name, each.revision) for each in longest}
        return longest if all((r.name, r.revision) in pairs for own in lines for r in own) else []


def _with_platforms(release: Release, earlier: Iterable[Release]) -> Release:
    """A row with no mask takes that of the revisions which it continues."""
    if release.platforms != _ANY_PLATFORM:
        return release
    own = (each for each in earlier if each.signature == release.signature)
    masks = {each.platforms for each in own if _are_kin(each.revision, release.revision)}
    return replace(release, platforms=masks.pop()) if len(masks) == 1 else release
