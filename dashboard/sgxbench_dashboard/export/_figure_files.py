"""`sgxbench figures`: each chart as files.

Every command loads this module, so Matplotlib and the analysis are imported only when it runs.
"""

from __future__ import annotations

import csv
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sgxbench._settings import setting_named
from sgxbench.cli.options import db_option
from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError
from sgxbench.formats.csv_table import as_text
from sgxbench.records import Run
from sgxbench.store import Store
from sgxbench_dashboard.export._own_files import out_option, replacing

if TYPE_CHECKING:
    from sgxbench.analysis.chart_parts import Chart

_COLUMNS = (
    "host", "source", "simulated", "credit", "benchmark", "params", "setting", "panel", "trace",
    "x", "quantity", "run", "value", "low", "high", "n",
)  # fmt: skip


@click.command()
@out_option
@click.option("--host", metavar="H", help="Draw this host's runs.  [default: the newest run's]")
@db_option
def figures(out: Path, host: str | None, db: Path) -> None:
    """Write each figure as PDF and SVG, with its table as CSV."""
    from sgxbench.services._paper import charts_to_print
    from sgxbench_dashboard.plotting._print_plots import save

    with Store.open(db) as store:
        charts = charts_to_print(store, load_catalogue(), host)
    if not charts:
        raise UsageError(
            f"{str(db)!r} has no run to draw, or none with a figure's samples: "
            "use `sgxbench run` or `sgxbench import`"
        )
    with replacing(out, "figures") as staging:
        for name, (chart, run) in charts.items():
            (staging / name).parent.mkdir(exist_ok=True)
            save(chart, run, pdf=staging / f"{name}.pdf", svg=staging / f"{name}.svg")
            write_table(chart, run, staging / f"{name}.csv")
    for name in charts:
        click.echo(out / f"{name}.pdf")


def write_table(chart: Chart, run: Run, path: Path) -> None:
    """One row for each mark, with its value and 95% interval in the unit of the y axis."""
    marks = ((panel, t, p) for panel in chart.panels for t in panel.traces for p in t.points)
    credit, uuid = run.details.get("credit", ""), run.uuid if run.time else ""
    # Without the byte-order mark, Excel misreads a unit such as µs.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_COLUMNS)
        for panel, trace, point in marks:
            case = point.case
            against = setting_named(chart.relative_to or case.setting)
            simulated = "yes" if case.runs_in.simulated or against.simulated else "no"
            x = point.x.label if chart.x_scale == "category" else point.x.value
            origin = (run.host, chart.source, simulated, credit)
            subject = (case.benchmark, str(case.params), case.setting)
            texts = (*origin, *subject, panel.title, trace.full_name, x, chart.y_title, uuid)
            writer.writerow((*map(as_text, texts), *astuple(point.estimate)))
