"""`sgxbench figures`: each chart as files, and tables for a paper.

Every command loads this module, so Matplotlib and the analysis are imported only when it runs.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sgxbench._settings import setting_named
from sgxbench._telling import say
from sgxbench.cli.options import config_option, db_option
from sgxbench.definitions.config import load_config
from sgxbench.errors import UsageError
from sgxbench.formats.csv_table import as_text
from sgxbench.records import Run
from sgxbench.store import Store
from sgxbench_dashboard.export._latex import Table, document_part, paragraph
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
@click.option(
    "--bare",
    is_flag=True,
    help="Draw for a paper: the title and notes go to a caption's file.",
)
@click.option("--latex", is_flag=True, help="Also write LaTeX tables of ratios and claims.")
@config_option
@db_option
def figures(
    out: Path,
    host: str | None,
    db: Path,
    bare: bool = False,
    latex: bool = False,
    config: Path | None = None,
) -> None:
    """Write each figure as PDF and SVG, with its table as CSV.

    The authors' imported figures go to the folder `authors`. The same samples and version of
    Matplotlib give the same bytes. It deletes the files that it wrote before and no longer
    writes, so give `--bare` and `--latex` in one command.
    """
    from sgxbench.services._printing import printouts
    from sgxbench.services._suites import Suites
    from sgxbench_dashboard.export._paper_tables import tables_of
    from sgxbench_dashboard.plotting._print_notes import labels_of

    suites = Suites(load_config(config))
    with Store.open(db) as store:
        catalogue = suites.told(store)
        printed = printouts(store, catalogue, host)
    charts: dict[tuple[bool, str], tuple[Chart, Run]] = {}
    tables: dict[str, list[Table]] = {}
    for each in printed:
        for shown in (shown for shown in each.view.figures.values() if shown.fault):
            say(f"warning: {shown.name} is not drawn: {shown.fault}")
        for name, drawn in each.charts().items():
            charts.setdefault((each.authors, name), drawn)
        for name, endings, own in tables_of(each, catalogue) if latex else ():
            tables.setdefault(_stem(each.authors, name, endings), []).extend(own)
    if not charts and not tables:
        raise UsageError(
            f"{str(db)!r} has no run to draw, or none with a figure's samples: "
            "use `sgxbench run` or `sgxbench import`"
        )
    written = []
    with replacing(out, "figures") as staging:
        for (authors, name), (chart, run) in charts.items():
            stem = _stem(authors, name, labels_of([run], chart.simulated) if bare else ())
            written.append(f"{stem}.pdf")
            (staging / stem).parent.mkdir(exist_ok=True)
            _write_figure(chart, run, staging / stem, bare)
        for stem, own in tables.items():
            written.append(f"{stem}.tex")
            (staging / stem).parent.mkdir(exist_ok=True)
            (staging / written[-1]).write_text(document_part(own), encoding="ascii")
    for name in written:
        click.echo(out / name)


def _stem(authors: bool, name: str, endings: Iterable[str]) -> str:
    """A suite's own name may hold anything. No two give one stem, and LaTeX can read each."""
    safe = re.sub(r"[^A-Za-z0-9_-]", lambda found: "+" + found[0].encode().hex("+"), name)
    return "authors/" * authors + ".".join((safe or "+", *endings))


def _write_figure(chart: Chart, run: Run, stem: Path, bare: bool) -> None:
    from sgxbench_dashboard.plotting._print_notes import as_sentences, heading_of, notes_of
    from sgxbench_dashboard.plotting._print_plots import save

    save(chart, run, pdf=Path(f"{stem}.pdf"), svg=Path(f"{stem}.svg"), bare=bare)
    write_table(chart, run, Path(f"{stem}.csv"))
    if bare:
        caption = as_sentences([heading_of(chart), chart.caption, *notes_of(chart, run)])
        Path(f"{stem}.caption.txt").write_text("\n".join([*caption, ""]), encoding="utf-8")
        Path(f"{stem}.caption.tex").write_text(paragraph(caption), encoding="ascii")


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
