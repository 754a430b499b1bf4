import csv
import io
import json
import shlex
from dataclasses import fields, replace
from datetime import datetime, timezone
from pathlib import Path

import pytest

from sgxbench.records import Case, Evidence, Gap, Params, Run, RunResults, Samples, Series
from sgxbench.store import Store

HOST = '=HYPERLINK("x"),é'
CASE = Case("e", "join/rho", Params({"build_file": "a b.bin", "threads": 2}), "plain")
NOON = datetime(2025, 3, 1, 12, tzinfo=timezone.utc)
RESULTS = RunResults(
    Run("u", HOST, NOON, "synthetic", {"microcode": "0x2b", "kernel": "6.1"}, warnings=("w",)),
    (Samples(Series(HOST, "synthetic", CASE, "time", "s", "lower"), {0: 0.1 + 0.2, 2: -1e-9}),),
    (Gap(CASE, "failed", "line\nbreak"),),
    (Evidence(CASE, 2**63, {"ssbd": "off"}),),
)


@pytest.fixture(autouse=True)
def one_run(db):
    with Store.open(db, create=True) as store:
        store.add(RESULTS)


def test_json_lines_hold_enough_to_rebuild_the_run(sgxbench):
    [line] = sgxbench("export").stdout.splitlines()
    data = json.loads(line)

    def case(entry):
        params = Params(entry["params"])
        return Case(entry["experiment"], entry["benchmark"], params, entry["setting"])

    data |= {"time": datetime.fromisoformat(data["time"]), "warnings": tuple(data["warnings"])}
    run = Run(**{field.name: data[field.name] for field in fields(Run)})
    samples = tuple(
        Samples(
            Series(run.host, run.source, case(s), s["metric"], s["unit"], s["better"]),
            dict(zip(s["repetitions"], s["values"], strict=True)),
        )
        for s in data["series"]
    )
    gaps = tuple(Gap(case(g), g["kind"], g["reason"]) for g in data["gaps"])
    evidence = tuple(Evidence(case(e), e["answer"], e["proofs"]) for e in data["evidence"])
    assert RunResults(run, samples, gaps, evidence) == RESULTS


def test_csv_has_exact_values_and_no_formula(sgxbench):
    first, second = csv.DictReader(io.StringIO(sgxbench("export", "--format", "csv").stdout))

    assert (float(first["value"]), float(second["value"])) == (0.1 + 0.2, -1e-9)
    assert first["host"] == f"'{HOST}"
    assert shlex.split(first["params"]) == ["build_file=a b.bin", "threads=2"]
    assert first["time"] == "2025-03-01T12:00:00+00:00"
    assert (first["microcode"], first["kernel"], first["source"]) == ("0x2b", "6.1", "synthetic")


def test_exporting_to_a_full_disk_gets_one_message(sgxbench):
    with Path("/dev/full").open("w") as full:
        [message] = sgxbench("export", status=1, stdout=full).stderr.splitlines()
    assert "No space left" in message


def test_both_exports_say_which_values_are_simulated(sgxbench, db):
    series = Series(HOST, "synthetic", replace(CASE, setting="sim"), "time", "s", "lower")
    with Store.open(db, create=True) as store:
        store.add(RunResults(RESULTS.run, (Samples(series, {0: 1.0}),)))

    rows = csv.DictReader(io.StringIO(sgxbench("export", "--format", "csv").stdout))
    assert {row["setting"]: row["simulated"] for row in rows} == {"plain": "no", "sim": "yes"}
    exported = json.loads(sgxbench("export").stdout)["series"]
    assert {s["setting"]: s["simulated"] for s in exported} == {"plain": False, "sim": True}
