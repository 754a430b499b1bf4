"""`measure --json`, pytest-benchmark, Go and github-action-benchmark, and facts of one's own."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest

from sgxbench.analysis.vocabulary import _is_declared

TOOLS = Path(__file__).parent / "tools"
GO = (TOOLS / "go.txt").read_text()
COMMIT = json.loads((TOOLS / "pytest.json").read_text())["commit_info"]["id"]
MEASURED = {"benchmark": "own/x", "setting": "sim", "params": {}, "unit": "s", "samples": [2, 0]}
TABLE = "host,time,benchmark,setting,unit,value,commit\nh,2025-01-01,b,plain,s,1,{}\n"


def held(results):
    """The unit, direction and values by benchmark, parameters and metric."""
    return {
        (s.case.benchmark, str(s.case.params), s.metric): (s.unit, s.better, [*values.values()])
        for s, values in ((each.series, each.values) for each in results.samples)
    }


def history(*entries, suite="Suite"):
    runs = [
        {"commit": {"id": f"c{day}"}, "date": 1735689600000 + day * 86400000, "tool": tool}
        | {"benches": [dict(zip(("name", "value", "unit"), each, strict=True)) for each in benches]}
        for day, (tool, benches) in enumerate(entries)
    ]
    whole = {"lastUpdate": 0, "entries": {suite: runs}}
    return f"window.BENCHMARK_DATA = {json.dumps(whole, indent=2)}"


def test_a_measurement_comes_in_as_it_was_printed(lab, sgxbench):
    text = sgxbench("measure", "join/rho", "build_rows=1000", "probe_rows=4000", "--json").stdout
    lab.take(text, "--host", "h")
    printed, [results] = json.loads(text), lab.runs()
    assert lab.values() == [{("join/rho", k): v["samples"] for k, v in printed["metrics"].items()}]
    assert (results.run.source, results.run.time) == ("measured", None)
    [evidence] = results.evidence
    assert (evidence.answer, evidence.proofs) == (4000, printed["proofs"])
    assert evidence.case.params == printed["params"]
    assert "0 new samples" in lab.take(text, "--host", "h")


@pytest.mark.parametrize("source", ["modelled", "synthetic", None])
def test_a_measurement_keeps_its_labels(lab, source):
    labels = {"source": source, "simulated": True} if source else {}
    said = lab.take(json.dumps(MEASURED | labels), "--setting", "sgx")
    assert "--setting was not applied" in said
    rows = csv.DictReader(io.StringIO(lab.export("csv")))
    assert [(r["source"], r["setting"], r["simulated"], r["value"]) for r in rows] == [
        (source or "imported", "sim", "yes", value) for value in ("2.0", "0.0")
    ]


def test_a_declared_enclave_stays_declared(lab):
    lab.take(json.dumps(MEASURED | {"setting": "sgx", "proofs": {"enclave": "declared"}}))
    [results] = lab.runs()
    assert _is_declared(results.samples[0].series.case, results.run.environment)


def test_a_simulated_measurement_cannot_pass_for_another(lab):
    text = json.dumps(MEASURED | {"setting": "sgx", "simulated": True})
    assert "bad value True for simulated" in lab.take(text, status=2)


def test_pytest_benchmark_gives_its_rounds_or_else_its_median(lab, other):
    lab.command("import", TOOLS / "pytest.json")
    [values], [results] = lab.values(), lab.runs()
    first = values["test_sums.py::test_sum[100]", "time"]
    assert first == pytest.approx([1.7221e-6, 1.5606e-6, 1.5263e-6])
    assert [metric for _, metric in values] == ["time", "time", "cpu_time"]
    assert (results.run.host, f"{results.run.time:%F %R}") == ("lab", "2026-12-31 03:50")
    assert results.run.environment == {
        "commit": COMMIT,
        "cpu": "Intel(R) Xeon(R) Processor @ 2.80GHz",
        "kernel": "6.1.0",
        "num_cpus": "2",
        "python": "CPython 3.11.7",
    }
    assert "each median" in other.command("import", TOOLS / "pytest-saved.json")
    assert other.values() == [{key: [sorted(each)[1]] for key, each in values.items()}]


@pytest.mark.parametrize(
    ("info", "commit"), [({"id": "1a", "dirty": True}, "1a-dirty"), ({"id": "unversioned"}, None)]
)
def test_pytest_benchmarks_commit_is_only_what_was_measured(lab, info, commit):
    lab.take(json.dumps(json.loads((TOOLS / "pytest.json").read_text()) | {"commit_info": info}))
    assert lab.runs()[0].run.environment.get("commit") == commit


def test_gos_text(lab, other):
    assert "'hit-rate' does not say which way" in lab.take(GO)
    [results] = lab.runs()
    found, sums, words = held(results), "pkg=example.com/tiny/sums", "pkg=example.com/tiny/words"
    assert {key[2]: each for key, each in found.items() if key[0] == "BenchmarkSum/size=100-2"} == {
        "time": ("s", "lower", [354.3e-9, 723.2e-9]),
        "throughput": ("B/s", "higher", [2257.8e6, 1106.22e6]),
        "hit-rate": ("hit-rate", "lower", [0.75, 0.75]),
        "B/op": ("B/op", "lower", [0, 0]),
        "allocs/op": ("allocs/op", "lower", [0, 0]),
    }
    assert found["BenchmarkTalks-2", sums, "time"][2] == [86.4e-9, 95.14e-9]
    assert found["BenchmarkTalks-2", words, "time"][2] == [201.2e-9, 192.5e-9]
    assert [(gap.case.benchmark, gap.kind) for gap in results.gaps] == [
        ("BenchmarkBroken-2", "failed")
    ]
    assert results.run.environment.keys() == {"goos", "goarch", "cpu"}
    assert "0 new samples" in lab.take("\ufeff" + GO.replace("\n", "\r\n").replace("\t", "  "))
    assert "0 new samples" in lab.take(GO.replace("\n", "\r"))
    other.command("import", TOOLS / "go-verbose.txt")
    counts = {key: len(values) for key, (*_, values) in held(other.runs()[0]).items()}
    assert counts == dict.fromkeys(found, 2)


def test_gos_text_may_state_a_commit_and_a_direction(lab):
    assert "which way" not in lab.take(f"commit: 7cd9\n{GO}Unit hit-rate better=higher\n")
    [results] = lab.runs()
    assert results.run.environment["commit"] == "7cd9"
    assert {each[1] for key, each in held(results).items() if key[2] == "hit-rate"} == {"higher"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (GO.replace("723.2", "7,2"), "line 6: bad value 'BenchmarkSum/size=100-2"),
        (GO.replace("723.2", "-7.2"), "line 6: bad value -7.2"),
        (f"commit: 1a\ncommit: 2b\n{GO}", "line 2: bad value '2b': expected the commit '1a'"),
        (history(("cargo", [("b", "fast", "ns")])), "line 14: bad value 'fast'"),
        (history(("cargo", [("b", -1, "ns")])), "line 14: bad value -1.0"),
        (history(("cargo", [("b", None, "ns")])), "no value to import"),
        (history()[:-3], "it is not JSON"),
    ],
)
def test_a_bad_value_is_named_with_its_line(lab, text, words):
    assert words in lab.take(text, status=2)


def test_the_actions_history_has_a_run_for_each_commit(lab, other):
    lab.command("import", TOOLS / "data.js", "--host", "ci")
    first, second = lab.runs()
    assert [each.run.environment for each in (first, second)] == [
        {"commit": "aaaa1111"},
        {"commit": "bbbb2222"},
    ]
    assert first.run.time.timestamp() == 1798689224.666
    assert {each.series.case.experiment for each in first.samples} == {"Go", "Python", "Cache"}
    found = held(first)
    assert found["hits", "", "%"] == ("%", "higher", [97.5])
    assert found["misses", "", "pages"] == ("pages", "higher", [0])
    rate = held(second)["test_sums.py::test_sum[100]", "", "iter/s"]
    assert rate == ("iter/s", "higher", [623830.3202741443])
    other.command("import", TOOLS / "go-verbose.txt")
    from_go = [each for key, each in found.items() if key[1] == "procs=2"]
    assert from_go == [*held(other.runs()[0]).values()]
    plain = (TOOLS / "data.js").read_text().removeprefix("window.BENCHMARK_DATA = ")
    assert "0 new samples" in lab.take(plain, "--host", "ci")


def test_a_growing_history_gives_a_finding_at_its_commit(lab):
    days = [("catch2", [("b", 900 + day % 3, "ns")]) for day in range(10)]
    assert "10 new samples" in lab.take(history(*days))
    days += [("catch2", [("b", 1.2 + day % 3 / 1000, "us")]) for day in range(6)]
    assert "6 new samples" in lab.take(history(*days) + ";\n")
    [change] = json.loads(lab.command("regressions", "--json"))
    assert (change["time"][:10], change["direction"]) == ("2025-01-11", "regression")
    assert change["change"] == pytest.approx(1 / 3, abs=0.01)


def test_a_historys_repeated_names_are_pooled_only_if_they_are_repetitions(lab):
    google = ["A", "A", "A_mean", "A_median", "A_stddev", "A_cv"]
    names = (("googlecpp", google), ("go", "AABA"), ("cargo", "AA"))
    lab.take(history(*((t, [(n, i + 1, "s/iter") for i, n in enumerate(own)]) for t, own in names)))
    assert [{key[:2]: each[2] for key, each in held(run).items()} for run in lab.runs()] == [
        {("A", ""): [1, 2]},
        {("A", ""): [1, 2], ("B", ""): [3], ("A", "namesake=2"): [4]},
        {("A", ""): [1], ("A", "namesake=2"): [2]},
    ]


def test_a_folder_gives_only_the_text_files_that_hold_results(lab, tmp_path):
    folder = shutil.copytree(TOOLS, tmp_path / "results")
    (folder / "notes.txt").write_bytes(b"Benchmarks of 12 May \xe9\n")
    (folder / "chart.js").write_text("draw(window.BENCHMARK_DATA)")
    said = lab.command("import", folder)
    assert "from 5 files" in said
    assert "other files in the folders (3)" in said


@pytest.mark.parametrize(
    "text",
    [
        "Hello\n",
        "[1, 2]",
        '{"benchmarks": [{"runs": []}], "version": "1.0"}',
        '{"results": {"a": [1]}}',
        '{"Action": "start"}\n{"Action": "pass"}\n',
    ],
)
def test_any_other_file_gets_the_list(lab, text):
    said = lab.take(text, status=2)
    names = ("CSV table", "measure --json", "Google", "hyperfine", "pytest", "go test", "data.js")
    assert [name for name in names if name not in said] == []


def test_a_ratio_is_stored_by_its_own_command(lab):
    rows = [MEASURED | {"ratio": 1.0, "interval": None}]
    assert "ratio --store" in lab.take(json.dumps(rows, indent=2), status=2)


def test_a_commit_goes_round_in_the_last_column(lab, other):
    assert "left out" not in lab.take(TABLE.format("=1a"), "--fact", "engine=v 2")
    assert lab.runs()[0].run.environment == {"commit": "=1a", "engine": "v 2"}
    header, row = lab.export("csv").splitlines()
    assert (header[-15:], row[-5:]) == (",tag,run,commit", ",'=1a")
    other.take(lab.export("csv"))
    assert other.runs()[0].run.environment == {"commit": "=1a"}


def test_a_stored_run_gains_a_commit_but_never_another(lab):
    lab.take(TABLE.format(""))
    assert "0 new samples" in lab.take(TABLE.format("abc123f"), "--fact", "commit=abc1")
    assert lab.runs()[0].run.environment == {"commit": "abc123f"}
    assert "'abc123f', not 'def'" in lab.take(TABLE.format(""), "--fact", "commit=def", status=2)


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        (["commit"], "'commit' for --fact: write NAME=VALUE"),
        (["suite_code.join=1"], "'suite_code.join=1' for --fact: its name"),
        (["Commit=1"], "'Commit=1' for --fact: its name"),
        (["commit= "], "'commit= ' for --fact: after the ="),
        (["commit=a\x1bb"], "printable"),
        (["a=1", "a=2"], "given twice, as '1' and '2'"),
        (["microcode=0xf0"], "with --microcode"),
        (["commit=2b"], "it gives the commit '1a', and --fact gives '2b'"),
    ],
)
def test_a_bad_fact_is_refused(lab, facts, words):
    assert words in lab.take(TABLE.format("1a"), *(f"--fact={each}" for each in facts), status=2)
    assert not lab.db.exists()
