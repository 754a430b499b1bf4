import json
import tracemalloc
from dataclasses import replace
from datetime import datetime, timezone

import pytest

from sgxbench.errors import UsageError
from sgxbench.formats._jsonl import parse_jsonl
from sgxbench.records import (
    Attestation,
    Case,
    Evidence,
    Gap,
    Params,
    Run,
    RunResults,
    Samples,
    Series,
    Triage,
    _Naming,
)
from sgxbench.store import Store

HOST = '=HYPERLINK("x"),é'
NOON = datetime(2025, 3, 1, 12, 0, 0, 5, tzinfo=timezone.utc)
PARAMS = Params({"file": "a 'b'\n.bin", "threads": 2, "share": 0.5, "version": "2"})
CASE = Case("-e", "'join/rho", PARAMS, "sim")
SERIES = Series(HOST, "measured", CASE, "time", "s", "lower")
FACTS = {"microcode": "0x2b", "kernel": "6.1", "cpu": "Xeon"}
RULING = Triage(SERIES, "regression", (NOON, NOON), "expected", "a\nnote", NOON)
NAME = _Naming("0123abcd", SERIES, "regression", (NOON, NOON), "a run", True, NOON)
KEY = (HOST, "measured")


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
        store._add_namings([NAME])


def test_json_lines_lose_nothing(lab, other):
    for _ in range(2):
        other.take(lab.export())
        assert other.runs() == RUNS
        with Store.open(other.db) as store:
            assert (store.triage(), store._namings(KEY)) == ([RULING], [NAME])


@pytest.mark.parametrize("format_name", ["csv", "jsonl"])
def test_an_export_changes_nothing_in_its_own_store(lab, format_name):
    before = stamp(lab)
    assert "0 new samples" in lab.take(lab.export(format_name))
    assert (lab.runs(), stamp(lab)) == (RUNS, before)


def stamp(lab):
    with Store.open(lab.db) as store:
        return store._stamps()[KEY]


@pytest.mark.parametrize(
    "change",
    [
        {"run": replace(RUNS[2].run, status="complete")},
        {"run": replace(RUNS[2].run, details={"d": "f"})},
        {"samples": (Samples(SERIES, {1: 1.0}),)},
        {"gaps": (replace(RUNS[2].gaps[0], reason="another"),)},
        {"evidence": (Evidence(CASE, None, {"ssbd": "off"}),)},
        {"attestation": Attestation(b"quote", None, NOON)},
    ],
    ids=lambda change: next(iter(change)),
)
def test_each_kind_of_change_to_a_run_is_noted_once(lab, change):
    before = stamp(lab)
    with Store.open(lab.db) as store:
        for _ in range(2):
            store.add(replace(RUNS[2], **change))
        assert store._written_since(KEY, before.version) == {RUNS[2].run.uuid}
    assert (stamp(lab).version, stamp(lab).records) == (before.version + 1, before.records)
    assert stamp(lab).runs != before.runs


def test_a_fact_that_a_table_adds_to_its_run_is_noted(lab, other):
    table = lab.export("csv")
    other.take(table.replace("0x2b", ""))
    before = stamp(other)
    assert "0 new samples" in other.take(table)
    assert stamp(other).runs != before.runs


def test_another_tag_is_never_taken_or_dropped_in_silence(lab):
    said = lab.take(lab.export("csv").replace("trial", "sweep"))
    assert said.count("it has the tag trial, the file the tag sweep") == 3
    assert lab.runs() == RUNS
    untagged = lab.export().replace('"trial"', "null", 1)
    assert f"'{RUNS[0].run.uuid}': it had the tag trial, and now has no tag" in lab.take(untagged)
    assert [each.run.tag for each in lab.runs()] == [None, "trial", "trial", "trial"]
    assert "etagged" not in lab.take(untagged)


def test_an_export_of_one_host_or_from_a_time_on(lab):
    lab.take(lab.export(), "--host", "new")

    def exported(*options):
        reading = parse_jsonl(lab.command("export", *options))
        return [*reading.runs], [*reading.triage], [*reading.names]

    assert exported("--host", HOST) == (RUNS, [RULING], [NAME])
    assert exported("--host", HOST, "--since", NOON.isoformat()) == (RUNS[2:], [RULING], [NAME])
    assert exported("--host", HOST, "--since", "2025-03-02", "--no-names") == ([], [RULING], [])
    table = lab.command("export", "--format", "csv", "--since", "2025-03-01T13:00+01:00")
    assert table.count("join/rho") == 2 * 2 * 2
    for option in ("--host", "--since"):
        assert "'soon'" in lab.command("export", option, "soon", status=2)


def test_an_import_keeps_what_it_has_read_on_disk(lab, other, monkeypatch):
    monkeypatch.setattr("sgxbench.services._importing._BYTES_IN_MEMORY", 1)
    monkeypatch.setattr("sgxbench.services._importing.load_catalogue", lambda: None)
    line = lab.export().splitlines()[0].replace("[0,2]", str([*range(502)]))
    line = line.replace("1e-09", "0.5," * 500 + "1")

    def peak(runs):
        lines = (line.replace("abcdef00", f"{number:08}") for number in range(runs))
        (path := lab.folder / "many.jsonl").write_text("\n".join(lines))
        tracemalloc.start()
        try:
            other.command("import", path)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # In memory, 20 more runs would take over 600 kB.
    peak(1)
    assert peak(22) - peak(2) < 300_000
    assert [len(run["'join/rho", "time"]) for run in other.values()] == [502] * 22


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
        assert store._namings(("new", "measured")) == []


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
