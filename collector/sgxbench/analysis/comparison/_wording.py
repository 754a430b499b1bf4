"""A comparison in words and sentences, for the table, the Markdown and the dashboard alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from sgxbench.analysis.changes._wording import _signed, fact_names, what_changed
from sgxbench.analysis.changes.environments import _COMMIT, _program_named
from sgxbench.analysis.comparison._forecast import MOST_RUNS
from sgxbench.analysis.comparison.results import Comparison, Outcome, Row, Side
from sgxbench.analysis.vocabulary import _declared_notes, setting_label
from sgxbench.microcode.revisions import parse_revision
from sgxbench.quantities import counted, percent
from sgxbench.records import Series

_NAMED = 3
_KINDS = {"new-cpu": "change of CPU", "indirect": "closest approach"}
_CONFOUNDED = "Confounded: more than microcode differs, and may cause a change or hide one."
_APART = "They never met directly, so whatever happened between the sides is in the ratios too."
_ROLLING = (
    "As on many nights, {}. That is not counted as a confounder, but it could cause a change or "
    "hide one: a sweep would settle it."
)
_STOPPED = "Failing or stopped under B: {}."
_ODD = (
    "A is the odd one in {}: it is far from the host's usual level, and an odd night is no "
    "baseline."
)
_POOLED = (
    "The {} meetings are pooled. Where they differ by more than their noise, the ratio is that of "
    "the worst."
)
_DRIFTING = "The host drifts: the ratios of {} series are net of that."
_OS_LOADED = (
    "The OS loaded {}: the same revision from a BIOS may act otherwise, and SGX's TCB follows the "
    "BIOS's."
)
_LIMITS = {
    "history": "One run against one: for {} series the noise between runs comes from the host's "
    "other runs. A bad night of B cannot be told from a change.",
    "repetitions": "One run against one: for {} series the interval rests on repetitions alone. "
    "It leaves out the noise between runs, so it is too narrow, and rules nothing.",
    "none": "{} series have too few values for an interval.",
    "outlying": "An outlying run was left out of {} series.",
    "stepped": "{} series step inside a side: the runs past the step were left out.",
    "overhead": "Overhead is an enclave's cost against plain: above 1 it grew, in any unit.",
    "simulated": "sim is simulated: it is no evidence about SGX, and gets no verdict.",
}


def series_name(series: Series) -> str:
    case = series.case
    words = (case.benchmark, series.metric, str(case.params), f"({setting_label(case.setting)})")
    return " ".join(filter(None, words))


def named(series: Sequence[Series]) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(series) - _NAMED} more" if len(series) > _NAMED else ""
    return ", ".join(map(series_name, series[:_NAMED])) + more


def size_text(row: Row) -> str:
    """Such as `−20.1%`, or `+20 dB` where there is no ratio."""
    ratio = row.ratio
    if ratio.value is None:
        return _signed(ratio.b - ratio.a, row.series.unit)
    return percent(ratio.value - 1)


def interval_text(outcome: Outcome, row: Row) -> str:
    """The 95% interval of `size_text`, if there is one."""
    if row.ratio.interval:
        return " to ".join(percent(end - 1) for end in row.ratio.interval)
    ends = outcome.difference_intervals.get(row.series, ())
    return " to ".join(_signed(end, row.series.unit) for end in ends)


def meeting_name(comparison: Comparison) -> str:
    """Such as `rollback of 2025-01-23`."""
    assert comparison.meeting
    kind, time = comparison.meeting.kind, comparison.meeting.run.time
    return _KINDS.get(kind, kind) + (f" of {time.date()}" if time else "")


def worst_text(outcome: Outcome, with_interval: bool = True) -> str | None:
    """The series that speaks most against B, and what happened to it."""
    row = next((row for row in outcome.rows if row.verdict or not outcome.verdict), None)
    if outcome.stopped and outcome.verdict != "unsafe":
        return f"{series_name(outcome.stopped[0])} fails or has stopped"
    if row is None:
        return None
    interval = interval_text(outcome, row) if with_interval else ""
    text = f"{series_name(row.series)} {size_text(row)}"
    return f"{text} (95% interval {interval})" if interval else text


def headline_text(comparison: Comparison) -> str | None:
    """The verdict on the headline series, or on all if the headline's is that of the whole."""
    whole = comparison.outcome
    if whole.verdict is None:
        return None
    if whole.headline is whole:
        lacking = "No headline series was measured here, so all series stand for the headline."
        return lacking if comparison.by_headline else None
    name, other = ("All", whole) if comparison.by_headline else ("The headline", whole.headline)
    count = sum(row.verdict is not None for row in other.rows) + other.lost
    return f"{name} ({count} series): {other.verdict}."


def title(comparison: Comparison) -> str:
    a, b = comparison.a, comparison.b
    on_a, on_b = (f"on {side.host} ({side.source})" for side in (a, b))
    return f"{a.label} {'' if on_a == on_b else on_a + ' '}→ {b.label} {on_b}"


def ruling(comparison: Comparison) -> str | None:
    """The verdict with its grounds, or None if there was no tolerance."""
    outcome, whole = comparison.ruled, comparison.outcome
    if outcome.verdict is None:
        return None
    tally, undecided = Counter(row.verdict for row in outcome.rows), outcome.verdict == "undecided"
    terms = ", on the headline" * (outcome is not whole)
    terms += ", but confounded" * (comparison.cause == "confounded")
    others = sum(row.verdict == "unsafe" for row in whole.rows) - tally["unsafe"]
    unruled = outcome.only_b if outcome.verdict == "safe" else ()
    lost, doubted = (outcome.lost, outcome.doubted) if undecided else (0, 0)
    counts = tally["safe"] or tally["undecided"] or lost or outcome.stopped
    sentences = (
        f"{outcome.verdict} at a tolerance of {comparison.tolerance_percent:g}%{terms}:",
        f"{tally['unsafe']} series unsafe, {tally['undecided']} undecided, {tally['safe']} safe.",
        others and f"Beyond the headline, {others} series unsafe.",
        outcome.disputed and _dispute(comparison),
        whole.stopped and _STOPPED.format(named(whole.stopped)),
        outcome.odd and _ODD.format(named(whole.odd)),
        unruled and f"That says nothing of what ran only under B: {named(unruled)}.",
        lost and f"B lacks {lost} of A's series, and cannot be safe without them.",
        doubted and f"In {doubted} series, a left-out run or a possible drift points to more harm.",
        undecided and not counts and "No shared series counts.",
        _advice(comparison),
        _rolling(comparison),
    )
    return " ".join(str(each) for each in sentences if each)


def _rolling(comparison: Comparison) -> str:
    """What is left open where more than microcode differs, and yet nothing is confounded."""
    facts = sorted({*comparison.rolling, *comparison.a.rolling, *comparison.b.rolling})
    swept = any(at.is_sweep and at.verdict == comparison.verdict for at in comparison.meetings)
    if not facts or swept or comparison.cause != "microcode":
        return ""
    return _ROLLING.format(what_changed(facts, comparison.changed.get(_COMMIT)))


def _advice(comparison: Comparison) -> str:
    """The further runs that an undecided comparison needs, if runs are what it lacks."""
    outcome, more = comparison.ruled, comparison.ruled.more_runs
    if comparison.is_across_cpus:
        return "The CPU changed too, so no series can be safe." * (outcome.verdict == "undecided")
    if outcome.verdict != "undecided" or outcome.disputed or outcome.odd:
        return ""
    lacking = not more and (outcome.lost or outcome.stopped)
    if lacking or not any(row.verdict == "undecided" for row in outcome.rows):
        return ""
    limited = [c for c in comparison.places if not c.is_sweep]
    sides = [side for each in limited for side in (each.a, each.b)]
    usable, spare = max((side.usable for side in sides), default=0), ""
    if any(side.usable > len(side.runs) for side in sides):
        spare = f"`compare --runs {usable}` uses the further runs that the store has."
    if not more:
        hopeless = f"Even {MOST_RUNS} more runs of each side may not settle it."
        return f"{'' if outcome.doubted else hopeless} {spare}".strip()
    text = f"About {counted(more, 'more run')} of each side may settle it"
    if spare and all(side.usable >= len(side.runs) + more for side in sides):
        return f"{text}: {spare}"
    needed = max((len(side.runs) for side in sides), default=0) + more
    if not spare and any(side.available > 1 for side in sides) and needed > limited[0].most_runs:
        text += f", with `compare --runs {needed}`"
    return f"{text}. {spare}".rstrip()


def _dispute(comparison: Comparison) -> str:
    """With the sizes of the first series that is disputed."""
    disputed = comparison.ruled.disputed
    sizes = ", ".join(
        f"{size_text(row)} at the {meeting_name(each)}"
        for each in comparison.meetings
        for row in each.outcome.rows
        if row.series == disputed[0]
    )
    return f"The meetings disagree on {named(disputed)}: {sizes}."


def os_loaded(comparison: Comparison) -> str | None:
    """The limit of a verdict on microcode that did not come from the BIOS."""
    sides = {"A": comparison.a, "B": comparison.b}
    floors = {name: over for name, side in sides.items() if (over := _loaded_over(side))}
    if len(floors) == 2 and floors["A"] == floors["B"]:
        return _OS_LOADED.format(f"the microcode over the BIOS's revision {floors['A']}")
    parts = [f"{name}'s microcode over the BIOS's revision {x}" for name, x in floors.items()]
    # A sweep has no other way to change the microcode, whatever its host recorded.
    if not parts and comparison.b.source == "measured":
        swept = any(each.is_sweep for each in comparison.places)
        parts = ["the sweep's microcode over the BIOS's revision, which is not recorded"] * swept
    return _OS_LOADED.format(", and ".join(parts)) if parts else None


def _loaded_over(side: Side) -> str:
    """The BIOS's revisions in those of the side's runs that ran a later one."""
    pairs = (
        [parse_revision(run.environment.get(fact, "")) for fact in ("bios_microcode", "microcode")]
        for run in side.runs
    )
    floors = {bios for bios, running in pairs if bios and running and bios < running}
    return " or ".join(map(hex, sorted(floors)))


def notes(comparison: Comparison) -> list[str]:
    """Which runs were used, what else differed, and what limits the evidence."""
    sides, outcome = {"A": comparison.a, "B": comparison.b}, comparison.outcome
    facts = {fact for side in sides.values() for run in side.runs for fact in run.environment}
    rows, release, changed = outcome.rows, comparison.b.release, comparison.changed
    cpus = " → ".join(dict.fromkeys(side.cpu for side in sides.values() if side.cpu))
    advisories = ", ".join(release.advisories if release else ()) or "no advisory"
    skipped = ", ".join(each.name for each in comparison.skipped)
    varied = ((name, text) for name, side in sides.items() for text in _varied(side))
    odd = () if outcome.verdict and comparison.ruled.odd else outcome.odd
    lines = (
        *(f"{name}: {_used(side)}" for name, side in sides.items()),
        cpus and f"CPU: {cpus}",
        release and f"B's microcode was released on {release.date}: {advisories}",
        skipped and f"Skipped between them: {skipped}. A change may be that of any of these.",
        *(f"Differs: {_differs(fact, *values)}" for fact, values in changed.items()),
        not changed and "No recorded fact differs between the sides.",
        *(f"Varies within {name}: {text}" for name, text in varied),
        not outcome.verdict and _rolling(comparison),
        comparison.cause == "confounded" and _CONFOUNDED,
        any(at.meeting and at.meeting.kind == "indirect" for at in comparison.places) and _APART,
        len(comparison.meetings) > 1 and _POOLED.format(len(comparison.meetings)),
        outcome.drifting and _DRIFTING.format(len(outcome.drifting)),
        odd and _ODD.format(named(odd)),
        outcome.stopped and not outcome.verdict and _STOPPED.format(named(outcome.stopped)),
        *_declared_notes((row.series.case for row in rows), facts),
    )
    counts: Counter[str] = Counter(row.ratio.basis for row in rows)
    counts["outlying"] = sum(row.outliers > 0 for row in rows)
    counts["stepped"] = outcome.stepped
    counts["overhead"] = sum(bool(row.overhead) for row in rows)
    counts["simulated"] = sum(row.series.case.runs_in.simulated for row in rows)
    limits = (text.format(counts[name]) for name, text in _LIMITS.items() if counts[name])
    return [str(line) for line in (*lines, *limits) if line]


def _differs(fact: str, old: str, new: str) -> str:
    return f"{fact_names([fact])}{', by its digest' * bool(_program_named(fact))} {old} → {new}"


def _varied(side: Side) -> Iterator[str]:
    for fact, seen in side.varied.items():
        if fact not in side.rolling:
            yield f"{fact} {', '.join(seen)}"
    if side.rolling:
        yield f"{fact_names(side.rolling)}. What that does counts as noise."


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
