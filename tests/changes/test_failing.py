"""A benchmark that begins to fail, or stops."""

import json
from datetime import timedelta
from uuid import UUID

import numpy as np
import pytest

from sgxbench.services._tracking import found_in
from sgxbench.store import Store

A, B = "0xd000390", "0xd0003a5"


@pytest.fixture
def values(lab):
    lab.add("join/rho", noise=0)
    return lab.add("join/pht", noise=0)


@pytest.fixture
def silent(db):
    def read():
        with Store.open(db) as store:
            found = found_in(store, ("lab", "synthetic"))[1].silent
        return {series.case.benchmark: UUID(run).int for series, run in found}

    return read


def fail(lab, values, nights):
    values[nights] = np.nan
    lab.failures |= dict.fromkeys(nights, "join/pht")


def test_two_failed_nights_are_a_finding_until_values_return(
    sgxbench, lab, db, values, findings, silent
):
    lab.change(30, microcode=B)
    fail(lab, values, range(30, 35))
    assert findings(31) == []

    [finding] = findings(32)
    assert (finding.status, finding.what) == ("open", "1 series began to fail")
    assert (finding.cause, finding.release.name) == ("microcode", "20230808")
    assert silent() == {"join/pht": 29}
    assert (
        "Failed: a wrong answer" in sgxbench("regressions", "--fail", "--db", db, status=1).stdout
    )

    [later] = findings(36)
    assert (later.id, later.status, silent()) == (finding.id, "ended", {})
    assert later.ended == finding.time + timedelta(5)
    [listed] = json.loads(sgxbench("regressions", "--fail", "--json", "--db", db).stdout)
    assert (listed["kind"], listed["after"], listed["alert"]) == ("failing", None, False)


def test_a_ruling_holds_while_it_fails_but_not_for_the_next_time(
    sgxbench, lab, db, values, findings
):
    fail(lab, values, [*range(20, 40), *range(42, 60)])
    sgxbench("triage", findings(22)[0].id, "--as", "acknowledged", "--db", db)
    assert [each.status for each in findings(40)] == ["acknowledged"]
    assert [each.status for each in findings()] == ["ended", "open"]


def test_a_benchmark_that_never_worked_has_not_begun_to_fail(lab, values, changes):
    fail(lab, values, range(60))
    assert changes() == []


@pytest.mark.parametrize(("every", "found_after"), [(1, 32), (7, 50)])
def test_a_series_stops_after_three_of_its_own_turns(values, changes, silent, every, found_after):
    nights = np.arange(60)
    values[(nights % every != 0) | (nights > 28)] = np.nan
    assert (changes(found_after - 1), silent()) == ([], {})
    [found] = changes(found_after)
    assert (found.kind, found.reason, UUID(found.run).int) == ("failing", None, 28 + every)
    assert silent() == {"join/pht": 28}


@pytest.mark.parametrize(
    "fields",
    [
        {"profile": "smoke"},
        {"status": "interrupted"},
        {"tag": "trial"},
        {"details": {"request": '{"experiments": ["other"]}'}},
        {"details": {"request": '{"settings": ["plain"]}'}},
    ],
)
def test_a_night_that_was_not_meant_to_run_it_is_no_turn(lab, values, changes, fields):
    values[50:] = np.nan
    lab.fields = dict.fromkeys(range(50, 60), fields)
    assert changes() == []


@pytest.mark.parametrize(
    ("asked", "stopped"),
    [(None, True), ('{"suites": ["join"]}', False), ("[1]", True), ('{"suites": 1}', True),
     ("{}", True), ('{"suites": ["join", "scan"]}', True)],
)  # fmt: skip
def test_a_whole_suite_stops_unless_others_were_asked_for(lab, values, changes, asked, stopped):
    lab.add("scan/range", noise=0)[50:] = np.nan
    lab.fields = {night: {"details": {"request": asked} if asked else {}} for night in range(60)}
    assert [each.series.case.benchmark for each in changes()] == ["scan/range"] * stopped


@pytest.mark.parametrize("rolled_back", [True, False])
def test_a_silence_that_closed_counts_only_at_a_rollback(lab, values, changes, rolled_back):
    values[30:40] = np.nan
    lab.change(30, microcode=B)
    lab.change(40, microcode=A if rolled_back else B)
    assert [(c.cause, (c.ended - c.time).days) for c in changes()] == [
        ("microcode", 10)
    ] * rolled_back
