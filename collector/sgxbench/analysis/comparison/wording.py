"""A comparison in sentences, for the table, the Markdown and the dashboard alike."""

from __future__ import annotations

from collections import Counter

from sgxbench.analysis.comparison._advice import advice
from sgxbench.analysis.comparison._phrases import meeting_name, named, size_text
from sgxbench.analysis.comparison.results import Basis, Comparison, Side
from sgxbench.quantities import counted

_BASES: dict[Basis, str] = {
    "history": "One run against one: for {} series the noise between runs comes from the host's "
    "other runs. A bad night of B cannot be told from a change.",
    "repetitions": "One run against one: for {} series the interval rests on repetitions alone. "
    "It leaves out the noise between runs, so it is too narrow, and rules nothing.",
    "none": "{} series have too few values for an interval.",
}


def title(comparison: Comparison) -> str:
    a, b = comparison.a, comparison.b
    on_a, on_b = (f"on {side.host} ({side.source})" for side in (a, b))
    return f"{a.label} {'' if on_a == on_b else on_a + ' '}→ {b.label} {on_b}"


def ruling(comparison: Comparison) -> str | None:
    """The verdict with its grounds, or None if there was no tolerance."""
    grounds = _grounds(comparison)
    return grounds and f"{grounds} {advice(comparison)}".rstrip()


def _grounds(comparison: Comparison) -> str | None:
    outcome, whole = comparison.ruled, comparison.outcome
    if outcome.verdict is None:
        return None
    tally = Counter(row.verdict for row in outcome.rows)
    text = f"{outcome.verdict} at a tolerance of {comparison.tolerance_percent:g}%"
    if outcome is not whole:
        text += ", on the headline"
    if comparison.cause == "confounded":
        text += ", but confounded"
    text += f": {tally['unsafe']} series unsafe, {tally['undecided']} undecided, "
    text += f"{tally['safe']} safe."
    if others := sum(row.verdict == "unsafe" for row in whole.rows) - tally["unsafe"]:
        text += f" Beyond the headline, {others} series unsafe."
    if outcome.disputed:
        text += f" The meetings disagree on {named(outcome.disputed)}: {_dispute(comparison)}."
    if outcome.stopped:
        text += f" Failing or stopped under B: {named(outcome.stopped)}."
    if outcome.odd:
        text += f" {_odd(comparison)}"
    if outcome.verdict == "safe" and outcome.only_b:
        text += f" That says nothing of what ran only under B: {named(outcome.only_b)}."
    if outcome.verdict != "undecided":
        return text
    if outcome.lost:
        text += f" B lacks {outcome.lost} of A's series, and cannot be safe without them."
    if outcome.doubted:
        text += f" In {outcome.doubted} series, a run that was left out shows more harm than that."
    counts = tally["safe"] or tally["undecided"] or outcome.lost or outcome.stopped
    return text if counts else f"{text} No shared series counts."


def _dispute(comparison: Comparison) -> str:
    """Of the first series that is disputed."""
    series = comparison.ruled.disputed[0]
    return ", ".join(
        f"{size_text(row)} at the {meeting_name(each)}"
        for each in comparison.meetings
        for row in each.outcome.rows
        if row.series == series
    )


def _odd(comparison: Comparison) -> str:
    return (
        f"A is the odd one in {named(comparison.outcome.odd)}: it is far from the host's usual "
        "level, and an odd night is no baseline."
    )


def notes(comparison: Comparison) -> list[str]:
    """Which runs were used, what else differed, and what limits the evidence."""
    sides, outcome = {"A": comparison.a, "B": comparison.b}, comparison.outcome
    rows, lines = outcome.rows, [f"{name}: {_used(side)}" for name, side in sides.items()]
    if cpus := dict.fromkeys(side.cpu for side in sides.values() if side.cpu):
        lines.append(f"CPU: {' → '.join(cpus)}")
    if release := comparison.b.release:
        advisories = ", ".join(release.advisories) or "no advisory"
        lines.append(f"B's microcode was released on {release.date}: {advisories}")
    if skipped := ", ".join(each.name for each in comparison.skipped):
        lines.append(f"Skipped between them: {skipped}. A change may be that of any of these.")
    lines += [f"Differs: {fact} {old} → {new}" for fact, (old, new) in comparison.changed.items()]
    if not comparison.changed:
        lines.append("No recorded fact differs between the sides.")
    for name, side in sides.items():
        lines += [f"Varies within {name}: {f} {', '.join(seen)}" for f, seen in side.varied.items()]
    if comparison.cause == "confounded":
        lines.append("Confounded: more than microcode differs, and may cause a change or hide one.")
    if len(comparison.meetings) > 1:
        lines.append(
            f"The {len(comparison.meetings)} meetings are pooled. Where they differ by more than "
            "their noise, the ratio is that of the worst."
        )
    if outcome.drifting:
        lines.append(
            f"The host drifts: the ratios of {len(outcome.drifting)} series are net of that."
        )
    if outcome.odd and not (outcome.verdict and comparison.ruled.odd):
        lines.append(_odd(comparison))
    if outcome.stopped and not outcome.verdict:
        lines.append(f"Failing or stopped under B: {named(outcome.stopped)}.")
    bases = Counter(row.ratio.basis for row in rows)
    lines += [text.format(bases[basis]) for basis, text in _BASES.items() if bases[basis]]
    if outlying := sum(row.outliers > 0 for row in rows):
        lines.append(f"An outlying run was left out of {outlying} series.")
    if outcome.stepped:
        lines.append(
            f"{outcome.stepped} series step inside a side: the runs past the step were left out."
        )
    if any(row.overhead for row in rows):
        lines.append("Overhead is an enclave's cost against plain: above 1 it grew, in any unit.")
    if any(row.series.case.runs_in.simulated for row in rows):
        lines.append("sim is simulated: it is no evidence about SGX, and gets no verdict.")
    return lines


def _used(side: Side) -> str:
    times = [run.time.isoformat(timespec="seconds") for run in side.runs if run.time]
    text = counted(len(side.runs), "run")
    if side.available > len(side.runs):
        text += f" of {side.available}"
    if tags := Counter(run.tag for run in side.runs if run.tag):
        text += f" ({', '.join(f'{count} {tag}' for tag, count in tags.items())})"
    if unfinished := {run.status for run in side.runs} & {"running", "interrupted"}:
        text += f" ({', '.join(unfinished)})"
    return f"{text}, {' to '.join(dict.fromkeys(times[:1] + times[-1:])) or 'undated'}"
