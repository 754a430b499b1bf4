"""Cuts real runs of unchanged code into made-up releases, and counts those that are blamed.

DB is a store whose nights all measured the same code in the same environment. It is only read.
Any change at a release blames it, however small. The status is 1 if any release is blamed.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import click
import numpy as np
from detection_scores import print_header, print_row

from sgxbench._released.changes import find_changes
from sgxbench.analysis._history import Chronicle
from sgxbench.analysis.changes.findings import Finding, findings_of
from sgxbench.definitions.config import Config
from sgxbench.errors import UsageError, WorkError
from sgxbench.microcode.releases import Releases
from sgxbench.records import History
from sgxbench.services._tracking import origins
from sgxbench.store import Store

_LEAST_NIGHTS, _SHORTEST_STAY = 12, 3

Cutting = Sequence[int]
"""The number of each night's made-up revision."""


@click.command(help=__doc__)
@click.argument("db", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option("--cuttings", type=click.IntRange(min=1), default=20, show_default=True)
def main(db: Path, seed: int, cuttings: int) -> None:
    try:
        with Store.open(db) as store:
            histories = [store.history(*origin) for origin in origins(store)]
    except (UsageError, WorkError) as error:
        raise click.UsageError(str(error)) from None
    long = [each for each in histories if len(Chronicle(each.runs).nights) >= _LEAST_NIGHTS]
    if not long:
        raise click.UsageError(f"no host in {str(db)!r} has {_LEAST_NIGHTS} nights")
    blamed = sum(_score(history, np.random.default_rng(seed), cuttings) for history in long)
    print(f"\nNo release may be blamed: {'MISSED' if blamed else 'met'}")
    sys.exit(1 if blamed else 0)


def _score(history: History, rng: np.random.Generator, cuttings: int) -> int:
    chronicle, first = Chronicle(history.runs), history.runs[0]
    nights = len(chronicle.nights)
    print(f"\n{first.host} ({first.source}): {nights} nights of {len(history.tracks)} series")
    if varied := sorted({fact for period in chronicle.periods for fact in period.changed}):
        print(f"These facts changed, and are left out: {', '.join(varied)}")
    print()
    print_header(
        "Cut into", "Cuttings", "Releases", "Blamed", "Series blamed", "Other findings a cutting"
    )
    kinds: dict[str, Sequence[Cutting]] = {
        "No release": [[0] * nights],
        "One release": [_cut(nights, [night]) for night in _places(nights)],
        "Three releases": [_cut(nights, each) for each in _draws(rng, nights, 3, cuttings)],
        "A release and its rollback": [
            [number % 2 for number in _cut(nights, each)]
            for each in _draws(rng, nights, 2, cuttings)
        ],
    }
    return sum(_report(title, history, own) for title, own in kinds.items())


def _report(title: str, history: History, cuttings: Sequence[Cutting]) -> int:
    found = [_findings(history, cutting) for cutting in cuttings]
    releases = sum(np.count_nonzero(np.diff(cutting)) for cutting in cuttings)
    blames = [[e for e in f.entries if e.change.revisions] for own in found for f in own]
    others = [sum(not any(e.change.revisions for e in f.entries) for f in own) for own in found]
    blamed = sum(map(bool, blames))
    print_row(title, len(cuttings), releases, blamed, sum(map(len, blames)), f"{fmean(others):.1f}")
    return blamed


def _places(nights: int) -> range:
    return range(_SHORTEST_STAY, nights - _SHORTEST_STAY + 1)


def _draws(rng: np.random.Generator, nights: int, cuts: int, count: int) -> Iterator[list[int]]:
    spare = nights - _SHORTEST_STAY * (cuts + 1)
    for _ in range(count):
        extra = np.sort(rng.integers(0, spare, cuts, endpoint=True))
        yield (extra + _SHORTEST_STAY * np.arange(1, cuts + 1)).tolist()


def _cut(nights: int, firsts: Sequence[int]) -> Cutting:
    return [sum(night >= first for first in firsts) for night in range(nights)]


def _findings(history: History, cutting: Cutting) -> list[Finding]:
    nights = (run.uuid for run in Chronicle(history.runs).nights)
    facts = {uuid: {"microcode": hex(1 + n)} for uuid, n in zip(nights, cutting, strict=True)}
    runs = {run.uuid: replace(run, environment=facts.get(run.uuid, {})) for run in history.runs}
    changes = find_changes(replace(history, runs=tuple(runs.values())))
    return findings_of(changes, runs, [], Config().alerts, Releases(()))


if __name__ == "__main__":
    main()
