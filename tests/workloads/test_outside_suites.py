"""Suites outside the checkout: how they are found, refused and run."""

import json

import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError
from sgxbench.store import Store

ENGINE = 'command = ["./engine"]\n'
EXPERIMENT = '[experiment.mine-size]\ntitle = "By size"\nbenchmark = "mine/query"\n'
QUERY = f"""command = ["./engine", "{{rows}}"]
params.rows = {{ type = "int", default = 1000, help = "Rows" }}
metrics.throughput = {{ unit = "rows/s", title = "Throughput", pattern = '([0-9.]+) rows/s' }}
{EXPERIMENT}settings = ["plain"]
grid = {{ rows = [10, 20] }}
"""


def stored(path):
    with Store.open(path) as store:
        return [store.results(run.uuid) for run in store.runs()]


def test_a_suite_is_found_by_the_variable_or_the_configuration(suite, tmp_path, monkeypatch):
    suite()
    monkeypatch.chdir(tmp_path / "mine")
    for named in (".", "../mine/", f":{tmp_path}/mine::.", ".."):
        monkeypatch.setenv("SGXBENCH_SUITES", named)
        assert list(load_catalogue().suites)[-1] == "mine"
    monkeypatch.delenv("SGXBENCH_SUITES")
    assert "mine" not in load_catalogue().suites
    (tmp_path / "lab.toml").write_text('suites = ["mine"]')
    monkeypatch.setenv("SGXBENCH_CONFIG", "../lab.toml")
    assert load_catalogue().benchmarks["mine/query"].command.folder == tmp_path / "mine"


@pytest.mark.parametrize(
    ("name", "said"),
    [("join", "both be the suite 'join'"), ("my suite", "not one word"), ("", "no suite.toml")],
)
def test_a_bad_folder_is_refused(tmp_path, monkeypatch, name, said):
    if name:
        (tmp_path / name).mkdir()
        (tmp_path / name / "suite.toml").touch()
    monkeypatch.setenv("SGXBENCH_SUITES", str(tmp_path / name))
    with pytest.raises(UsageError, match=said):
        load_catalogue()


@pytest.mark.parametrize(
    ("rest", "said"),
    [
        ("", "needs a `command`"),
        ('command = "./engine --fast"', "command: write a list of words"),
        ("command = []", "at least 1 item"),
        (ENGINE + 'params.rows = { type = "int", default = 1, help = "" }', "nothing uses .*rows"),
        (ENGINE + 'params.folder = { type = "file", default = "", help = "" }', "rename"),
        (ENGINE + 'metrics.rate = { unit = "rows/s", title = "" }', "needs a pattern"),
        (ENGINE + "metrics.t = { unit = 's', title = '', pattern = '[0-9]+' }", "0 groups"),
        (ENGINE + "metrics.t = { unit = 's', title = '', pattern = '(' }", "not a regular"),
        (ENGINE + "metrics.t = { unit = 'tpmC', title = '', pattern = '(.)' }", "`better`"),
        ('command = ["{a}"]\nparams.a = { type = "file", default = "", help = "" }', "a choice"),
        (ENGINE + "answer = {}", "needs `expected`"),
        (ENGINE + 'own_enclave.ssbd = ["./engine"]', "own_enclave 'ssbd'"),
        (ENGINE + 'data_set = "tpch"', "not for a command"),
        (ENGINE + EXPERIMENT + 'settings = ["plain", "sgx"]', "setting for a command 'sgx'"),
        (ENGINE + EXPERIMENT + 'grid.benchmark = ["mine/query", "join/rho"]', "only some are"),
        (QUERY.replace("[10, 20]", str([*range(10_001)])), "limit of 10,000 points"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_mistake_names_its_file_and_cause(suite, rest, said):
    folder = suite(rest)
    with pytest.raises(UsageError, match=said) as refusal:
        load_catalogue()
    assert str(refusal.value).startswith(str(folder / "suite.toml"))


def test_a_run_keeps_samples_facts_and_failures(suite, sgxbench, tmp_path):
    grid = '[experiment.mine-scan]\ntitle = "Ours"\nbenchmark = "scan/range"\ngrid.bytes = "4KB"'
    suite(QUERY + grid, '[ "$1" = 10 ] || { echo no room; exit 1; }; echo "$1 rows/s"')
    run = "run", "mine", "--blocks", 2, "--setting", "plain", "--db", "r.db"
    done = sgxbench(*run, "--fact", "commit=abc123", status=1)
    assert "rows=20 (mine-size, plain): the command exited with status 1" in done.stderr
    [first] = stored(tmp_path / "r.db")
    assert [dict(s.values) for s in first.of("mine-size", "throughput")] == [{0: 10, 1: 10}]
    assert len(first.of("mine-scan", "throughput")) == 1
    assert first.run.environment["commit"] == "abc123"
    assert "'no room'" in first.gaps[0].reason

    suite(QUERY, 'echo "$1 rows/s"')
    sgxbench(*run)
    before, after = (each.run.environment for each in stored(tmp_path / "r.db"))
    assert {name for name in after if after[name] != before[name]} == {"program.mine/query"}
    assert "'kernel' is read from the host" in sgxbench(*run, "--fact", "kernel=1", status=2).stderr

    suite(QUERY.replace('unit = "rows/s"', 'unit = "B/s"') + grid, 'echo "$1 rows/s"')
    assert "give the corrected metric a new name" in sgxbench(*run, status=1).stderr
    assert stored(tmp_path / "r.db")[-1].of("mine-scan", "throughput")


def test_a_program_that_is_rebuilt_in_a_run_gives_no_sample(suite, sgxbench, tmp_path):
    suite('setup = ["sh", "-c", "echo >> engine"]\n' + QUERY, "echo 1 rows/s")
    done = sgxbench("run", "mine", "--db", "r.db", status=1)
    assert f"changed while it was measured, last of all '{tmp_path}/mine/engine'" in done.stderr
    assert not stored(tmp_path / "r.db")[0].samples


def test_list_shows_a_suite_of_the_configuration(suite, sgxbench, tmp_path, monkeypatch):
    suite(QUERY)
    monkeypatch.delenv("SGXBENCH_SUITES")
    (tmp_path / "lab.toml").write_text('suites = ["mine"]')
    listed = json.loads(sgxbench("list", "--json", "--config", "lab.toml").stdout)
    assert listed["experiments"][-1]["benchmarks"] == ["mine/query"]
