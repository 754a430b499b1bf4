"""`run --cases` and `run --dry-run --json`, with a scripted driver."""

import json
import os
import signal
from dataclasses import replace

import pytest

from sgxbench.errors import UsageError
from sgxbench.records import Params
from sgxbench.running.planning._request import cases_json, planned_cases, unpack

SMOKE = ("run", "--profile", "smoke")


@pytest.fixture
def planned(sgxbench, stand_in):
    return planned_cases(sgxbench(*SMOKE, "mutex", "--dry-run", "--json").stdout)


@pytest.fixture
def choose(tmp_path):
    def write(cases):
        (tmp_path / "cases.json").write_text(cases_json(cases))
        return *SMOKE, "--cases", "cases.json"

    return write


def test_a_plan_has_the_cases_that_a_run_measures_and_their_time(sgxbench, planned, stored, db):
    assert not db.exists()
    # Two settings and two blocks, each with one set-up of 2 s and three cases of 1 s.
    assert sum(planned.values()) == 2 * 2 * (2 + 3)

    sgxbench(*SMOKE, "mutex")

    assert planned.keys() == {each.series.case for each in stored()[0].samples}


def test_a_plans_entries_can_be_handed_back(sgxbench, stand_in, tmp_path):
    entries = json.loads(sgxbench(*SMOKE, "mutex", "--dry-run", "--json").stdout)["cases"]
    (tmp_path / "cases.json").write_text(json.dumps(entries[:1]))

    plan = sgxbench(*SMOKE, "--cases", "cases.json", "--dry-run", "--json").stdout

    assert json.loads(plan) == {"cases": [entries[0] | {"seconds": 6}], "seconds": 6}


def test_modelled_cases_are_labelled_and_no_sweep_gets_them(sgxbench, stand_in):
    text = sgxbench(*SMOKE, "preload", "--dry-run", "--json").stdout

    sources = {(each["benchmark"], each["source"]) for each in json.loads(text)["cases"]}
    assert sources == {("preload/model", "modelled"), ("preload/live", "measured")}
    assert {case.benchmark for case in planned_cases(text)} == {"preload/live"}


def test_only_the_chosen_cases_run_and_the_impossible_say_why(
    sgxbench, stand_in, planned, choose, stored
):
    one, two, *_ = planned
    impossible = {
        replace(one, experiment="gone"): "no suite defines the experiment 'gone'",
        replace(one, params=Params({"queue": "other"})): "'smoke' has no such benchmark",
        replace(one, setting="gramine"): "in the setting 'gramine'",
    }

    sgxbench(*choose([one, two, *impossible]))

    [results] = stored()
    assert {each.series.case for each in results.samples} == {one, two}
    assert len(stand_in.log()) == 2 * 2
    assert {gap.case for gap in results.gaps} == impossible.keys()
    assert all(impossible[gap.case] in gap.reason for gap in results.gaps)


def test_a_choice_of_nothing_possible_fails(sgxbench, planned, choose, stored):
    gone = replace(next(iter(planned)), experiment="gone")

    assert "nothing was measured" in sgxbench(*choose([gone]), status=1).stderr
    assert stored()[0].run.source == "measured"


def test_a_run_resumes_without_its_file_and_not_for_another_choice(
    sgxbench, stand_in, planned, choose, stored, background, until, tmp_path
):
    one, two, three, *_ = planned
    stand_in.script(hang_at=2)
    process = background(*choose([one, two]))
    until(lambda: len(stand_in.log()) == 2)
    os.killpg(process.pid, signal.SIGINT)
    process.communicate(timeout=60)
    stand_in.script()

    assert "other options (cases)" in sgxbench(*choose([three]), "--resume", status=2).stderr
    assert "resuming" in sgxbench(*choose([two, one]), "--resume-or-start", "--dry-run").stderr
    (tmp_path / "cases.json").unlink()
    sgxbench("run", "--resume")

    [results] = stored()
    assert {s.series.case: len(s.values) for s in results.samples} == {one: 2, two: 2}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (None, "cannot read the cases in 'cases.json'"),
        ("[]", "lists no case"),
        ("[{", "Invalid JSON"),
        ('[{"experiment": "gather"}]', "at 0.benchmark: Field required"),
    ],
)
def test_a_bad_file_is_refused(sgxbench, db, tmp_path, text, complaint):
    if text:
        (tmp_path / "cases.json").write_text(text)

    assert complaint in sgxbench("run", "--cases", "cases.json", status=2).stderr
    assert not db.exists()


def test_json_needs_a_dry_run(sgxbench):
    assert "needs --dry-run" in sgxbench("run", "--json", status=2).stderr


def test_other_text_is_no_plan_and_no_choice():
    with pytest.raises(UsageError, match="not the output of"):
        planned_cases("Usage: sgxbench run")
    with pytest.raises(UsageError, match="damaged"):
        unpack("AAAA")
