"""Intel's releasenote.md, which has a section for each release so far. It is typed by hand."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

from sgxbench.microcode._blobs import Target

_NAME = re.compile(r"microcode-([0-9]{8}(?:[a-z]|-rev[0-9]+)?)\b")
_ROW = re.compile(
    r"^\|([^|\n]*)\|[^|\n]*\| *([0-9a-f]{2}(?:-[0-9a-f]{2}){2})/([0-9a-f]{2}) *"
    r"\|[^|\n]*\| *([0-9a-f]{8}) *\|",
    re.MULTILINE | re.IGNORECASE,
)


@dataclass(frozen=True)
class Note:
    advisories: tuple[str, ...] = ()
    brought: Mapping[Target, str] = field(default_factory=dict)
    """What its tables list as new, each with Intel's short name for the CPU."""


def day_of(name: str) -> date:
    return date(int(name[:4]), int(name[4:6]), int(name[6:8]))


def name_in(text: str) -> str | None:
    """The first release that a tag, a heading or a commit's subject names with a real date."""
    for name in _NAME.findall(text):
        try:
            day_of(name)
        except ValueError:
            continue
        return str(name)
    return None


def read_notes(text: str) -> dict[str, Note]:
    """By release, in the file's order, which is from the newest."""
    parts = re.split(r"(?m)^(#+ *\[?microcode-.*)$", text)
    sections = ((name_in(head), body) for head, body in zip(parts[1::2], parts[2::2], strict=True))
    return {name: _note(body) for name, body in sections if name}


def _note(section: str) -> Note:
    # "Updated security updates for" names the advisories of earlier releases.
    prose = re.sub(r"(?im)^\W*updated security.*|\(http[^)]*\)", "", section)
    numbers = dict.fromkeys(map(int, re.findall(r"INTEL-SA-([0-9]{1,9})", prose)))
    kept = re.sub(r"(?ims)^#+ *removed.*?(?=^#|\Z)", "", section)
    brought = {
        Target(signature.lower(), int(mask, 16), int(revision, 16)): cpu.strip()
        for cpu, signature, mask, revision in _ROW.findall(kept)
    }
    return Note(tuple(f"INTEL-SA-{number:05}" for number in numbers), brought)
