import json
from dataclasses import replace
from datetime import datetime, timezone

import pytest

from sgxbench.errors import UsageError
from sgxbench.formats.jsonl_reader import parse_jsonl
from sgxbench.records import Case, Evidence, Gap, Params, Run, RunResults, Samples, Series, Triage
from sgxbench.store import Store

HOST = '=HYPERLINK("x"),é'
NOON = datetime(2025, 3, 1, 12, 0, 0, 5, tzinfo=timezone.utc)
PARAMS = Params({"file": "a 'b'\n.bin", "threads": 2, "share": 0.5, "version": "2"})
CASE = Case("-e", "'join/rho", PARAMS, "sim")
SERIES = Series(HOST, "measured", CASE, "time", "s", "lower")
FACTS = {"microcode": "0x2b", "kernel": "6.1", "cpu": "Xeon"}
RULING = Triage(SERIES, "regression", (NOON, NOON), "expected", "a\nnote", NOON)


def results(number, time):
    uuid = f"abcdef00-0000-4000-8000-{number:012}"
    run = Run(uuid, HOST, time, "measured", FACTS, "failed", "quick", "trial", ("w",), {"d": "e"})
    return RunResults(
        run,
        (Samples(SERIES, {0: 0.1 + 0.2, 2: 1e-9 * number}),),
        (Gap(replace(CASE, setting="sgx"), "failed", "line\nbreak"),),
        (Evidence(CASE, 2**63, {"ssbd": "off"}),),
    )


RUNS = [results(1, None), results(2, None), results(3, NOON), results(4, NOON)]


@pytest.fixture(autouse=True)
def filled(lab):
    with Store.open(lab.db, create=True) as store:
        store.add_all(RUNS)
        store.add_triage([RULING])


def test_json_lines_lose_nothing(lab, other):
    for _ in range(2):
        other.take(lab.export())
        assert other.runs() == RUNS
        with Store.open(other.db) as store:
            assert store.triage() == [RULING]


@pytest.mark.parametrize("format_name", ["csv", "jsonl"])
def test_an_export_changes_nothing_in_its_own_store(lab, format_name):
    assert "0 new samples" in lab.take(lab.export(format_name))
    assert lab.runs() == RUNS


def test_the_table_comes_back_unchanged(lab, other):
    other.take(table := lab.export("csv"), env={"SGXBENCH_HOST": "mine"})
    assert other.export("csv") == table


def test_json_lines_complete_a_run_that_came_as_a_table(lab, other):
    plain = replace(SERIES, case=replace(CASE, params=Params()))
    whole = replace(results(5, NOON.replace(day=2)), samples=(Samples(plain, {0: 1.0}),))
    with Store.open(lab.db, create=True) as store:
        store.add(whole)
    rows = lab.export("csv").splitlines()
    other.take(f"{rows[0]}\n{rows[-1]}")
    assert "0 new samples" in other.take(lab.export().splitlines()[4])
    assert other.runs() == [whole]


def test_a_renamed_host_takes_its_triage_along(lab, other):
    other.take(lab.export(), "--host", "new")
    with Store.open(other.db) as store:
        assert store.series() == [store.triage()[0].series] == [replace(SERIES, host="new")]


@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [
        ("abcdef00", "ABCDEF00", "for uuid"),
        ("abcdef00", "../../00", "for uuid"),
        ("1e-09", "NaN", "bad value nan"),
        ("1e-09", "1e999", "line 2"),
        ("1e-09", "1e300", "bad value 1e\\+300"),
        ("1e-09", '"1"', "bad value '1'"),
        ("1e-09", "true", "bad value True"),
        ("[0,2]", "[0,0]", "distinct"),
        ("[0,2]", f"[0,{2**70}]", "repetitions"),
        ("Xeon", "\\ud800", "not JSON"),
        ("Xeon", "\ud800", "line 2"),
        ("Xeon", "x" * 70000, "environment.cpu"),
        ('"Xeon"', "[" * 5000, "not JSON"),
        ('"threads":2', '"threads":NaN', "params.threads"),
        ('"simulated":true', '"simulated":false', "simulated"),
        ('"time":null', '"time":"2025-03-01T12:00"', "offset"),
        ('"sgxbench":1', '"sgxbench":2', "version 1"),
        ('"tag"', '"tags"', "tag"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_a_bad_record_is_refused(lab, good, bad, message):
    line = lab.export().splitlines()[0]
    assert json.loads(line)["uuid"] == parse_jsonl(line).runs[0].run.uuid
    with pytest.raises(UsageError, match=message):
        parse_jsonl(f"{line}\n{line.replace(good, bad)}")
