"""A comparison in sentences, for the table, the Markdown and the dashboard alike."""

from __future__ import annotations

from collections import Counter

from sgxbench.analysis.comparison.equivalence import MOST_RUNS
from sgxbench.analysis.comparison.results import Basis, Comparison, Side
from sgxbench.analysis.vocabulary import SIMULATION
from sgxbench.quantities import counted

_BASES: dict[Basis, str] = {
    "history": "One run against one: for {} series the noise between runs comes from the host's "
    "other runs. An outlying night cannot be told from a change.",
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
    outcome = comparison.outcome
    if outcome.verdict is None:
        return None
    tally = Counter(row.verdict for row in outcome.rows)
    text = f"{outcome.verdict} at a tolerance of {comparison.tolerance_percent:g}%"
    if comparison.cause == "confounded":
        text += ", but confounded"
    text += f": {tally['unsafe']} series unsafe, {tally['undecided']} undecided, "
    text += f"{tally['safe']} safe."
    if outcome.verdict != "undecided":
        return text
    if outcome.lost:
        text += f" B lacks {outcome.lost} of A's series, and cannot be safe without them."
    if outcome.doubted:
        text += f" In {outcome.doubted} series, a run that was left out shows more harm than that."
    if not tally["undecided"] or (outcome.lost and not outcome.more_runs):
        return text if tally["safe"] or outcome.lost else f"{text} No shared series counts."
    return text + _advice(comparison)


def _advice(comparison: Comparison) -> str:
    more, sides = comparison.outcome.more_runs, (comparison.a, comparison.b)
    if (usable := max(side.usable for side in sides)) > comparison.most_runs:
        spare = f"`compare --runs {usable}` uses the further runs that the store has."
    else:
        spare = ""
    if not more:
        hopeless = f" Even {MOST_RUNS} more runs of each side may not settle it."
        return f"{'' if comparison.outcome.doubted else hopeless} {spare}".rstrip()
    text = f" About {counted(more, 'more run')} of each side may settle it"
    needed = max(len(side.runs) for side in sides) + more
    if spare and all(side.usable >= len(side.runs) + more for side in sides):
        return f"{text}: {spare}"
    if needed > comparison.most_runs:
        text += f", with `compare --runs {needed}`"
    return f"{text}. {spare}".rstrip()


def notes(comparison: Comparison) -> list[str]:
    """Which runs were used, what else differed, and what limits the evidence."""
    sides, rows = {"A": comparison.a, "B": comparison.b}, comparison.outcome.rows
    lines = [f"{name}: {_used(side)}" for name, side in sides.items()]
    if release := comparison.b.release:
        advisories = ", ".join(release.advisories) or "no advisory"
        lines.append(f"B's microcode was released on {release.date}: {advisories}")
    lines += [f"Differs: {fact} {old} → {new}" for fact, (old, new) in comparison.changed.items()]
    if not comparison.changed:
        lines.append("No recorded fact differs between the sides.")
    for name, side in sides.items():
        lines += [f"Varies within {name}: {f} {', '.join(seen)}" for f, seen in side.varied.items()]
    if comparison.cause == "confounded":
        lines.append("Confounded: more than microcode differs, and may cause a change or hide one.")
    bases = Counter(row.ratio.basis for row in rows)
    lines += [text.format(bases[basis]) for basis, text in _BASES.items() if bases[basis]]
    if outlying := sum(row.outliers > 0 for row in rows):
        lines.append(f"An outlying run was left out of {outlying} series.")
    if stepped := comparison.outcome.stepped:
        lines.append(f"{stepped} series step inside a side: the runs past the step were left out.")
    if any(row.overhead for row in rows):
        lines.append("Overhead is an enclave's cost against plain: above 1 it grew, in any unit.")
    if any(row.series.case.setting == SIMULATION for row in rows):
        lines.append("sim is simulated: it is no evidence about SGX, and gets no verdict.")
    return lines


def _used(side: Side) -> str:
    times = [run.time.isoformat(timespec="seconds") for run in side.runs if run.time]
    text = counted(len(side.runs), "run")
    if side.available > len(side.runs):
        text += f" of {side.available}"
    if tags := Counter(run.tag for run in side.runs if run.tag):
        text += f" ({', '.join(f'{count} {tag}' for tag, count in tags.items())})"
    return f"{text}, {' to '.join(dict.fromkeys(times[:1] + times[-1:])) or 'undated'}"
