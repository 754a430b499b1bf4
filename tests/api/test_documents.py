"""The command, the API and a notebook give the same documents."""

import csv
import io
import json
import subprocess
import sys
from dataclasses import replace
from datetime import date, datetime

import pyarrow as pa
import pytest
from click.testing import CliRunner

import sgxbench
from sgxbench.cli.main import main
from sgxbench.errors import UsageError
from sgxbench.records import Params

A, B = "0xd0003b9", "0xd0003d1"


@pytest.fixture
def db(filled, night):
    """One host's newest run is a sweep of fewer series, and another run has no sample."""
    nights = [night(n, host) for host in ("lab", "<b>&ü😀") for n in range(14)]
    sweep = night(14, tag="sweep", repetitions=2)
    empty = replace(night(15, status="interrupted"), samples=())
    return filled("lab.db", [*nights, replace(sweep, samples=sweep.samples[2:]), empty])


def command(db, *words):
    done = CliRunner().invoke(main, [*words, "--db", str(db)])
    assert done.exit_code == 0, done.output
    return done.stdout


def strictly(text):
    return json.loads(text, parse_constant=pytest.fail)


def as_cell(value, key=None):
    """A JSON value as a table holds it, or the other way for a time."""
    if key == "params" and isinstance(value, dict):
        return str(Params(value))
    if key in ("changed", "varied"):
        return dict(value)
    if isinstance(value, dict):
        return {name: as_cell(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [as_cell(each) for each in value]
    return value.isoformat() if isinstance(value, date) else value


@pytest.mark.parametrize("host", [None, "lab"])
def test_the_command_the_api_and_a_notebook_agree(db, app_of, host):
    tables, client = sgxbench.open(db), app_of(db).test_client()
    flags, query = (["--host", host], {"host": host}) if host else ([], {})
    for words, more, table in [
        (["regressions"], {}, tables.regressions(host=host)),
        (["claims"], {}, tables.claims(host=host)),
        (
            ["compare", A, B, "--tolerance", "3"],
            {"a": A, "b": B, "tolerance": 3},
            tables.compare(A, B, host=host, tolerance=3),
        ),
    ]:
        text = command(db, *words, *flags, "--json")
        printed = strictly(text)
        assert text.isascii()
        assert len({row.get("b", row)["host"] for row in printed}) == (1 if host else 2)
        answer = client.get(f"/api/v1/{words[0]}", query_string=query | more).json
        assert (answer if words == ["regressions"] else answer["items"]) == printed
        assert as_cell(table.to_pylist()) == as_cell(printed)
    runs = client.get("/api/v1/runs", query_string=query).json["items"]
    assert as_cell(tables.runs(host=host).to_pylist()) == runs


def test_samples_are_the_rows_of_the_csv_table(db):
    def spelled(value):
        if isinstance(value, bool):
            return "yes" if value else "no"
        return (
            value.isoformat()
            if isinstance(value, datetime)
            else ""
            if value is None
            else str(value)
        )

    header, *rows = csv.reader(io.StringIO(command(db, "export", "--format", "csv")))
    tables = sgxbench.open(str(db))
    samples = tables.samples()
    assert samples.column_names == header
    cells = [[*map(spelled, (row | {"run": None}).values())] for row in samples.to_pylist()]
    assert sorted(cells) == sorted(rows)
    assert tables.samples(host="lab").num_rows == 14 * 18 + 8
    sizes = {run["uuid"]: run["size"]["samples"] for run in tables.runs().to_pylist()}
    counts = {each["values"]: each["counts"] for each in samples["run"].value_counts().to_pylist()}
    assert counts == {uuid: size for uuid, size in sizes.items() if size}


def test_an_empty_table_has_the_same_columns(db, filled):
    full, empty = sgxbench.open(db), sgxbench.open(filled("empty.db"))
    for name in ("runs", "samples", "regressions", "claims"):
        table = getattr(empty, name)()
        assert (table.num_rows, table.schema) == (0, getattr(full, name)().schema)
        assert table.schema.field("source").type == pa.string()
    assert empty.regressions().schema.field("ended").type == pa.timestamp("us", "UTC")


def test_a_notebooks_mistakes_are_named_and_make_no_file(db, tmp_path):
    with pytest.raises(UsageError, match=r"no store at .*typo\.db"):
        sgxbench.open(tmp_path / "new/typo.db")
    assert not (tmp_path / "new").exists()
    with pytest.raises(UsageError, match="not an sgxbench store"):
        sgxbench.open(__file__)
    tables = sgxbench.open(db)
    for method in (tables.runs, tables.samples, tables.regressions, tables.claims):
        with pytest.raises(UsageError, match="did you mean 'lab'"):
            method(host="lap")
    for options, cause in [({"tolerance": -1}, "'-1'"), ({"tag": "swep"}, "'swep'")]:
        with pytest.raises(UsageError, match=cause):
            tables.compare(A, B, **options)


def test_a_notebook_follows_the_configuration_and_new_rulings(db, tmp_path):
    (tmp_path / "lax.toml").write_text("[alerts]\nleast_percent = 50")
    assert not any(sgxbench.open(db, tmp_path / "lax.toml").regressions()["alert"].to_pylist())
    tables = sgxbench.open(db)
    change = tables.regressions(host="lab").to_pylist()[0]
    assert change["alert"]
    command(db, "triage", change["finding"], "--as", "expected")
    assert set(tables.regressions(host="lab")["triage"].to_pylist()) == {"expected"}


def test_importing_the_package_loads_no_library_and_hides_no_builtin():
    code = "from sgxbench import *; import io, sys; assert open is io.open; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pyarrow", "pydantic", "sqlite3"} & set(loaded)


def test_stored_changes_are_printed_without_scipy(db):
    command(db, "regressions")
    words = ["-X", "importtime", "-m", "sgxbench", "regressions", "--json", "--db", db]
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True, check=True)
    assert len(strictly(done.stdout)) == 6
    assert "pydantic" in done.stderr
    assert not [name for name in ("scipy.", "pyarrow", "flask") if f" {name}" in done.stderr]


def test_a_number_that_is_not_finite_is_null(filled, night, app_of):
    def scaled(results, factor):
        each = results.samples[0]
        values = {repetition: value * factor for repetition, value in each.values.items()}
        return replace(results, samples=(replace(each, values=values),))

    db = filled("s.db", [scaled(night(n), 1e90 if n >= 8 else 1e-290) for n in range(14)])
    (change,) = strictly(command(db, "regressions", "--json"))
    assert (change["change"], change["interval"]) == (None, None)
    assert change["after"] == pytest.approx(1e98, rel=0.02)
    (row,) = strictly(command(db, "compare", A, B, "--json"))[0]["series"]
    assert (row["ratio"], row["interval"]) == (None, None)
    assert strictly(app_of(db).test_client().get("/api/v1/regressions").text) == [change]
    assert sgxbench.open(db).regressions()["change"].to_pylist() == [None]
