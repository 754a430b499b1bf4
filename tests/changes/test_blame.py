"""Short or awkward histories, in which the blame, scope or size is easily wrong."""

from datetime import datetime, timedelta, timezone
from uuid import UUID

import numpy as np
import pytest

from sgxbench.analysis.changes.findings import rule_on
from sgxbench.store import Store

A, B, C = "0xd000390", "0xd0003a5", "0xd0003d1"
NOW = datetime(2026, 1, 1, tzinfo=timezone.utc)
STEP = [100] * 10 + [130] * 10


def add(lab, values, name="a", setting="sgx", noise=0.0):
    lab.nights = len(values)
    lab.add(name, setting, noise=noise)[:] *= np.array(values) / 100


def causes(findings):
    return [(UUID(e.change.run).int, e.change.cause) for f in findings for e in f.entries]


def rule(db, finding, state, time=NOW):
    with Store.open(db, create=True) as store:
        store.add_triage(rule_on(finding.entries, state, "", time))


@pytest.mark.parametrize("facts", [{"microcode": B}, {}])
@pytest.mark.parametrize("nights", [23, 24])
def test_a_ruling_does_not_cover_the_next_regression(lab, db, findings, facts, nights):
    add(lab, [100] * 20 + [105] * 3 + [150] * 10, noise=0.003)
    lab.change(23, **facts)
    rule(db, findings(nights)[0], "false-alarm")
    assert [each.status for each in findings()] == ["false-alarm", "open"]


def test_the_newest_ruling_holds_whichever_was_stored_last(lab, db, findings):
    add(lab, STEP)
    [finding] = findings()
    rule(db, finding, None)
    earlier = (NOW - timedelta(hours=1)).astimezone(timezone(timedelta(hours=9)))
    rule(db, finding, "expected", earlier)
    assert findings()[0].status == "open"


@pytest.mark.parametrize(
    ("between", "noise", "kernel", "expected"),
    [
        ([106], 0.01, 11, (11, "environment")),
        ([90], 0.01, 11, (11, "environment")),
        ([122], 0.005, 11, (10, "confounded")),
        ([170], 0.01, 59, (10, "microcode")),
        ([100.1, 100.1], 0, 59, (12, "unexplained")),
    ],
)
def test_runs_at_neither_level(lab, findings, between, noise, kernel, expected):
    add(lab, [100] * 10 + between + [130] * 9, noise=noise)
    lab.change(10, microcode=B)
    lab.change(kernel, kernel="6.8")
    large = [each for each in findings() if each.entries[0].change.magnitude > 0.01]
    assert causes(large) == [expected]


def test_a_release_is_not_blamed_for_a_step_that_was_mostly_taken_the_night_before(lab, findings):
    add(lab, [100] * 9 + [125] + [130] * 10)
    lab.change(10, microcode=B)
    assert causes(findings()) == [(9, "unexplained")]


def test_a_step_a_night_after_a_release_waits_for_its_third_run(lab, findings):
    lab.change(9, microcode=B)
    for name in range(30):
        add(lab, [100] * 10 + [120] * 3, str(name), noise=0.015)
    assert findings(12) == []
    assert set(causes(findings())) == {(10, "unexplained")}


@pytest.mark.parametrize("blank", ["", "Unknown", "N/A", " n/a"])
@pytest.mark.parametrize("night", [9, 10])
@pytest.mark.parametrize(
    ("fact", "kernel", "cause"),
    [("kernel", "6.8", "confounded"), ("kernel", "6.5", "microcode"),
     ("microcode", "6.5", "microcode")],
)  # fmt: skip
def test_a_blank_fact_does_not_change_the_blame(lab, findings, blank, night, fact, kernel, cause):
    add(lab, STEP)
    lab.change(10, microcode=B, kernel=kernel)
    lab.facts[night][fact] = blank
    assert causes(findings()) == [(10, cause)]


@pytest.mark.parametrize("witness", [True, False])
def test_a_gap_over_two_releases(lab, findings, witness):
    add(lab, [100] * 8 + [np.nan] * 10 + [120] * 12)
    add(lab, [100] * 10 + [120 if witness else 100] * 20, "b")
    lab.change(10, microcode=B)
    lab.change(15, microcode=C)

    [finding] = findings()
    if witness:
        assert [each.change.changed for each in finding.entries] == [{"microcode": (A, B)}] * 2
        assert finding.release.name == "20230808"
    else:
        assert (finding.cause, finding.release) == ("confounded", None)
        assert f"{A} → {B} (release 20230808) → {C} (release 20240312)" in finding.why


def test_a_gap_joins_a_step_that_others_took_before_the_release(lab, findings):
    add(lab, [100] * 10 + [np.nan] * 10 + [120] * 10)
    add(lab, [100] * 12 + [120] * 18, "b")
    lab.change(17, microcode=B)
    [finding] = findings()
    assert sorted(causes([finding])) == [(12, "unexplained"), (20, "unexplained")]


@pytest.mark.parametrize(
    ("plain", "scope"),
    [([100] * 10 + [102] * 10, "enclave-only"), ([100] * 11 + [130] * 9, "unknown")],
)
def test_plain_must_move_alike_and_at_the_same_boundary(lab, findings, plain, scope):
    add(lab, STEP, noise=0.002)
    add(lab, plain, setting="plain", noise=0.002)
    lab.change(10, microcode=B)
    lab.change(11, kernel="6.8")
    scopes = {e.change.series.case.setting: e.change.scope for f in findings() for e in f.entries}
    assert scopes == {"sgx": scope, "plain": "unknown"}


@pytest.mark.parametrize(
    ("values", "revisions", "sizes"),
    [
        ([100, 100, 100, 120, 120, 160], {3: B}, [0.2]),
        ([100, 100, 120, 120, 150, 150], {2: B, 4: C}, [0.2, 0.25]),
        ([100, 100, 120, 120, 100, 100], {2: B, 4: A}, [0.2, -1 / 6]),
    ],
)
def test_short_histories_without_noise(lab, findings, values, revisions, sizes):
    add(lab, values)
    for night, revision in revisions.items():
        lab.change(night, microcode=revision)
    found = findings()
    assert causes(found) == [(night, "microcode") for night in revisions]
    assert [each.entries[0].change.change for each in found] == pytest.approx(sizes)


def test_two_runs_give_an_unbiased_size_and_an_honest_interval(lab, findings):
    lab.change(30, microcode=B)
    for name in range(200):
        add(lab, [100] * 30 + [120] * 2, str(name), noise=0.015)
    changes = [entry.change for entry in findings()[-1].entries]
    assert np.mean([each.change for each in changes]) == pytest.approx(0.2, abs=0.003)
    assert np.mean([each.interval[0] < 0.2 < each.interval[1] for each in changes]) > 0.9


def test_a_series_follows_only_its_own_suites_code(lab, findings):
    lab.change(0, **{"suite_code": "1", "suite_code.join": "1", "suite_code.scan": "1"})
    lab.change(10, **{"suite_code": "2", "suite_code.join": "2", "microcode": B})
    add(lab, STEP, "join/rho")
    add(lab, STEP, "scan/range")
    [finding] = findings()
    assert {e.change.series.case.benchmark: e.change.cause for e in finding.entries} == {
        "join/rho": "confounded",
        "scan/range": "microcode",
    }
    assert finding.cause == "microcode"


@pytest.mark.parametrize("upgrade", [10, 15])
@pytest.mark.parametrize(("code", "cause"), [("1", "microcode"), ("2", "confounded")])
def test_gaining_each_suites_digest_makes_no_change_and_hides_none(
    lab, findings, upgrade, code, cause
):
    lab.change(0, suite_code="1")
    lab.change(10, suite_code=code, microcode=B)
    lab.change(upgrade, **{"suite_code.join": "j"})
    add(lab, STEP, "join/rho")
    assert [finding.cause for finding in findings()] == [cause]


@pytest.mark.parametrize("status", ["interrupted", "running"])
def test_a_run_that_did_not_finish_is_no_night(lab, findings, status):
    add(lab, STEP)
    lab.fields = {night: {"status": status} for night in range(10, 20)}
    assert findings() == []
