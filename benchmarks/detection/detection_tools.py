"""sgxbench and its peers, each given one value a run."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from detection_model import numbered_series
from detection_scores import Reports

from sgxbench._released.changes import find_changes
from sgxbench.analysis.changes._change import Change
from sgxbench.records import History, Run, Track

THRESHOLDS = {"Otava": (0.01, 0.0001, 0.00001), "ruptures": (1.0, 1.5, 2.0)}


def our_changes(runs: Sequence[Run], series: Sequence[list[float]]) -> list[list[Change]]:
    """Every change, however small, of each series of one host."""
    tracks = [Track(numbered_series(i), range(len(runs)), own) for i, own in enumerate(series)]
    changes: dict[object, list[Change]] = {track.series: [] for track in tracks}
    for change in find_changes(History(tuple(runs), tuple(tracks))):
        changes[change.series].append(change)
    return list(changes.values())


def our_reports(runs: Sequence[Run], series: Sequence[list[float]]) -> list[Reports]:
    """A drift counts as a report at its first run."""
    return [[(int(c.run), c.after > c.before) for c in own] for own in our_changes(runs, series)]


@dataclass(frozen=True)
class Peer:
    python: Path
    name: str
    threshold: float | None
    """None for its defaults."""

    def __str__(self) -> str:
        return f"{self.name}, {'defaults' if self.threshold is None else f'{self.threshold:g}'}"

    def reports(self, series: Sequence[list[float]]) -> list[Reports]:
        done = subprocess.run(
            [self.python, Path(__file__).with_name("detection_peers.py")],
            input=json.dumps([self.name, self.threshold, series]),
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
        return [[(run, rose) for run, rose in own] for own in json.loads(done.stdout)]
