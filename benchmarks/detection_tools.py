"""sgxbench and its peers, each given one value a run."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from detection_model import numbered_series
from detection_scores import Reports

from sgxbench.analysis.changes.detection import find_changes
from sgxbench.records import History, Run, Track

THRESHOLDS = {"Otava": (0.01, 0.0001, 0.00001), "ruptures": (1.0, 1.5, 2.0)}


def our_reports(runs: Sequence[Run], series: Sequence[list[float]]) -> list[Reports]:
    """Every change, however small, of one host."""
    tracks = [Track(numbered_series(i), range(len(runs)), own) for i, own in enumerate(series)]
    reports: dict[object, Reports] = {track.series: [] for track in tracks}
    for change in find_changes(History(tuple(runs), tuple(tracks))):
        reports[change.series].append((int(change.run), change.after > change.before))
    return list(reports.values())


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
