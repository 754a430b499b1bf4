"""A long history is searched in turns, and a night goes on from what the last search stored."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from uuid import UUID

import numpy as np
import pytest

from sgxbench._released.changes import find_changes
from sgxbench.analysis.changes import _turns
from sgxbench.records import Case, Gap, History, Params, Run, RunResults, Samples, Series, Track
from sgxbench.services._tracking import found_in
from sgxbench.store import Store

KEY = ("lab", "synthetic")
START = datetime(2025, 1, 1, tzinfo=timezone.utc)


def series(number, setting="sgx"):
    return Series(*KEY, Case("e", f"s/{number:03}", Params(), setting), "time", "s", "lower")


def night(day, releases=(), **fields):
    facts = {"microcode": hex(1 + sum(day >= each for each in releases))}
    time = START + timedelta(days=day)
    return Run(str(UUID(int=int(4 * day))), KEY[0], time, KEY[1], facts, **fields)


def noise(count, nights, deviation=0.01):
    return np.random.default_rng(count).normal(0, deviation, (count, nights))


def changes(logs, releases=(), names=None):
    runs = tuple(night(day, releases) for day in range(logs.shape[1]))
    tracks = (
        Track(name, np.flatnonzero(own == own).tolist(), np.exp(own[own == own]).tolist())
        for name, own in zip(names or map(series, range(len(logs))), logs, strict=True)
    )
    return find_changes(History(runs, tuple(tracks)))


def day_of(time):
    return time and (time - START).days


def same(one, other):
    """A failing series' NaN is not equal to itself."""
    one, other = (
        [replace(c, after=0) if c.kind == "failing" else c for c in each] for each in (one, other)
    )
    return one == other


@pytest.fixture
def small_turns(monkeypatch):
    for name, value in {"SHORT": 12, "GROUP": 3, "ROUND": 5}.items():
        monkeypatch.setattr(_turns, name, value)


@pytest.fixture
def searched(monkeypatch):
    """How many series each search takes."""
    counts, analysis = [], _turns._Detector
    monkeypatch.setattr(
        _turns, "_Detector", lambda *given: counts.append(len(given[0])) or analysis(*given)
    )
    return counts


def writes(seed):
    """Steps, a drift, a late series, one that stops and one that fails, written out of order."""
    random, nights = np.random.default_rng(seed), 44
    names = [series(n // 2, ("plain", "sgx")[n % 2]) for n in range(10)]
    logs = random.normal(0, 0.01, (len(names), nights))
    release = int(random.integers(14, 24))
    logs[1:4, release:] += 0.1
    logs[1, release + 12 :] -= 0.1
    logs[4] += 0.004 * np.arange(nights)
    logs[6, random.integers(20, 30) :] = logs[8:, : random.integers(14, 30)] = np.nan
    logs[5, 26:30] = np.nan

    def results(day, repetitions=(0,), rise=0.0, **fields):
        values = zip(names, np.exp(logs[:, int(day)] + rise).tolist(), strict=True)
        samples = (Samples(s, dict.fromkeys(repetitions, v)) for s, v in values if v == v)
        gaps = (Gap(names[5].case, "failed", "a crash"),) * (26 <= day < 30)
        return RunResults(night(day, [release], **fields), tuple(samples), gaps)

    for day in range(nights):
        yield results(day)
        past = int(random.integers(0, day + 1))
        if day % 8 == 1:
            yield results(day + 0.25, rise=0.3, tag="sweep")
        elif day % 8 == 3:
            yield results(day + 0.25, rise=0.3, status="interrupted")
        elif day in (21, 37):
            yield results(past + (0.5 if day == 21 else 0.75))
        elif day in (30, 39):
            yield results(past, (day, day + 1), rise=0.01)


@pytest.mark.parametrize("seed", range(2))
def test_night_by_night_gives_what_a_rebuild_gives(db, small_turns, seed):
    with Store.open(db, create=True) as store:
        for results in writes(seed):
            store.add_all([results])
            found, history = found_in(store, KEY)[1], store.history(*KEY)
            assert same(found.changes, find_changes(history))
            assert found.values == sum(len(track.values) for track in history.tracks)
        store._forget(KEY)
        rebuilt = found_in(store, KEY)[1]
    assert same(found.changes, rebuilt.changes)
    assert replace(found, changes=[]) == replace(rebuilt, changes=[])
    assert {change.kind for change in found.changes} == {"step", "drift", "failing"}
    assert [name for name, _ in found.silent] == [series(3, "plain")]


@pytest.mark.parametrize("damage", ["x'00000000'", "substr(document, 2)", "flipped"])
def test_damaged_progress_means_a_rebuild(db, small_turns, damage):
    *earlier, last = writes(0)
    with Store.open(db, create=True) as store:
        store.add_all(earlier)
        found_in(store, KEY)
    with closing(sqlite3.connect(db)) as connection, connection:
        where = "WHERE part = 'progress'"
        [data] = connection.execute(f"SELECT document FROM analyses {where}").fetchone()
        flipped = data[:-45] + bytes([data[-45] ^ 64]) + data[-44:]
        query = f"UPDATE analyses SET document = {damage.replace('flipped', ':it')} {where}"
        connection.execute(query, {"it": flipped})
    with Store.open(db, create=True) as store:
        store.add_all([last])
        found_in(store, KEY)
        going_on = store._document(KEY, "progress")
        store._forget(KEY)
        found_in(store, KEY)
        assert going_on == store._document(KEY, "progress")


def test_a_quiet_night_reads_one_run_and_searches_one_group(db, monkeypatch, searched):
    values = np.exp(noise(100, 132)).T.tolist()
    nights = [
        RunResults(night(day), tuple(Samples(series(n), {0: v}) for n, v in enumerate(own)))
        for day, own in enumerate(values)
    ]
    with Store.open(db, create=True) as store:
        store.add_all(nights[:129])
        found_in(store, KEY)
        starts, read = [], store._history_from
        monkeypatch.setattr(store, "_history_from", lambda *a: starts.append(a[2]) or read(*a))
        for results in nights[129:]:
            store.add_all([results])
            searched.clear()
            assert not found_in(store, KEY)[1].changes
            assert sum(searched) < 75
    assert starts == list(range(129, 132))


def test_what_takes_many_turns_to_show_is_found_once():
    logs = noise(200, 400)
    logs[:10] += np.linspace(0, 0.03, 400)
    logs[70:80, 150:] += 0.008
    logs[130, 50:397] += 0.1
    logs[190, 300:] = np.nan
    found = [
        (int(c.series.case.benchmark[2:]), c.kind, c.cause, day_of(c.time), day_of(c.ended))
        for c in changes(logs, [50, 150, 397])
    ]
    assert sorted(found) == [
        *((n, "drift", "unexplained", 0, None) for n in range(10)),
        *((n, "step", "microcode", 150, None) for n in range(70, 80)),
        (130, "step", "microcode", 50, 397),
        (130, "step", "microcode", 397, None),
        (190, "failing", "unexplained", 300, None),
    ]


def test_a_step_does_not_wait_for_its_turn_even_if_only_the_control_shows_it():
    nights = 158
    logs = noise(100, nights, 0.003) + np.repeat(noise(50, nights, 0.02), 2, axis=0)
    logs[[1, 99], -4:] += 0.02
    names = [series(n // 2, ("plain", "sgx")[n % 2]) for n in range(100)]
    found = [(c.series, day_of(c.time)) for c in changes(logs, [nights - 4], names)]
    assert found == [(names[1], nights - 4), (names[99], nights - 4)]


def test_small_steps_in_different_groups_are_one_event():
    logs = noise(321, 140)
    logs[::33, 70:] += 0.016
    assert [day_of(change.time) for change in changes(logs)] == [70] * 10


def test_a_few_noisy_series_do_not_make_a_host_restless():
    logs = noise(130, 142)
    logs[:10] *= 7
    logs[:10, 140:] += 0.5
    large = [(c.series, c.cause) for c in changes(logs, [140]) if c.change > 0.3]
    assert large == [(series(n), "microcode") for n in range(10)]


@pytest.mark.parametrize("release", [60, 137])
def test_spells_in_other_groups_show_that_a_host_is_restless(release):
    logs = noise(130, 140)
    logs[100, release : release + 3] += 0.06
    releases = [release, release + 3]
    assert {c.series for c in changes(logs, releases) if c.revisions} == {series(100)}
    logs[:30, 20:22] += 0.06
    assert not [c for c in changes(logs, releases) if c.revisions]
