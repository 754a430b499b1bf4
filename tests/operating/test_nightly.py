import json
import threading

import pytest
from click.testing import CliRunner
from werkzeug.serving import make_server

from sgxbench.cli.job_summary import bullets, table
from sgxbench.cli.main import main
from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError
from sgxbench.host.environment import read_environment
from sgxbench.operating.declared import drift, read_declared
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app

KERNEL = read_environment()["kernel"]


@pytest.fixture
def nightly(tmp_path, monkeypatch):
    """Gives the night's summary."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sgxbench.cli.run.stop_on_signals", lambda: None)

    def run(*words, declared=None, status=0, token="the-token"):
        (tmp_path / "declared.json").write_text(json.dumps(declared or {"kernel": KERNEL}))
        (summary := tmp_path / "summary.md").write_text("")
        env = {"GITHUB_STEP_SUMMARY": str(summary), "XDG_DATA_HOME": str(tmp_path)}
        env |= {"SGXBENCH_TOKEN": token, "SGXBENCH_URL": ""}
        options = ["--profile", "smoke", "--declared", "declared.json"]
        done = CliRunner(env=env).invoke(
            main, ["nightly", "mutex", *options, *words], catch_exceptions=False
        )
        assert done.exit_code == status, done.output
        return summary.read_text()

    return run


def runs_in(db):
    with Store.open(db) as store:
        return [run.uuid for run in store.runs()]


def test_drift_is_a_difference_in_fact_and_not_in_spelling():
    facts = {"microcode": "0xd0003d1", "turbo": "off", "smt": "unknown"}
    assert drift({"microcode": "0x0D0003D1", "Turbo": "Off "}, facts) == []
    lines = drift({"microcode": "0xd0003b9", "smt": "off", "trubo": "off"}, facts)
    assert [line.split()[0] for line in lines] == ["microcode", "smt", "trubo"]


@pytest.mark.parametrize("text", [None, "", "{}", "[]", '{"turbo": {}}'])
def test_a_state_that_declares_nothing_is_refused(tmp_path, text):
    if text is not None:
        (tmp_path / "declared.json").write_text(text)
    with pytest.raises(UsageError, match=r"declared\.json"):
        read_declared(tmp_path / "declared.json")


def test_a_drifted_host_is_not_measured(nightly, tmp_path):
    (tmp_path / "pin-before-sweep").touch()
    summary = nightly(declared={"kernel": "1.0", "smt": "<b>"}, status=3)
    for part in ("but is declared '1.0'", r"'\<b\>'", "a sweep has not restored"):
        assert part in summary
    with Store.open(tmp_path / "sgxbench/nightly.db") as store:
        (attempt,) = store.runs()
        assert (attempt.status, store.results(attempt.uuid).samples) == ("interrupted", ())
    assert "but is declared '1.0'" in attempt.warnings[0]


def test_a_host_declared_to_have_sgx_must_measure_an_enclave(nightly, monkeypatch):
    monkeypatch.setattr("sgxbench.services._nightly.read_environment", lambda: {"sgx": "yes"})
    monkeypatch.setattr("sgxbench.running.settings.installed_sdk", lambda: None)
    monkeypatch.setattr("sgxbench.running.planning._plan.installed_sdk", lambda: None)
    summary = nightly(declared={"sgx": "yes"}, status=1)
    assert "no enclave was measured" in summary
    assert "skipped 3 cases" in summary


def test_the_next_night_sends_what_a_failed_push_kept(nightly, tmp_path):
    with Store.open(central := tmp_path / "central.db", create=True):
        pass
    server = make_server("127.0.0.1", 0, create_app(central, load_catalogue(), token="the-token"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.port}"
    try:
        assert "The push failed" in nightly("--push", url, token="stale", status=4)
        assert runs_in(central) == []
        assert "The dashboard has every run" in nightly("--push", url)
    finally:
        server.shutdown()
    assert len(runs_in(central)) == 2
    assert runs_in(central) == runs_in(tmp_path / "sgxbench/nightly.db")


def test_findings_reach_the_summary(nightly, tmp_path):
    rows = ["host,time,benchmark,setting,unit,value,microcode"]
    for day in range(1, 17):
        value, revision = (100, "0xd0003b9") if day < 9 else (80, "0xd0003d1")
        rows += [f"a*b,2025-01-{day:02}T01:00Z,x|y,sgx,rows/s,{value + day % 3 / 10},{revision}"]
    (tmp_path / "nights.csv").write_text("\n".join(rows))
    CliRunner().invoke(main, ["import", "nights.csv"])
    summary = nightly("--host", "a*b", "--db", "results/results.db", "--fail", status=1)
    assert "Measured the smoke profile" in summary
    for part in (r"run of a\*b", "1 finding, 1 open", "release 20240312", r"| x\|y |", "imported"):
        assert part in summary


def test_what_is_said_on_the_dashboard_counts_the_same_night(nightly, tmp_path, on_loopback):
    rows = ["host,time,benchmark,setting,unit,value"]
    for day in range(1, 17):
        rows += [f"lab,2025-01-{day:02}T01:00Z,x,sgx,rows/s,{100 - 20 * (day > 8) + day % 3 / 10}"]
    (tmp_path / "nights.csv").write_text("\n".join(rows))

    def said(db, *words):
        return CliRunner().invoke(main, [*words, "--db", db]).stdout

    for db in ("own.db", "central.db"):
        said(db, "import", "nights.csv")
    said("central.db", "triage", said("central.db", "regressions").split()[0], "--as", "expected")
    said("central.db", "curate", "rename", "lab", "rack")
    url = on_loopback(create_app(tmp_path / "central.db", load_catalogue(), token="the-token"))
    night = ["--host", "lab", "--db", "own.db", "--fail"]
    assert "1 finding, 0 open" in nightly(*night, "--push", url)
    said("own.db", "triage", said("own.db", "regressions").split()[0], "--as", "open")
    assert "1 finding, 1 open" in nightly(*night, status=1)
    with Store.open(tmp_path / "own.db") as store:
        assert [run.host for run in store.runs()] == ["rack"] * 18


def test_a_retired_hosts_drift_fails_no_night(nightly):
    nightly("--host", "lab", "--db", "own.db")
    CliRunner().invoke(main, ["curate", "retire", "lab", "--db", "own.db"])
    assert "is retired" in nightly("--host", "lab", "--db", "own.db", declared={"kernel": "1.0"})


def test_text_stays_text():
    assert bullets(["a\n# [b](c)"]) == r"- a \# \[b\](c)"
    assert table(["h"], [["<i>|"]]).splitlines()[2] == r"| \<i\>\| |"
