"""Each kind of history in tests/cases, at other lengths, sizes, noise levels and directions.

A search that is tuned to a few false alarms in a hundred cannot be right on every draw.
"""

import itertools
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest

from sgxbench._released.changes import find_changes
from sgxbench.records import Case, History, Params, Run, Series, Track

DRAWS, LEAST_RIGHT = 40, 36
START = datetime(2025, 1, 1, tzinfo=timezone.utc)


class Draw:
    """One random history of one series. Microcode changes at `at`, and may change back."""

    def __init__(self, seed):
        self.random = random = np.random.default_rng(seed)
        self.nights = np.arange(random.integers(50, 160))
        self.at = int(len(self.nights) * random.uniform(0.3, 0.5))
        self.back = self.at + int(random.integers(5, 20))
        self.noise, self.way = random.choice([0, 0.003, 0.01, 0.015]), random.choice([-1, 1])
        self.size = self.way * random.uniform(0.12, 0.35)
        self.rate = random.choice([-1, 1]) * random.uniform(0.002, 0.008)
        self.after, self.between = self.nights >= self.at, np.zeros(len(self.nights), dtype=bool)
        self.between[self.at : self.back] = True

    def changes(self, logs, updated=None, days=None, values=None):
        updated = self.after if updated is None else updated
        noise = self.random.normal(0, self.noise, len(self.nights))
        values = 100 * np.exp(logs + noise) if values is None else values + 10 * noise
        runs = tuple(
            Run(
                str(i), "lab", START + timedelta(int(day)), "synthetic", {"microcode": f"0x{1 + b}"}
            )
            for i, (day, b) in enumerate(
                zip(self.nights if days is None else days, updated, strict=True)
            )
        )
        case = Case("e", "own/join", Params(), "plain")
        series = Series("lab", "synthetic", case, "time", "s", "lower")
        return find_changes(History(runs, (Track(series, range(len(runs)), values.tolist()),)))

    def total(self, nights=None):
        return self.rate * (nights or len(self.nights) - 1)


def kinds(changes):
    return [change.kind for change in changes]


def near(change, log_size, within=0.03):
    return abs(np.log1p(change.change) - log_size) <= within


def drift(d):
    found = d.changes(d.rate * d.nights)
    return kinds(found) == ["drift"] and near(found[0], d.total()) and not found[0].ended


def doubling_along_a_straight_line(d):
    logs = np.log(np.linspace(100, 220, len(d.nights)))[:: d.way]
    found = d.changes(logs)
    return kinds(found) == ["drift"] and near(found[0], logs[-1] - logs[0], 0.04)


def drift_and_step(d):
    found = d.changes(d.rate * d.nights + d.size * d.after)
    return (
        kinds(found) == ["drift", "step"]
        and near(found[0], d.total(), 0.04)
        and (found[0].cause, found[1].cause) == ("unexplained", "microcode")
        and near(found[1], d.size, 0.02)
        and not found[1].ended
    )


def drift_that_starts_and_stops(d):
    first, last = len(d.nights) // 5, 4 * len(d.nights) // 5
    found = d.changes(d.rate * np.clip(d.nights, first, last))
    return (
        kinds(found) == ["drift"]
        and near(found[0], d.total(last - first))
        and abs((found[0].time - START).days - first) <= 10
        and abs((found[0].until - START).days - last) <= 10
    )


def drift_over_a_gap_at_the_release(d):
    days = d.nights + 20 * d.after
    found = d.changes(d.rate * days, days=days)
    return kinds(found) == ["drift"] and near(found[0], d.total(days[-1]))


def step_in_a_long_gap(d):
    found = d.changes(d.size / 2 * d.after, days=d.nights + 300 * d.after)
    return [(c.kind, c.cause) for c in found] == [("step", "microcode")]


def staircase(d):
    later = d.nights >= d.back
    found = d.changes(d.size / 2 * d.after + d.size / 2 * later + d.size / 2 * (d.nights >= 8))
    return kinds(found) == ["step"] * 3


def mended(d):
    found = d.changes(d.size * d.between, updated=d.nights < 0)
    return [c.ended for c in found] == [START + timedelta(d.back), None]


def rolled_back_during_a_drift(d):
    found = d.changes(d.size * d.between + d.rate * d.nights, updated=d.between)
    return [(c.kind, c.ended) for c in found] == [
        ("drift", None), ("step", START + timedelta(d.back)), ("step", None),
    ]  # fmt: skip


def half_recovered(d):
    found = d.changes(d.size / 2 * d.after + d.size / 2 * d.between, updated=d.between)
    return [(c.cause, c.ended) for c in found] == [("microcode", None)] * 2


def mended_in_two_steps(d):
    second = d.back + 5
    found = d.changes(d.size / 2 * d.between + d.size / 2 * (d.after & (d.nights < second)))
    return bool(found) and found[0].ended == START + timedelta(second)


def mended_slowly(d):
    end = len(d.nights) - 8
    found = d.changes(d.size * d.after * np.interp(d.nights, [d.at + 5, end], [1, 0]))
    return kinds(found) == ["step", "drift"] and (found[0].ended or START) > START + timedelta(
        end - 10
    )


def drift_that_is_reset(d):
    end = 3 * len(d.nights) // 4
    found = d.changes(d.rate * d.nights * (d.nights < end))
    return [(c.kind, c.ended) for c in found] == [("drift", START + timedelta(end)), ("step", None)]


def stays_slow_after_a_rollback(d):
    found = d.changes(d.size * d.after, updated=d.between)
    return [(c.kind, c.cause, c.ended) for c in found] == [("step", "microcode", None)]


def crosses_zero(d):
    old, new = -d.way * d.random.uniform(2, 30, 2) * [1, -1]
    found = d.changes(0, values=np.where(d.after, new, old))
    return [(c.change, c.difference) for c in found] == [(None, pytest.approx(new - old, abs=0.2))]


def drifts_through_zero(d):
    found = d.changes(0, values=d.way * np.linspace(-10, 10, len(d.nights)))
    return [(c.kind, c.change, c.difference) for c in found] == [
        ("drift", None, pytest.approx(20 * d.way, abs=0.5))
    ]


KINDS = (
    drift, doubling_along_a_straight_line, drift_and_step, drift_that_starts_and_stops,
    drift_over_a_gap_at_the_release, step_in_a_long_gap, staircase, mended,
    rolled_back_during_a_drift, half_recovered, mended_in_two_steps, mended_slowly,
    drift_that_is_reset, stays_slow_after_a_rollback, crosses_zero, drifts_through_zero,
)  # fmt: skip


@pytest.mark.parametrize("is_right", KINDS)
def test_random_histories_of_a_kind(is_right):
    wrong = [seed for seed in range(DRAWS) if not is_right(Draw(seed))]
    assert len(wrong) <= DRAWS - LEAST_RIGHT, wrong


def awkward_history(random):
    count = int(random.integers(1, 90))
    days = np.cumsum(random.choice([0, 1e-4, 1, 1, 1, 400], count))
    revisions = np.cumsum(random.random(count) < random.choice([0, 0.05, 1])) % 3
    runs = tuple(
        Run(str(i), "lab", START + timedelta(float(day)), "synthetic", {"microcode": hex(revision)})
        for i, (day, revision) in enumerate(zip(days, revisions, strict=True))
    )
    tracks = []
    for name, setting in itertools.product("ab", ("plain", "sgx")):
        walk = np.cumsum(random.standard_t(2, count) * random.choice([0, 0.1, 1]) + random.normal())
        shapes = walk, np.round(walk / 5), np.exp(walk.clip(-99, 99)), 1e3 + walk, 1e-200 * walk
        held = np.flatnonzero(random.random(count) < random.choice([0.5, 1]))
        series = Series("lab", "synthetic", Case("e", name, Params(), setting), "t", "s", "lower")
        tracks.append(Track(series, held.tolist(), shapes[random.integers(5)][held].tolist()))
    return History(runs, tuple(tracks))


@pytest.mark.filterwarnings("error")
def test_awkward_histories_give_sound_changes():
    histories = (awkward_history(np.random.default_rng(seed)) for seed in range(20))
    found = [change for history in histories for change in find_changes(history)]
    assert set(kinds(found)) == {"step", "drift", "failing"}
    for change in found:
        sizes = change.before, change.difference, change.change, *(change.interval or ())
        assert all(np.isfinite(size) for size in sizes if size is not None)
        assert change.time == min(filter(None, (change.time, change.until, change.ended)))
        assert change.kind != "drift" or change.cause == "unexplained"
