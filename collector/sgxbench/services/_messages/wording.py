"""A message, and a finding in its words. The nightly job's warning has the same ones."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from sgxbench.analysis.changes._wording import interval_text, size_text
from sgxbench.analysis.changes.findings import Finding
from sgxbench.analysis.comparison._wording import series_name
from sgxbench.analysis.vocabulary import _declared_notes
from sgxbench.records import Run

Tone = Literal["info", "success", "warning", "failure"]

SMOKE = "These are smoke runs, too small to quote."
_LONGEST_LINE = 400


@dataclass(frozen=True)
class Message:
    title: str
    lines: tuple[str, ...]
    tone: Tone
    path: str = "/"
    """Its page on a dashboard."""
    command: tuple[str, ...] = ()
    """The arguments with which `sgxbench` shows more, in a lab that has no dashboard."""


def host_of(run: Run) -> str:
    """With the source, unless that is `measured`."""
    return run.host if run.source == "measured" else f"{run.host} ({run.source})"


def of_finding(finding: Finding) -> Message:
    """It must be open."""
    changes, run = [entry.change for entry in finding.open], finding.run
    worst = next((each for each in changes if each.kind != "failing"), None)
    lost = next((each for each in changes if each.kind == "failing"), None)
    interval = interval_text(worst) if worst else ""
    interval = f" (95% interval {interval})" if interval else ""
    lines = (
        f"Largest: {series_name(worst.series)} {size_text(worst)}{interval}" if worst else "",
        f"No value: {series_name(lost.series)}: {lost.reason or 'it stopped'}" if lost else "",
        f"Cause: {finding.why}",
        finding.doubt,
        *_declared_notes((each.series.case for each in changes), run.environment),
        SMOKE * (run.profile == "smoke"),
        f"Finding {finding.id}, since {finding.time.date()}",
    )
    title, command = f"{host_of(run)}: {finding.what}", ("regressions", f"--host={run.host}")
    return Message(
        title, tuple(filter(None, lines)), "warning", f"/findings/{finding.id}/", command
    )


def one_line(text: str) -> str:
    """Short and printable. A chat service finds no @mention in it."""
    text = " ".join("".join(each if each.isprintable() else " " for each in text).split())
    text = text if len(text) <= _LONGEST_LINE else f"{text[: _LONGEST_LINE - 1]}…"
    return re.sub(r"@(?=everyone|here)|(?<![^\W_])@(?=\w)", "@\N{WORD JOINER}", text)
