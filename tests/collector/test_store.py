import os
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import pytest

from sgxbench.errors import UsageError, WorkError
from sgxbench.records import Case, Evidence, Gap, Params, Run, RunResults, Samples, Series
from sgxbench.store import Store

CASE = Case("e", "join/rho", Params({"threads": 2, "skew": 0.5, "nodes": "0"}), "plain")
SERIES = Series("it's", "measured", CASE, "throughput", "rows/s", "higher")
NOON = datetime(2025, 3, 1, 12, tzinfo=timezone.utc)
RUN = Run(
    "u", "it's", NOON, "measured", {"cpu": "é"}, "running", "quick", "trial", ("w",), {"a": "b"}
)


def with_values(values, run=RUN, series=SERIES):
    return RunResults(run, (Samples(series, values),))


@pytest.fixture
def store(db):
    with Store.open(db, create=True) as store:
        yield store


def test_every_field_comes_back(store, stored):
    results = RunResults(
        RUN,
        (Samples(SERIES, {0: 0.1, 3: 1e300}),),
        (Gap(replace(CASE, setting="ssbd"), "skipped", "why"),),
        (Evidence(CASE, 2**64 - 1, {"ssbd": "off"}),),
    )
    store.add(results)
    assert stored() == [results]


def test_adding_again_adds_only_what_is_missing(store):
    assert store.add(with_values({0: 1.0})) == 1
    assert store.add(with_values({0: 1.0, 1: 2.0})) == 1
    assert store.results("u") == with_values({0: 1.0, 1: 2.0})


@pytest.mark.parametrize(
    "conflict",
    [
        with_values({1: 5.0, 0: 2.0}),
        with_values({1: float("nan")}),
        with_values({1: 5.0}, run=replace(RUN, environment={"cpu": "other"})),
        with_values({1: 5.0}, series=replace(SERIES, unit="B/s")),
        with_values({1: 5.0}, series=replace(SERIES, source="synthetic")),
    ],
)
def test_a_conflict_adds_nothing(store, conflict):
    store.add(with_values({0: 1.0}))
    fresh = Samples(replace(SERIES, metric="time"), {0: 3.0})

    with pytest.raises(UsageError, match="nothing was added"):
        store.add(RunResults(replace(conflict.run, status="failed"), (fresh, *conflict.samples)))
    assert store.results("u") == with_values({0: 1.0})
    assert store.series() == [SERIES]


def test_runs_and_histories_are_in_order_of_time_whatever_the_offset(store):
    earlier = datetime(2025, 3, 1, 13, tzinfo=timezone(timedelta(hours=2)))
    store.add(with_values({0: 1.0}))
    store.add(with_values({0: 2.0}, run=replace(RUN, uuid="earlier", time=earlier)))

    assert [run.uuid for run in store.runs()] == ["earlier", "u"]
    store.add(with_values({1: 3.0, 2: 9.0}))
    history = store.history(RUN.host, RUN.source)
    assert [run.uuid for run in history.runs] == ["earlier", "u"]
    assert [(t.series, t.runs, t.values) for t in history.tracks] == [(SERIES, (0, 1), (2, 3))]


def test_a_finished_run_is_not_reopened_by_an_old_copy(store):
    store.add(RunResults(replace(RUN, status="complete"), ()))
    store.add(RunResults(RUN, ()))
    assert store.runs()[0].status == "complete"


@pytest.mark.parametrize("create", [False, True])
@pytest.mark.parametrize("kind", ["text", "one byte", "sqlite"])
def test_a_foreign_file_is_refused_and_left_alone(db, kind, create):
    if kind == "sqlite":
        with closing(sqlite3.connect(db)) as other:
            other.executescript("PRAGMA journal_mode = WAL; CREATE TABLE runs (x)")
    else:
        db.write_text("x" if kind == "one byte" else "host,time\n" * 50)
    before = db.read_bytes()

    with pytest.raises(UsageError, match="is not an sgxbench store"):
        Store.open(db, create)
    assert db.read_bytes() == before
    assert list(db.parent.iterdir()) == [db]


def test_a_missing_store_is_not_made_by_a_reader(db):
    with pytest.raises(UsageError, match="there is no store"):
        Store.open(db)
    assert not db.exists()


def test_a_newer_store_is_refused(store, db):
    with closing(sqlite3.connect(db)) as newer:
        newer.execute("PRAGMA user_version = 99")
    with pytest.raises(UsageError, match=r"version 99.*upgrade"):
        Store.open(db)


def test_a_truncated_store_is_called_damaged(db, stored):
    with Store.open(db, create=True) as store:
        store.add(with_values({0: 1.0}))
    os.truncate(db, 6000)
    with pytest.raises(UsageError, match="damaged or cut short"):
        stored()


def test_a_read_only_store_can_be_read_but_not_written(db, stored, monkeypatch):
    with Store.open(db, create=True) as store:
        store.add(with_values({0: 1.0}))
    db.chmod(0o444)
    if os.geteuid() == 0:  # Root may write whatever the mode is.
        monkeypatch.setattr(os, "access", lambda path, mode: path != db)

    assert stored() == [with_values({0: 1.0})]
    with pytest.raises(WorkError, match="read-only"):
        Store.open(db, create=True)
    with Store.open(db) as store, pytest.raises(WorkError, match="read-only"):
        store.add(with_values({1: 1.0}))
    assert list(db.parent.iterdir()) == [db]
