"""A commit and a program's digest: when each is a cause, a confounder, or neither."""

import json
from dataclasses import replace
from uuid import UUID

import numpy as np
import pytest
from click.testing import CliRunner

import sgxbench
from sgxbench.analysis.changes import _turns
from sgxbench.cli.main import main
from sgxbench.definitions import load_catalogue
from sgxbench.services._tracking import found_in
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app

A, B = "0xd000390", "0xd0003a5"
QUERY, LOAD = "program.mine/query", "program.mine/load"


def commit_on(lab, nights, fact="commit"):
    for night in (0, *nights):
        lab.change(night, **{fact: f"c{night}"})


def printed(db, *words):
    done = CliRunner().invoke(main, ["regressions", *words, "--db", str(db)])
    assert done.exit_code == 0, (done.output, done.exception)
    return done.stdout


def by_benchmark(changes):
    return {c.series.case.benchmark: (c.cause, [*c.changed]) for c in changes}


def test_a_step_at_a_nightly_commit_shows_its_range_in_every_face(lab, db, findings):
    commit_on(lab, range(60))
    old, new = "ab" * 20, "<i>&"
    lab.facts[29]["commit"], lab.facts[30]["commit"] = old, new
    lab.add(steps={30: 1.2})
    [finding] = findings()
    assert f"1 series got worse: commit ({old[:12]}..{new}) changed" in printed(db)
    [change] = json.loads(printed(db, "--json"))
    assert (change["cause"], change["changed"]) == ("environment", {"commit": [old, new]})
    assert [change["commits"]] == sgxbench.open(db).regressions()["commits"].to_pylist()
    client = create_app(db, load_catalogue()).test_client()
    assert client.get(f"/api/v1/findings/{finding.id}").json["commits"] == [old, new]
    for url in (f"/findings/?q={old}", f"/findings/{finding.id}/"):
        assert f"({old[:12]}..&lt;i&gt;&amp;)" in client.get(url).text
    assert client.get("/findings.csv").text.rstrip().endswith(f",{old},{new}")


@pytest.mark.parametrize(
    ("nights", "cause"),
    [
        (range(60), "microcode"),
        ([night for night in range(60) if night % 7 < 5], "microcode"),
        (range(0, 60, 2), "microcode"),
        (range(25, 31), "microcode"),
        (range(26, 31), "confounded"),
        (range(2, 60, 7), "confounded"),
        ([30], "confounded"),
        ([*range(15), 30], "confounded"),
    ],
)
def test_a_commit_confounds_a_release_only_where_commits_are_rare(lab, db, findings, nights, cause):
    commit_on(lab, nights)
    lab.change(30, microcode=B)
    lab.add(steps={30: 1.2})
    [finding] = findings()
    commits = lab.facts[29]["commit"], "c30"
    assert (finding.cause, finding.changed) == (cause, {"commit": commits, "microcode": (A, B)})
    text, named = printed(db), f"commit ({'..'.join(commits)})"
    if cause == "microcode":
        assert f"as on many nights, {named} changed" in text
        assert f"could still be the cause. To settle it: sgxbench confirm {finding.id}" in text
    else:
        assert f"confounded with {named}" in text


def test_a_fact_that_never_changed_without_the_microcode_confounds_however_often(lab, changes):
    for night in range(20, 40, 2):
        lab.change(night, microcode=hex(night), commit=f"c{night}")
    lab.add(steps={30: 1.2})
    assert [change.cause for change in changes()] == ["confounded"]


def test_a_fact_that_went_back_and_forth_confounds_once_it_has_settled(lab, changes):
    for night in range(12):
        lab.change(night, turbo=["on", "off"][night % 2])
    lab.change(30, microcode=B, turbo="on")
    lab.add(steps={30: 1.2})
    assert [(c.cause, c.changed["turbo"]) for c in changes()] == [("confounded", ("off", "on"))]


def test_a_nightly_commit_hides_no_other_confounder(lab, findings):
    commit_on(lab, range(60))
    lab.change(30, microcode=B, kernel="6.8")
    lab.add(steps={30: 1.2})
    [finding] = findings()
    assert (finding.cause, finding.doubt) == ("confounded", None)
    assert finding.why.endswith("with kernel; as on many nights, commit (c29..c30) changed")


def test_a_release_takes_no_blame_from_the_commit_of_the_night_before(lab, changes):
    commit_on(lab, range(60))
    lab.change(31, microcode=B)
    lab.add(steps={30: 1.25, 31: 1.04}, noise=0.002)
    [change] = [each for each in changes() if each.magnitude > 0.1]
    assert (change.cause, change.changed) == ("environment", {"commit": ("c29", "c31")})


def test_a_series_that_missed_runs_has_its_own_range_and_the_finding_the_narrowest(lab, findings):
    commit_on(lab, range(60))
    lab.add("a", steps={30: 1.5})[27:33] = np.nan
    lab.add("b", steps={30: 1.2})
    [finding] = findings()
    assert [entry.change.commits for entry in finding.entries] == [("c26", "c33"), ("c29", "c30")]
    assert finding.commits == ("c29", "c30")


@pytest.mark.parametrize(("factor", "series", "warns"), [(1.025, 1, 1), (1.025, 8, 0), (1.1, 1, 0)])
def test_the_range_of_a_small_step_comes_with_a_warning(lab, db, factor, series, warns):
    commit_on(lab, range(60))
    for name in range(series):
        lab.add(str(name), steps={30: factor})
    text = printed(lab.save(db))
    assert "got worse: commit (" in text
    assert text.count("may have come some runs earlier or later") == warns


def test_a_drift_and_a_failure_have_ranges_too(lab, findings):
    commit_on(lab, range(60))
    lab.add("drifts", noise=0.002)[:] *= np.linspace(1, 1.3, 60)
    lab.add("fails")[50:] = np.nan
    lab.failures = dict.fromkeys(range(50, 60), "fails")
    assert [finding.why for finding in findings()] == [
        "a drift, with no one night to blame (commits c0..c59)",
        "commit (c49..c50) changed",
    ]


def test_a_rebuild_is_named_and_felt_only_by_its_benchmark(lab, findings):
    commit_on(lab, [30], QUERY)
    commit_on(lab, [30], LOAD)
    lab.change(0, **{"program.mine/other": "1"})
    for name in ("mine/query", "mine/other", "join/rho"):
        lab.add(name, steps={30: 1.2})
    [finding] = findings()
    assert finding.why == "the program of mine/query was rebuilt"
    assert by_benchmark(entry.change for entry in finding.entries) == {
        "mine/query": ("environment", [QUERY]),
        "mine/other": ("unexplained", []),
        "join/rho": ("unexplained", []),
    }


def test_a_finding_names_each_rebuilt_program_of_its_series(lab, findings):
    for fact in (QUERY, LOAD):
        commit_on(lab, range(60), fact)
        lab.add(fact.removeprefix("program."), steps={30: 1.2})
    lab.change(30, microcode=B)
    [finding] = findings()
    assert finding.cause == "microcode"
    assert finding.why.endswith("the programs of mine/load and mine/query were rebuilt")


@pytest.mark.parametrize(
    "fact", ["compiler", "compiler_flags", "isa_level", "suite_code", "sgx_sdk", "enclave"]
)
def test_a_program_does_not_feel_what_built_our_kernels(lab, changes, fact):
    lab.change(0, **{QUERY: "1", fact: "1"})
    lab.change(30, **{"microcode": B, fact: "2"})
    for name in ("mine/query", "join/rho"):
        lab.add(name, steps={30: 1.2})
    assert by_benchmark(changes()) == {
        "mine/query": ("microcode", ["microcode"]),
        "join/rho": ("confounded", sorted([fact, "microcode"])),
    }


def test_a_kernel_does_not_feel_gramine(lab, changes):
    lab.change(0, **{QUERY: "1", "gramine": "1.8"})
    lab.change(30, microcode=B, gramine="1.9")
    for name in ("mine/query", "join/rho"):
        lab.add(name, steps={30: 1.2})
    assert by_benchmark(changes()) == {
        "mine/query": ("confounded", ["gramine", "microcode"]),
        "join/rho": ("microcode", ["microcode"]),
    }


def test_a_series_follows_the_code_of_its_benchmark_and_not_of_its_experiment(lab, changes):
    for fact in ("suite_code.join", "suite_code.mine"):
        commit_on(lab, [30], fact)
    lab.change(0, **{QUERY: "1"})
    for name in ("mine/query", "join/rho"):
        lab.add(name, steps={30: 1.2})
    lab.series = {
        replace(series, case=replace(series.case, experiment="mine-x")): values
        for series, values in lab.series.items()
    }
    assert by_benchmark(changes()) == {
        "mine/query": ("unexplained", []),
        "join/rho": ("environment", ["suite_code.join"]),
    }


def test_a_nightly_commit_changes_no_alarm(lab, tmp_path):
    lab.change(30, microcode=B)
    for name in range(60):
        lab.add(str(name), steps={30: 1.012} if name < 30 else {})

    def found(name):
        with Store.open(lab.save(tmp_path / name)) as store:
            changes = found_in(store, ("lab", "synthetic"))[1].changes
        return [(c.series, UUID(c.run).int, c.change, "microcode" in c.changed) for c in changes]

    without = found("without.db")
    commit_on(lab, range(60))
    assert found("with.db") == without
    assert len(without) > 20


def test_night_by_night_gives_what_a_rebuild_gives_as_a_commit_begins_to_roll(
    lab, db, findings, monkeypatch
):
    for name, value in {"SHORT": 8, "GROUP": 2, "ROUND": 3}.items():
        monkeypatch.setattr(_turns, name, value)
    commit_on(lab, range(12, 60))
    lab.change(12, microcode=B)
    for name in range(4):
        lab.add(str(name), steps={12: 1.2})
    causes = []
    for nights in range(15, 21):
        causes += [finding.cause for finding in findings(nights)]
        assert printed(db, "--json") == printed(db, "--json", "--rebuild")
    assert causes == ["confounded"] * 3 + ["microcode"] * 3
