"""The CSV table: one sample a row."""

from __future__ import annotations

import csv
from collections.abc import Iterable
from typing import TextIO

from sgxbench.records import RunResults

COLUMNS = (
    "host",
    "time",
    "microcode",
    "kernel",
    "source",
    "experiment",
    "benchmark",
    "params",
    "setting",
    "simulated",
    "metric",
    "unit",
    "better",
    "repetition",
    "value",
)


def write_csv(runs: Iterable[RunResults], out: TextIO) -> None:
    """Writes the samples alone: gaps, evidence and most of the environment have no column."""
    writer = csv.writer(out)
    writer.writerow(COLUMNS)
    for results in runs:
        run = results.run
        for samples in results.samples:
            series, case = samples.series, samples.series.case
            texts = (
                run.host,
                run.time.isoformat() if run.time else "",
                run.environment.get("microcode", ""),
                run.environment.get("kernel", ""),
                series.source,
                case.experiment,
                case.benchmark,
                str(case.params),
                case.setting,
                "yes" if case.setting == "sim" else "no",
                series.metric,
                series.unit,
                series.better,
            )
            cells = [as_text(text) for text in texts]
            writer.writerows((*cells, *sample) for sample in samples.values.items())


def as_text(text: str) -> str:
    # A spreadsheet would run these as formulas. Text that starts with an apostrophe gets one too,
    # so that a reader can always take the first one off.
    risky = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r", "'"))
    return f"'{text}" if risky else text
