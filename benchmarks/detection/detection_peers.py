"""Runs a peer, in the peers' own environment: lists of values in, their changes out, as JSON."""

from __future__ import annotations

import json
import sys
from itertools import pairwise

import numpy as np
import ruptures
from otava.analysis import compute_change_points
from otava.series import AnalysisOptions


def otava_cuts(values: list[float], threshold: float | None) -> list[int]:
    options = AnalysisOptions()
    points, _ = compute_change_points(
        values,
        window_len=options.window_len,
        max_pvalue=threshold or options.max_pvalue,
        min_magnitude=options.min_magnitude,
    )
    return [int(point.index) for point in points]


def ruptures_cuts(values: list[float], threshold: float | None) -> list[int]:
    """The penalty has no default, so it is scaled to the series' own noise."""
    logs = np.log(values)
    noise = float(np.median(np.abs(np.diff(logs)))) / 0.954
    if threshold is None:
        search, penalty = ruptures.Pelt(), 2 * noise**2
    else:
        # Absolute errors resist slow runs. The model's steps lie on a grid of 3, which is quick
        # and can only help. On long histories, the default grid is within 2 runs of any step.
        jump = 3 if len(values) <= 200 else 5
        search, penalty = ruptures.Pelt(model="l1", min_size=3, jump=jump), threshold * noise
    return [int(cut) for cut in search.fit(logs).predict(pen=penalty * np.log(len(logs)))[:-1]]


def reports(values: list[float], cuts: list[int]) -> list[tuple[int, bool]]:
    levels = [np.median(values[start:end]) for start, end in pairwise([0, *cuts, len(values)])]
    return [(cut, bool(new > old)) for cut, (old, new) in zip(cuts, pairwise(levels), strict=True)]


if __name__ == "__main__":
    name, threshold, series = json.load(sys.stdin)
    find = {"Otava": otava_cuts, "ruptures": ruptures_cuts}[name]
    json.dump([reports(each, sorted(find(each, threshold))) for each in series], sys.stdout)
