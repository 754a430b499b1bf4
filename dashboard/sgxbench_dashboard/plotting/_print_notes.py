"""What must travel with a printed figure or table, wherever it is pasted."""

from __future__ import annotations

from collections.abc import Collection

from sgxbench.analysis.chart_parts import Chart
from sgxbench.records import Run
from sgxbench_dashboard.pages._wording import moment

_SPELLED = {"simulated": "with simulated values", "smoke": "smoke profile"}


def labels_of(runs: Collection[Run], simulated: bool) -> list[str]:
    """A word for each way in which the numbers are not a measurement that can be quoted."""
    sources = sorted({run.source for run in runs} - {"measured"})
    smoke = any(run.profile == "smoke" for run in runs)
    return [*sources, *["simulated"] * simulated, *["smoke"] * smoke]


def spelled(labels: Collection[str]) -> str:
    return ", ".join(_SPELLED.get(label, label) for label in labels)


def provenance(run: Run, simulated: bool) -> str:
    source = run.source.capitalize() + (", with simulated values" if simulated else "")
    when = f", {moment(run.time)}" if run.time else ""
    sentences = (
        f"{source}: host {run.host}{when}.",
        "" if run.status == "complete" else f"The run's status is {run.status}.",
        "The smoke profile's inputs are too small for its numbers to be quoted."
        * (run.profile == "smoke"),
        run.details.get("credit", ""),
    )
    return " ".join(filter(None, sentences))


def heading_of(chart: Chart) -> str:
    return f"{chart.title} ({chart.paper})" if chart.paper else chart.title


def notes_of(chart: Chart, run: Run) -> list[str]:
    uneven = any(point.particulars for point in chart.points)
    return [
        provenance(run, chart.simulated),
        f"{chart.error_bars}. {chart.conditions}",
        "The cases differ in further parameters, which the table gives." if uneven else "",
        *chart.notes,
        f"Best by {chart.x_title.lower()}. {'. '.join(chart.bests)}." if chart.bests else "",
        chart.note,
    ]


def as_sentences(notes: Collection[str]) -> list[str]:
    """Each ends with a stop, so that they can run on in one paragraph."""
    texts = filter(None, (note.strip() for note in notes))
    return [text if text.endswith((".", "?", "!")) else f"{text}." for text in texts]
