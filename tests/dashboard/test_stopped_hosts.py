"""Which hosts have stopped reporting, and which were never meant to go on."""

from datetime import datetime, timedelta, timezone
from uuid import uuid4

import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.records import Case, Params, Run, RunResults, Samples, Series
from sgxbench.services import _curating
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app

CATALOGUE = load_catalogue()
NOW = datetime.now(timezone.utc)
LAB = {"alive": range(20, 0, -1)}


def runs_of(host, days_ago, file=False, seconds=1.0):
    series = Series(host, "synthetic", Case("e", "own/join", Params(), "plain"), "t", "s", "lower")
    for days in days_ago:
        details = {"format": "csv"} if file else {}
        run = Run(str(uuid4()), host, NOW - timedelta(days=days), "synthetic", {}, details=details)
        yield RunResults(run, (Samples(series, {0: seconds * (1 + days % 3 / 1000)}),))


def stopped(db):
    hosts = create_app(db, CATALOGUE).test_client().get("/api/v1/hosts").json["items"]
    return [each["host"] for each in hosts if each["overdue"]]


@pytest.mark.parametrize(
    ("days_ago", "file", "others", "has_stopped"),
    [
        pytest.param([12, 11, 10], False, {}, True, id="three nights"),
        pytest.param([11, 10.05], False, {}, True, id="two nights, one of them late"),
        pytest.param([11.4, 11, 10], False, {}, True, id="a first run by hand"),
        pytest.param([10], False, LAB, True, id="one night in a lab"),
        pytest.param([12, 11, 10], True, LAB, True, id="a table's host that the others outlived"),
        pytest.param([13, 12, 11, 10], True, {}, True, id="four nights are a habit"),
        pytest.param([4, 3, 2], False, LAB, False, id="one night missed"),
        pytest.param([24, 17, 10], False, LAB, False, id="weekly"),
        pytest.param([10], False, {}, False, id="a reviewer's run"),
        pytest.param([10.3, 10.2, 10], False, {}, False, id="a reviewer's afternoon"),
        pytest.param([10], False, {"laptop": [1]}, False, id="two reviewers"),
        pytest.param([12, 11, 10], True, {}, False, id="a first import"),
        pytest.param([10], True, LAB, False, id="one file in a lab"),
        pytest.param([10], False, {"ahead": range(-9, -1)}, False, id="a clock that is wrong"),
    ],
)
def test_a_young_host_has_stopped_only_if_it_was_meant_to_go_on(
    tmp_path, days_ago, file, others, has_stopped
):
    with Store.open(db := tmp_path / "a.db", create=True) as store:
        store.add_all(runs_of("young", days_ago, file))
        store.add_all(run for host, days in others.items() for run in runs_of(host, days))
    assert stopped(db) == ["young"] * has_stopped


def test_a_retired_host_raises_no_alarm_until_that_is_undone(tmp_path):
    with Store.open(db := tmp_path / "a.db", create=True) as store:
        store.add_all(runs_of("old", range(920, 910, -1)))
        store.add_all(runs_of("old", range(910, 900, -1), seconds=1.5))
        client = create_app(db, CATALOGUE).test_client()

        def alarms():
            (host,) = client.get("/api/v1/hosts").json["items"]
            (change,) = client.get("/api/v1/regressions").json
            return host["overdue"], change["alert"]

        assert alarms() == (True, True)
        (record,) = _curating.retire(store, "old")
        assert alarms() == (False, False)
        _curating.undo(store, record.id)
        assert alarms() == (True, True)
