"""The first release, run from this repository's history, beside today's dashboard and hosts."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from click.testing import CliRunner

from sgxbench.cli.main import main
from sgxbench.formats._jsonl import encoded
from sgxbench.store import Store

from ..needs import need

RELEASE = "10f4f9d"
ROOT = Path(__file__).parents[2]
# With no `site`, the editable install cannot put this checkout first.
PYTHON = [sys.executable, "-S"]
SERVE = """
import sys
from pathlib import Path
from werkzeug.serving import make_server
from sgxbench.definitions import load_catalogue
from sgxbench_dashboard.app import create_app
server = make_server("127.0.0.1", 0, create_app(Path(sys.argv[1]), load_catalogue(), token="t"))
print(server.port, flush=True)
server.serve_forever()
"""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The environment in which Python imports that release."""
    need("git")
    folder = tmp_path_factory.mktemp("released")
    parts = ["collector", "dashboard", "suites"]
    archive = subprocess.run(
        ["git", "-C", ROOT, "archive", RELEASE, *parts], capture_output=True, check=False
    )
    if archive.returncode:
        pytest.skip(f"this checkout's history lacks the commit {RELEASE}")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    path = os.pathsep.join(
        [*(str(folder / part) for part in parts[:2]), sysconfig.get_path("purelib")]
    )
    env = os.environ | {"PYTHONPATH": path, "SGXBENCH_TOKEN": "t"}
    where = [*PYTHON, "-c", "import sgxbench; print(sgxbench.__file__)"]
    assert subprocess.check_output(where, env=env, cwd=folder, text=True).startswith(str(folder))
    return env


@pytest.fixture
def old(released, tmp_path):
    def run(*words, status=0):
        command = [*PYTHON, "-m", "sgxbench", *map(str, words)]
        done = subprocess.run(
            command, env=released, cwd=tmp_path, capture_output=True, text=True, check=False
        )
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def new(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        done = CliRunner().invoke(main, [*map(str, words)], env={"SGXBENCH_TOKEN": "t"})
        assert done.exit_code == 0, done.output
        return done

    return run


def test_an_old_host_pushes_to_a_curated_dashboard(
    old, new, filled, night, app_of, on_loopback, tmp_path
):
    url = on_loopback(app_of(central := filled("central.db"), token="t"))
    (tmp_path / "nights.jsonl").write_bytes(encoded(map(night, range(13))))
    old("import", "nights.jsonl", "--db", "host.db")
    assert "sent 13 runs" in old("push", url, "--db", "host.db").stdout
    new("curate", "exclude", night(3).run.uuid, "--db", central)
    new("curate", "rename", "lab", "rack", "--db", central)
    name = new("regressions", "--db", central).stdout.split()[0]
    (tmp_path / "nights.jsonl").write_bytes(encoded([night(13)]))
    old("import", "nights.jsonl", "--db", "host.db")
    old("triage", name, "--as", "expected", "--db", "host.db")
    said = old("push", url, "--db", "host.db").stdout
    assert "sent 1 run, with 18 new samples and 3 new rulings; the server already had 13" in said
    with Store.open(central) as store:
        assert [run.host for run in store.runs()] == ["rack"] * 13
    assert f"{name}  expected  rack" in new("regressions", "--fail", "--db", central).stdout


def test_going_back_and_forward_again_as_the_manual_says(
    old, new, released, filled, night, tmp_path
):
    db = filled("results.db", map(night, range(14)))
    name = new("regressions", "--db", db).stdout.split()[0]
    new("curate", "rename", "lab", "rack", "--db", db)
    new("curate", "exclude", night(3).run.uuid, "--db", db)
    new("triage", name, "--as", "expected", "--db", db)
    assert "upgrade sgxbench" in old("export", "--db", db, status=2).stderr
    export = new("export", "--no-names", "--db", db)
    assert "2 records of curation" in export.stderr
    (tmp_path / "back.jsonl").write_text(export.stdout)
    old("import", "back.jsonl", "--db", "older.db")
    assert f"{name}  expected  lab" in old("regressions", "--fail", "--db", "older.db").stdout

    # The dashboard has gone back, and a host has not.
    filled("results.db", [night(14)])
    command = [*PYTHON, "-c", SERVE, "older.db"]
    with subprocess.Popen(command, env=released, cwd=tmp_path, stdout=subprocess.PIPE) as server:
        try:
            url = f"http://127.0.0.1:{int(server.stdout.readline())}"
            old("triage", name, "--as", "false-alarm", "--db", "older.db")
            said = new("push", url, "--db", db).output
        finally:
            server.kill()
    assert "sent 1 run, with 18 new samples and 0 new rulings" in said
    assert "fetched 3 rulings" in said
    assert "the curation of 'rack' stays here" in said

    (tmp_path / "all.jsonl").write_text(new("export", "--db", db).stdout)
    new("import", "all.jsonl", "--db", "older.db")
    one, other = (new("regressions", "--json", "--db", each).stdout for each in (db, "older.db"))
    assert one == other
    assert {(each["host"], each["triage"]) for each in json.loads(one)} == {("rack", "false-alarm")}
