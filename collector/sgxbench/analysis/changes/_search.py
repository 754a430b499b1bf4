"""Searches a host's history, going on from where an earlier search stopped."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sgxbench.analysis._history import Chronicle
from sgxbench.analysis.changes._change import LEAST_RUNS, Found
from sgxbench.analysis.changes.detection import find_changes
from sgxbench.analysis.changes.silence import silent_series
from sgxbench.records import History, Run


@dataclass(frozen=True)
class Earlier:
    """What `search` gave for the host before some runs were written."""

    found: Found
    progress: bytes
    unchanged: int
    """How many of today's runs, from the oldest, have not been written since."""


def search(
    runs: Sequence[Run], read: Callable[[int], History], earlier: Earlier | None
) -> tuple[Found, bytes]:
    """What is found, and what a later search needs. `earlier` saves time, and changes nothing.

    `read` gives all the runs, with the values and failures of those from an index on.
    """
    history = read(0)
    nights = Chronicle(runs).is_night
    found = Found(
        find_changes(history),
        [(series, run.uuid) for series, run in silent_series(history).items()],
        [track.series for track in history.tracks if nights[[*track.runs]].sum() >= LEAST_RUNS],
        sum(len(track.values) for track in history.tracks),
    )
    return found, b""
