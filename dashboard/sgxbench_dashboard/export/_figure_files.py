"""`sgxbench figures`: which charts are written, and their tables.

Every command loads this module, so Matplotlib and the analysis are imported only when it runs.
"""

from __future__ import annotations

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sgxbench._settings import setting_named
from sgxbench.cli.options import db_option
from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError, WorkError, unknown
from sgxbench.formats.csv_table import as_text
from sgxbench.records import Run
from sgxbench.store import Store
from sgxbench_dashboard.export._own_files import replacing
from sgxbench_dashboard.options import out_option

if TYPE_CHECKING:
    from sgxbench.analysis.charts import Chart

_TEXT_COLUMNS = (
    "host",
    "source",
    "simulated",
    "credit",
    "benchmark",
    "params",
    "setting",
    "panel",
    "trace",
    "x",
    "quantity",
    "run",
)


@click.command()
@out_option
@click.option("--host", metavar="H", help="Draw this host's runs.  [default: the newest run's]")
@db_option
def figures(out: Path, host: str | None, db: Path) -> None:
    """Write each figure as PDF and SVG, with its table as CSV."""
    with Store.open(db) as store:
        charts = _charts(store, _chosen(store.runs(), host))
    if not charts:
        raise UsageError(
            f"{str(db)!r} has no run to draw, or none with a figure's samples: "
            "use `sgxbench run` or `sgxbench import`"
        )
    try:
        _write(charts, out)
    except (FileExistsError, NotADirectoryError):
        raise UsageError(f"a file is in the way of {str(out)!r}: choose another --out") from None
    except OSError as error:
        raise WorkError(
            f"cannot write the figures to {str(out)!r} ({error.strerror}): "
            "mend that, or choose another --out"
        ) from None
    for name in charts:
        click.echo(out / f"{name}.pdf")


def _chosen(runs: Sequence[Run], host: str | None) -> list[tuple[str, list[Run]]]:
    """The runs of one host of one's own, and then the authors', each with their folder."""
    from sgxbench.analysis.claims import by_precedence
    from sgxbench.services._readings import is_authors

    hosts = sorted({run.host for run in runs})
    if host is not None and hosts and host not in hosts:
        raise unknown("host", host, hosts)
    keys = dict.fromkeys((r.host, r.source, is_authors(r)) for r in by_precedence(runs))
    own = [key for key in keys if not key[2] and host in (None, key[0])]
    authors = sorted((key for key in keys if key[2]), key=lambda key: key[0] != host)
    return [
        ("authors/" * key[2], [r for r in runs if (r.host, r.source, is_authors(r)) == key])
        for key in own[:1] + authors
    ]


def _charts(store: Store, chosen: Sequence[tuple[str, list[Run]]]) -> dict[str, tuple[Chart, Run]]:
    """By the name of their files."""
    from sgxbench.analysis.charts import chart_of
    from sgxbench.analysis.vocabulary import vocabulary_of
    from sgxbench.services._readings import best_reading, readings

    catalogue = load_catalogue()
    words = vocabulary_of(catalogue)
    charts: dict[str, tuple[Chart, Run]] = {}
    for folder, runs in chosen:
        held = readings(store, runs, catalogue)
        for name, figure in catalogue.figures.items():
            best = best_reading(figure, held, words)
            if best and (chart := chart_of(figure, best.results, words)):
                charts.setdefault(folder + name, (chart, best.run))
    return charts


def _write(charts: Mapping[str, tuple[Chart, Run]], out: Path) -> None:
    from sgxbench_dashboard.plotting._print_plots import save

    with replacing(out, "figures") as staging:
        for name, (chart, run) in charts.items():
            (staging / name).parent.mkdir(exist_ok=True)
            save(chart, run, pdf=staging / f"{name}.pdf", svg=staging / f"{name}.svg")
            write_table(chart, run, staging / f"{name}.csv")


def write_table(chart: Chart, run: Run, path: Path) -> None:
    """One row for each mark, with its value and 95% interval in the unit of the y axis."""
    # Without the byte-order mark, Excel misreads a unit such as µs.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow((*_TEXT_COLUMNS, "value", "low", "high", "n"))
        for panel in chart.panels:
            for trace in panel.traces:
                for point in trace.points:
                    case, estimate = point.case, point.estimate
                    against = setting_named(chart.relative_to or case.setting)
                    texts = (
                        run.host,
                        chart.source,
                        "yes" if case.runs_in.simulated or against.simulated else "no",
                        run.details.get("credit", ""),
                        case.benchmark,
                        str(case.params),
                        case.setting,
                        panel.title,
                        trace.full_name,
                        point.x.label if chart.x_scale == "category" else point.x.value,
                        chart.y_title,
                        run.uuid if run.time else "",
                    )
                    numbers = (estimate.value, estimate.low, estimate.high, estimate.n)
                    writer.writerow((*map(as_text, texts), *numbers))
