import html
import socket
import subprocess
import sys
from uuid import UUID

import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError
from sgxbench_dashboard.app import create_app
from sgxbench_dashboard.export._static_site import write_report


def report(db, out):
    return write_report(create_app(db, load_catalogue()), out)


def sgxbench(*words):
    command = [sys.executable, "-m", "sgxbench", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_a_new_report_replaces_the_old_and_keeps_the_users_files(store_of, tmp_path):
    out = tmp_path / "report"
    report(store_of({"host": "first"}), out)
    own = [out / "notes.txt", out / "static/mine.css", out / f"runs/{UUID(int=1)}/index.html"]
    for path in own:
        path.write_text("mine")
    index = report(store_of({"host": "second", "day": 2}, name="other.db"), out)
    assert "second" in index.read_text()
    assert [path.read_text() for path in own] == ["mine"] * 3
    assert list(own[2].parent.iterdir()) == [own[2]]


def test_a_users_index_is_refused_and_nothing_is_written(store_of, tmp_path):
    index = tmp_path / "site/index.html"
    index.parent.mkdir()
    index.write_text("mine")
    with pytest.raises(UsageError, match="would be overwritten"):
        report(store_of({}), index.parent)
    assert list(index.parent.iterdir()) == [index]
    assert index.read_text() == "mine"


def test_an_empty_store_gives_a_report(store_of, tmp_path):
    done = sgxbench("report", "--db", store_of(), "--out", tmp_path / "report")
    assert (done.returncode, done.stdout, done.stderr) == (0, f"{tmp_path}/report/index.html\n", "")


def test_a_file_that_is_no_store_gets_one_message_and_no_report(tmp_path):
    (tmp_path / "notes.db").write_text("not a database, but long enough to be mistaken for one")
    done = sgxbench("report", "--db", tmp_path / "notes.db", "--out", tmp_path / "report")
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert not (tmp_path / "report").exists()


def test_a_port_in_use_gets_one_message(store_of):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = sgxbench("serve", "--db", store_of(), "--port", taken.getsockname()[1])
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "--port" in done.stderr


def test_loading_the_commands_does_not_import_flask():
    code = "import sys, sgxbench_dashboard.commands; print('flask' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_report_made_in_a_container_shows_commands_that_start_one(
    store_of, tmp_path, monkeypatch
):
    monkeypatch.setenv("SGXBENCH_STARTED_AS", start := "IMAGE=mine OUT=results docker/sgxbench")
    page = html.unescape(report(db := store_of(), tmp_path / "report").read_text())
    assert f"{start} import" in page
    assert f" --db {db}" in page
