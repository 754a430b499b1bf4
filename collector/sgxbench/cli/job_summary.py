"""The Markdown summary of a CI job, and its warnings."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from sgxbench.cli.options import _file_option

_MARKUP = re.compile(r"(?i)[\\`*_\[\]<>|&~#!$@]|:(?=//)|(?<=www)\.")
# As escapeData and escapeProperty in packages/core/src/command.ts of github.com/actions/toolkit.
_IN_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_A_PROPERTY = _IN_DATA | str.maketrans({":": "%3A", ",": "%2C"})

summary_option = _file_option(
    "--summary", envvar="GITHUB_STEP_SUMMARY", help="Add a Markdown summary to this file."
)


def _escaped(text: str) -> str:
    """On one line, with nothing that starts markup or a link."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _paragraphs(lines: Sequence[str]) -> list[str]:
    """With the first in bold."""
    texts = [_escaped(line) for line in lines]
    return [*(f"**{text}**" for text in texts[:1]), *texts[1:]]


def heading(text: str, level: int = 2) -> str:
    return f"{'#' * level} {_escaped(text)}"


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {_escaped(line)}" for line in lines)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *rest = (f"| {' | '.join(map(_escaped, row))} |" for row in (header, *rows))
    return "\n".join([first, "|---" * len(header) + "|", *rest])


def _warning(title: str, lines: Iterable[str]) -> str:
    """A command for GitHub's runner, which reads it from standard output."""
    title, text = title.translate(_IN_A_PROPERTY), "\n".join(lines).translate(_IN_DATA)
    return f"::warning title={title}::{text}"


def append(path: Path | None, blocks: Iterable[str] = ()) -> None:
    """With no blocks, it shows that the file can be written."""
    if path is not None:
        with path.open("a", encoding="utf-8", errors="backslashreplace") as out:
            out.writelines(f"{block}\n\n" for block in blocks if block)
