"""The other tools' files of tests/cases, from their import to what `regressions` says."""

import json
import random
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

CASES = Path(__file__).parents[1] / "cases"
PROGRAMS = sorted((CASES / "several-programs").iterdir())


def changes(lab):
    return json.loads(lab.command("regressions", "--json"))


def program(name, minutes, time=100.0, entries=None, **context):
    date = datetime(2025, 1, 1, tzinfo=timezone.utc) + timedelta(minutes=minutes)
    context = {"date": date.isoformat(), "host_name": "ci", "executable": name} | context
    entries = entries or [{"name": "BM", "real_time": time}]
    return json.dumps({"context": context, "benchmarks": entries})


def experiments(lab):
    return ["".join(sorted(s.series.case.experiment for s in run.samples)) for run in lab.runs()]


@pytest.mark.parametrize(
    "imports",
    [
        [[CASES / "several-programs"]],
        [PROGRAMS[2::3], PROGRAMS[0::3], PROGRAMS[1::3]],
        [[each] for each in random.Random(1).sample(PROGRAMS, len(PROGRAMS))],
    ],
    ids=["together", "by program", "one by one"],
)
def test_several_programs_give_one_finding(lab, imports):
    for paths in imports:
        lab.command("import", *paths)
    before = lab.export()
    assert "Imported 0 new samples" in lab.command("import", *PROGRAMS)
    assert lab.export() == before
    assert len(lab.runs()) == 14
    assert "1 finding, 1 open" in lab.command("regressions")
    assert [each["change"] for each in changes(lab)] == pytest.approx([0.2] * 6, abs=0.02)


@pytest.mark.parametrize("form", ["jsonl", "csv"])
def test_an_export_of_joined_runs_holds_their_files(lab, other, form):
    lab.command("import", *PROGRAMS[:6])
    other.take(lab.export(form))
    assert "Imported 0 new samples" in other.command("import", *PROGRAMS[:6])
    assert len(other.runs()) == 2


def test_runs_that_the_first_release_kept_apart_stay_so(lab, other):
    for path in PROGRAMS[:3]:
        other.db = other.db.with_name(f"{path.stem}.db")
        other.command("import", path)
        lab.take(json.dumps(json.loads(other.export()) | {"environment": {"num_cpus": "4"}}))
    assert "Imported 0 new samples" in lab.command("import", *PROGRAMS[:3])
    lab.command("import", *PROGRAMS[3:6])
    assert [len(each.samples) for each in lab.runs()] == [2, 2, 2, 6]


@pytest.mark.parametrize(
    ("files", "runs"),
    [
        ([("a", 0), ("b", 100), ("c", 200)], ["abc"]),
        ([("a", 0), ("b", 121)], ["a", "b"]),
        ([("a", 0), ("b", 5), ("a", 10), ("b", 15)], ["ab", "ab"]),
        ([("a", 0), ("a", 10), ("b", 15)], ["a", "ab"]),
    ],
)
def test_a_run_ends_at_a_pause_or_when_a_program_comes_again(lab, files, runs):
    for name, minutes in files:
        lab.take(program(name, minutes))
    assert experiments(lab) == runs


def test_programs_with_other_facts_are_other_runs(lab):
    lab.take(program("a", 0, commit="1a"))
    lab.take(program("a", 1), "--fact", "commit=2b")
    assert "Joined 1 set" in lab.take(program("b", 2, commit="1a"))
    lab.take(program("c", 3))
    assert experiments(lab) == ["ab", "a", "c"]


def test_a_joined_file_keeps_its_failure_and_cannot_change(lab):
    lab.take(program("a", 0))
    lab.take(program("b", 5))
    lab.take(program("c", 9, entries=[{"name": "BM", "error_occurred": True}]))
    assert "already holds" in lab.take(program("b", 5, 101.0), status=2)
    [results] = lab.runs()
    assert (results.run.status, len(results.gaps)) == ("failed", 1)


def test_another_cpu_is_the_cause(lab):
    lab.command("import", CASES / "cpu-changed")
    caches = ["L3 unified 24 MiB for 4 CPUs", "L3 unified 32 MiB for 4 CPUs"]
    found = [(each["cause"], each["changed"]) for each in changes(lab)]
    assert found == [("environment", {"caches": caches})] * 2


def test_a_clock_that_wanders_is_no_cause(lab):
    for night, path in enumerate(sorted((CASES / "cpu-changed").iterdir())):
        file = json.loads(path.read_text())
        file["context"] |= {"caches": [], "mhz_per_cpu": 2400 + 170 * (night * 3 % 5)}
        lab.take(json.dumps(file))
    assert [each["cause"] for each in changes(lab)] == ["unexplained"] * 2


def test_a_new_host_name_each_night_gets_advice(lab, other):
    said = lab.command("import", CASES / "daily-host-name")
    assert "No host has two runs" in said
    assert "--host" in said
    assert "No host has two runs" in lab.command("regressions")
    lab.take(program("a", 0))
    assert "--host" not in lab.take(program("a", 1440))
    assert "15 hosts have one run each" in lab.take(program("a", 0, host_name="runner-new"))
    assert "two runs" not in other.command("import", CASES / "daily-host-name", "--host", "ci")
    assert [each["change"] for each in changes(other)] == pytest.approx([0.3] * 2, abs=0.02)


def test_a_median_is_a_sample_only_where_there_are_no_repetitions(lab, other):
    assert "each median" in lab.command("import", CASES / "aggregates-only.json")
    assert lab.values()[0]["BM_Join", "time"] == [100.5e-9]
    assert {name for name, _ in lab.values()[0]} == {"BM_Join", "BM_Scan"}
    names = ["A", "A_mean", "A_median", "A_stddev"]
    names += [f"B/repeats:3_{each}" for each in ("mean", "median", "stddev")]
    entries = [{"name": n, "real_time": i + 1.0, "time_unit": "s"} for i, n in enumerate(names)]
    other.take(program("old", 0, entries=entries))
    assert other.values() == [{("A", "time"): [1], ("B", "time"): [6]}]


def by_params(lab):
    [results] = lab.runs()
    return {str(each.series.case.params): [*each.values.values()] for each in results.samples}


def test_namesakes_are_two_series(lab, other):
    assert "have the name 'query'" in lab.command("import", CASES / "same-name-twice.json")
    assert by_params(lab) == {"": [1.01, 1.0, 0.99], "namesake=2": [2.02, 2.0, 1.98]}
    entry = {"name": "BM", "time_unit": "s"}
    entries = [entry | {"family_index": n % 2, "real_time": n + 1.0} for n in range(4)]
    other.take(program("a", 0, entries=entries))
    assert by_params(other) == {"": [1, 3], "namesake=2": [2, 4]}


@pytest.mark.parametrize("options", [(), ("--time", "2025-01-01")])
def test_namesakes_that_the_first_release_pooled_are_not_doubled(lab, options):
    pooled = {"command": "query", "times": [1.01, 1.0, 0.99, 2.02, 2.0, 1.98]}
    lab.take(json.dumps({"results": [pooled]}), *options)
    assert "stay so" in lab.command("import", CASES / "same-name-twice.json", *options)
    assert by_params(lab) == {"": pooled["times"]}


def test_an_expected_exit_status_is_stored_on_request(lab):
    path = CASES / "expected-exit-status.json"
    assert "--ignore-failure" in lab.command("import", path, status=2)
    assert not lab.db.exists()
    lab.command("import", path, "--ignore-failure")
    assert by_params(lab) == {"exit_status=1": [0.51, 0.5, 0.49]}


def test_a_command_that_has_worked_can_fail(lab):
    path = CASES / "expected-exit-status.json"
    lab.take(path.read_text().replace("    1", "    0"), "--time", "2025-01-01")
    assert "--ignore-failure" in lab.command("import", path, "--time", "2025-01-02")
    assert [each.run.status for each in lab.runs()] == ["complete", "failed"]
