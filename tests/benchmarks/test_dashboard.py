"""The lab and the checks behind `make bench-dashboard`. No time is asserted."""

import importlib
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import click
import pytest

from sgxbench.store import Store

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads memory from /proc")


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks/dashboard")
    return importlib.import_module("dashboard_bench")


@pytest.fixture
def trial(bench, tmp_path):
    lab = bench.Lab(1, 40)
    lab.write(tmp_path / "lab.db", [0], range(3))
    return bench.Trial(bench.this_checkout(tmp_path / "ours"), lab, lambda *_: tmp_path / "lab.db")


def test_the_bulk_writer_stores_what_the_store_itself_would(bench, tmp_path):
    lab, paths = bench.Lab(2, 40), (tmp_path / "bulk.db", tmp_path / "slow.db")
    lab.write(paths[0], [1], range(9, 12))
    with Store.open(paths[1], create=True) as store:
        store.add_all(lab.results(1, night) for night in range(9, 12))
    for table in ("runs", "cases", "series", "samples", "summaries", "evidence"):
        with closing(sqlite3.connect(paths[0])) as bulk, closing(sqlite3.connect(paths[1])) as slow:
            rows = bulk.execute(f"SELECT * FROM {table}")
            columns = ", ".join(column[0] for column in rows.description)
            assert set(rows) == set(slow.execute(f"SELECT {columns} FROM {table}")) != set()


def test_a_round_trip_passes_and_a_lost_or_changed_sample_does_not(trial):
    assert all(cost.megabytes > 10 for cost in trial.round_trip(1, 3))
    for damage, fault in (
        ("DELETE FROM samples", "kept"),
        ("UPDATE samples SET value = 1", "changed"),
    ):
        with closing(sqlite3.connect(db := trial.copy("damaged", 1, 3))) as connection, connection:
            connection.execute(f"{damage} WHERE (run_id, series_id, repetition) = (2, 7, 4)")
        with pytest.raises(click.ClickException, match=fault):
            trial.check_whole(db, 1, 3)


def test_a_planted_step_must_be_found_at_its_time_and_size(trial):
    changes = [
        {
            "host": step.host,
            "benchmark": step.benchmark,
            "direction": "regression" if step.speed < 1 else "improvement",
            "time": step.time.isoformat(),
            "change": step.speed - 1,
        }
        for step in trial.lab.planted(0)
    ]
    trial.check_planted(changes, [0])
    for wrong in ({"time": "2001-01-01T00:00:00+00:00"}, {"change": -0.01}, {"host": "other"}):
        with pytest.raises(click.ClickException, match="did not find"):
            trial.check_planted([changes[0] | wrong, *changes[1:]], [0])


def test_a_row_gives_both_figures_their_ratio_and_the_verdict(bench):
    assert str(bench.Row("x", "s", 1.25, 172, 2)).split()[1:] == [
        *("2", "s", "1.25", "s", "172", "s", "138", "met")
    ]
    assert str(bench.Row("503s", "", 1, 0, 0)).split() == ["503s", "0", "1", "0", "MISSED"]
    assert bench.Row("a fault", "", None, None).missed


def test_only_the_pins_that_this_python_lacks_are_due(bench):
    pins = "# A comment\npydantic-core==0.1\nabsent==1.0\nold==1.0 ; python_version < '3'\n"
    assert importlib.import_module("dashboard_sides").missing_pins(pins) == ["absent==1.0"]
