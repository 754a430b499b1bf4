"""One damaged byte in stored text, which SQLite's own check does not see."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from sgxbench.cli.main import main
from sgxbench.errors import UsageError
from sgxbench.formats._jsonl import encoded
from sgxbench.pushing.receiving import receive
from sgxbench.store import Store

STORE = Path(__file__).with_name("stores") / "version-3.sqlite"
COLUMNS = {
    "runs": "time source environment status warnings details",
    "gaps": "kind",
    "evidence": "answer proofs",
    "attestations": "time",
    "cases": "params",
    "series": "better",
    "triage": "direction state window_start time",
    "names": "direction window_end",
}


@pytest.fixture
def db(tmp_path):
    return Path(shutil.copy(STORE, tmp_path / "a.db"))


def damage(db, table, column, byte):
    """In every row. Gives the runs' UUIDs."""
    with closing(sqlite3.connect(db)) as connection, connection:
        changed = connection.execute(
            f"UPDATE {table} SET {column} = CAST(? AS TEXT) || substr({column}, 2)", (byte,)
        )
        assert changed.rowcount
        return [uuid for (uuid,) in connection.execute("SELECT uuid FROM runs")]


def said(db, *words, status):
    done = CliRunner().invoke(main, [*map(str, words), "--db", str(db)], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stderr


@pytest.mark.parametrize(
    ("table", "column", "byte"),
    [
        *((table, column, b"x") for table, names in COLUMNS.items() for column in names.split()),
        ("runs", "environment", b"\xff"),
        ("gaps", "reason", b"\xff"),
        ("series", "unit", b"\xff"),
    ],
)
def test_it_is_named_and_no_backup_is_made(db, tmp_path, table, column, byte):
    uuids = damage(db, table, column, byte)
    for text in (said(db, "export", status=2), said(db, "backup", tmp_path, status=1)):
        assert f"malformed {column} in" in text
        if table in ("runs", "gaps", "evidence", "attestations"):
            assert any(uuid in text for uuid in uuids)
    assert [*tmp_path.glob("*.db")] == [db]


@pytest.mark.parametrize(
    ("table", "column", "text"),
    [
        ("runs", "environment", "[1]"),
        ("runs", "environment", '{"microcode": 1}'),
        ("runs", "details", "null"),
        ("runs", "warnings", '"text"'),
        ("cases", "params", "[1]"),
        ("evidence", "proofs", '{"ssbd": []}'),
    ],
)
def test_json_of_the_wrong_shape_is_named(db, tmp_path, table, column, text):
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute(
            f"UPDATE {table} SET {column} = ? WHERE {column} = (SELECT max({column}) FROM {table})",
            (text,),
        )
    assert f"malformed {column} in" in said(db, "export", status=2)
    assert f"malformed {column} in" in said(db, "backup", tmp_path, status=1)


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (b"01-07T02:00:00.0", b"01-0xT02:00:00.0"),
        (b"-000000000007", b"-00000000000x"),
        (b"summaries_by_run", b"summaries_by\xffrun"),
    ],
    ids=["time", "uuid", "schema"],
)
def test_a_byte_in_a_table_or_its_index_gives_no_traceback(db, tmp_path, good, bad):
    said(db, "regressions", status=0)
    whole = db.read_bytes()
    places = [match.start() for match in re.finditer(good, whole)]
    statuses = set()
    for number, place in enumerate(places):
        (copy := tmp_path / f"{number}.db").write_bytes(
            whole[:place] + bad + whole[place + len(bad) :]
        )
        done = CliRunner().invoke(main, ["regressions", "--db", str(copy)], catch_exceptions=False)
        statuses.add(done.exit_code)
    assert statuses - {0} == {2}


def test_the_one_run_is_named_to_readers_and_writers(db):
    with Store.open(db) as store:
        results = store.results(store.runs()[3].uuid)
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute("UPDATE runs SET environment = '{' WHERE uuid = ?", (results.run.uuid,))
    message = f"malformed environment in run '{results.run.uuid}'"
    for command in ("regressions", "claims"):
        assert message in said(db, command, status=2)
    # Not as a conflict, which would blame the upload.
    with pytest.raises(UsageError, match=message):
        receive(db, encoded([results]).decode())
