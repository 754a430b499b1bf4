"""Drifts over the series of a host, and rulings on them."""

from dataclasses import replace
from uuid import UUID

import numpy as np
import pytest

from sgxbench._released.changes import find_changes
from sgxbench.analysis.changes._segmented import Regression, Term
from sgxbench.store import Store

B = "0xd0003a5"


def drifting(lab, name="join/rho", rate=0.004, span=(0, 59), **options):
    lab.add(name, **options)[:] *= np.exp(rate * np.clip(np.arange(lab.nights), *span))


def test_the_regression_recovers_a_ramp_and_a_step_exactly():
    days = np.arange(50.0)
    values = 0.01 * np.clip(days, 10, 40) + 0.5 * (days >= 25)
    model = Regression(values, days, days == 25, 0.01).best([25])
    assert model.terms == (Term(10, 40), Term(24, 25))
    assert model.sizes == pytest.approx([0.3, 0.5])


def test_a_slow_drift_of_many_series_blames_no_release(lab, findings):
    lab.change(30, microcode=B)
    for name in range(60):
        drifting(lab, str(name), rate=0.001, noise=0.017)
    [finding] = findings()
    assert {entry.change.kind for entry in finding.entries} == {"drift"}
    assert (finding.cause, finding.release) == ("unexplained", None)
    assert len(finding.entries) > 55


def test_small_steps_of_many_series_are_no_drift(lab, changes):
    lab.change(30, microcode=B)
    for name in range(60):
        lab.add(str(name), steps={30: 1.025}, noise=0.017)
    assert [each.kind for each in changes() if each.cause == "microcode"].count("step") >= 58
    assert "drift" not in {each.kind for each in changes()}


def test_drifts_that_overlap_are_one_finding(lab, findings):
    for name, span in (("a", (0, 20)), ("b", (10, 28)), ("c", (40, 59))):
        drifting(lab, name, 0.01, span, noise=0.002)
    names = [{entry.change.series.case.benchmark for entry in f.entries} for f in findings()]
    assert names == [{"a", "b"}, {"c"}]


def test_a_drift_that_begins_at_a_release_is_a_finding_apart(lab, findings):
    lab.change(30, microcode=B)
    drifting(lab, "a", 0.01, (30, 59), noise=0)
    lab.add("b", steps={30: 1.1}, noise=0)
    found = findings()
    assert {(UUID(f.run.uuid).int, f.cause) for f in found} == {
        (30, "microcode"),
        (30, "unexplained"),
    }
    assert len({each.id for each in found}) == 2


@pytest.mark.parametrize(("plain", "scope"), [(0, "enclave-only"), (0.004, "all-settings")])
def test_plain_gives_a_drift_its_scope(lab, changes, plain, scope):
    drifting(lab)
    drifting(lab, rate=plain, setting="plain")
    assert {each.scope for each in changes()} == {scope}


@pytest.mark.parametrize("span", [(0, 59), (12, 59), (12, 45)])
def test_a_ruling_holds_as_the_drift_goes_on_but_covers_no_step(sgxbench, lab, db, findings, span):
    lab.change(40, microcode=B)
    drifting(lab, span=span, steps={40: 1.1}, noise=0.005)
    sgxbench("triage", findings(30)[0].id, "--as", "expected", "--db", db)
    assert [each.status for each in findings(38)] == ["expected"]
    assert [each.status for each in findings()] == ["expected", "open"]


@pytest.mark.parametrize("ruled", [0, 1])
def test_a_drift_and_a_step_in_it_are_ruled_on_apart(sgxbench, lab, db, findings, ruled):
    drifting(lab, steps={25: 1.1}, noise=0.005)
    sgxbench("triage", findings(51)[ruled].id, "--as", "expected", "--db", db)
    assert [each.status == "expected" for each in findings()] == [ruled == 0, ruled == 1]


def test_the_changes_do_not_depend_on_the_order_of_the_series(lab, db):
    lab.change(30, microcode=B)
    for name in range(12):
        drifting(lab, str(name), rate=0.0004 * (name % 4), steps={30: 1 + 0.02 * (name % 3)})
    with Store.open(lab.save(db)) as store:
        history = store.history("lab", "synthetic")
    found = find_changes(history)
    assert {each.kind for each in found} == {"step", "drift"}
    assert found == find_changes(replace(history, tracks=history.tracks[::-1]))
