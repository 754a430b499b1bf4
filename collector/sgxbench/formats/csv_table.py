"""The CSV table: one sample a row."""

from __future__ import annotations

import csv
from collections.abc import Iterable
from functools import lru_cache
from typing import TextIO

from sgxbench.formats.fields import is_blank
from sgxbench.records import RunResults, Series

_RUN = ("host", "time", "microcode", "kernel")
_CASE = ("experiment", "benchmark", "params", "setting", "simulated")
_SAMPLE = ("metric", "unit", "better", "repetition", "value")
COLUMNS = (*_RUN, "source", *_CASE, *_SAMPLE, "tag", "run", "commit")


def write_csv(runs: Iterable[RunResults], out: TextIO) -> None:
    """Writes the samples alone: gaps, evidence and most of the environment have no column."""
    writer = csv.writer(out)
    writer.writerow(COLUMNS)
    seen = set()
    for results in runs:
        run = results.run
        # Only a run that its host and time do not single out needs its UUID.
        key = (run.host, run.time, run.source)
        uuid = run.uuid if key in seen or not run.time else ""
        seen.add(key)
        facts = {name: fact for name, fact in run.environment.items() if not is_blank(fact)}
        time = run.time.isoformat() if run.time else ""
        texts = (run.host, time, facts.get("microcode", ""), facts.get("kernel", ""))
        first = [*map(as_text, texts)]
        last = [*map(as_text, (run.tag or "", uuid, facts.get("commit", "")))]
        for samples in sorted(results.samples, key=lambda each: _cells(each.series)[0]):
            cells = (*first, *_cells(samples.series)[1])
            writer.writerows((*cells, *sample, *last) for sample in samples.values.items())


@lru_cache(maxsize=65536)
def _cells(series: Series) -> tuple[tuple[str, ...], list[str]]:
    """What it is sorted by, which is the same in every store, and its part of a row."""
    case = series.case
    names = (case.experiment, case.benchmark, str(case.params), case.setting)
    simulated = "yes" if case.runs_in.simulated else "no"
    texts = (series.source, *names, simulated, series.metric, series.unit, series.better)
    return (*names, series.metric), [*map(as_text, texts)]


def from_text(cell: str) -> str:
    """Undoes `as_text`."""
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell


def as_text(text: str) -> str:
    # A spreadsheet would run these as formulas. Text that starts with an apostrophe gets one too,
    # so that a reader can always take the first one off.
    risky = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r", "'"))
    return f"'{text}" if risky else text
