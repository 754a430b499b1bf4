"""A command in the setting gramine, with stand-ins for SGX and for Gramine's programs."""

import json
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from sgxbench.analysis.vocabulary import vocabulary_of
from sgxbench.cli import _ratio, run
from sgxbench.cli.main import main
from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError, WorkError
from sgxbench.records import Case, Params
from sgxbench.running import settings
from sgxbench.running._commands.programs import program_facts, require_same_program
from sgxbench.running.planning import _resources
from sgxbench.store import Store

ENGINE = 'command = ["./engine"]\n'
WALL_TIME = "includes building the enclave"
RENDER = """
import json, sys, jinja2
if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib
template = jinja2.Template(open(sys.argv[1]).read())
manifest = tomllib.loads(template.render(gramine={"runtimedir": lambda: "/runtime"}))
if "typo" in manifest["sgx"]:
    sys.exit("ERROR: manifest failed validation: extra keys not allowed @ data['sgx']['typo']")
json.dump(manifest, open(sys.argv[2], "w"))
"""
# The log's lines are those of Gramine 1.9.
LOAD = """
import json, os, sys
manifest = json.load(open(sys.argv[1] + ".manifest.sgx"))
loader, rule = manifest["loader"], "-" * 119
with open(loader["log_file"], "a") as log:
    if "DIRECT" not in os.environ:
        print(rule, "Gramine detected the following insecure configurations:", sep="\\n", file=log)
        if manifest["sgx"]["debug"]:
            print("  - sgx.debug = true   (this is a debug enclave)", file=log)
        print(rule, file=log)
    print(os.environ.get("LOGGED", ""), file=log)
words = open(loader["argv_src_file"].removeprefix("file:"), "rb").read().split(b"\\0")[:-1]
os.chdir(manifest["fs"]["start_dir"])
os.execve(manifest["libos"]["entrypoint"], words, os.environ | loader["env"] | {"INSIDE": "yes"})
"""


@pytest.fixture
def gramine(tmp_path, monkeypatch):
    """A host with 8 GiB of EPC. Gives the manifests that were signed."""
    (tools := tmp_path / "tools").mkdir()
    (tools / "render.py").write_text(RENDER)
    (tools / "load.py").write_text(LOAD)
    (signed := tools / "signed").touch()
    for name, script in {
        "gramine-manifest": f'exec {sys.executable} {tools}/render.py "$@"',
        "gramine-sgx-gen-private-key": 'echo key > "$1"',
        "gramine-sgx-sign": f'test -s "$2" && cp "$4" "$6" && (cat "$6"; echo) >> {signed}',
        "gramine-sgx": '[ "$1" = --version ] && exec echo "Gramine ${RELEASE-1.9}"\n'
        f'exec {sys.executable} -S {tools}/load.py "$@"',
    }.items():
        (tools / name).write_text(f"#!/bin/sh\n{script}\n")
        (tools / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tools), prepend=os.pathsep)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    monkeypatch.setattr(settings.Settings, "_sgx", SimpleNamespace(obstacle=None, epc_bytes=0))
    whole = _resources.Resources
    monkeypatch.setattr(
        _resources, "Resources", lambda *a: whole(*a[:4], dict.fromkeys(a[1], 8 << 30), a[5])
    )
    return lambda: [json.loads(line) for line in signed.read_text().splitlines()]


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for module in (_ratio, run):
        monkeypatch.setattr(module, "stop_on_signals", lambda: None)

    def invoke(*words, status=0):
        done = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert done.exit_code == status, done.stderr
        return done

    return invoke


def test_a_suite_runs_inside_after_a_set_up_outside_with_one_signature(gramine, suite, cli):
    suite(
        """command = ["./engine", "{folder}", "{rows}", ""]
setup = ["sh", "-c", "echo ${INSIDE-no} > {folder}/set-up"]
answer.expected = "no yes {rows} 3"
params.rows = { type = "int", default = 1, help = "Rows" }
metrics.query = { unit = "ms", title = "Query", pattern = '(\\d+) ms' }
[experiment.mine-size]
title = "By size"
benchmark = "mine/query"
settings = ["gramine"]
grid = { rows = [10, 20] }
""",
        'echo "$2 ms"; echo $(cat "$1/set-up") $INSIDE $2 $#',
    )
    cli("run", "mine", "--blocks", 2, "--db", "r.db")
    with Store.open(Path("r.db")) as store:
        results = store.results(store.runs()[0].uuid)
    assert sorted(list(each.values.values()) for each in results.samples) == [
        [0.01, 0.01],
        [0.02, 0.02],
    ]
    (manifest,) = gramine()
    proofs = results.evidence[0].proofs
    proved = {"gramine": "Gramine 1.9", "enclave": "hardware", "debug": "no", "edmm": "no"}
    assert proofs.items() >= proved.items()
    assert "ssbd" not in proofs
    assert manifest["loader"]["log_file"].endswith(f"/gramine/{proofs['manifest']}/log")
    assert results.run.environment["gramine"] == "Gramine 1.9"


def test_ratio_extends_the_manifest_and_says_what_the_time_holds(gramine, cli, tmp_path):
    options = ["sgx.enclave_size=2G", "sgx.debug=true", "loader.env.WHO=it is {{ me"]
    words = [f"--gramine={each}" for each in options]
    words += ["--setting=plain", "--setting=gramine", "--blocks=2", "--warm-up=0", "--counters"]
    done = cli("ratio", *words, "--json", "--", "sh", "-c", 'echo "$0 $WHO" >> seen')
    plain, inside = json.loads(done.stdout)
    assert (inside["proofs"]["enclave_size"], inside["proofs"]["debug"]) == ("2G", "yes")
    assert inside["proofs"]["counters"].startswith("skipped")
    assert list(inside["metrics"]) == ["time"]
    assert [WALL_TIME in note for note in inside["notes"]] == [False, True]
    assert "debug enclave" in inside["notes"][0]
    assert plain["notes"] == []
    assert "gramine" not in plain["proofs"]
    seen = (tmp_path / "seen").read_text().splitlines()
    assert sorted(seen) == ["sh "] * 2 + ["sh it is {{ me"] * 2
    assert gramine()[0]["libos"]["entrypoint"] == os.path.realpath(shutil.which("sh"))


def test_the_table_is_merged_and_its_text_stays_text(gramine, suite, measured):
    odd = '{{ 1 }} {% x "\\ \n é 😀'
    folder = suite(
        """command = ["./engine", "/dev/shm/data"]
gramine.sgx = { edmm_enable = true, max_threads = 5, trusted_files = ["file:data/"] }
gramine.fs.mounts = [{ type = "tmpfs", path = "/scratch" }]
gramine.loader.env.LD_LIBRARY_PATH = "/opt/lib"
gramine.loader.env.ODD = "{{ 1 }} {% x \\"\\\\ \\n é 😀"
"""
    )
    assert measured("gramine").proofs.items() >= {"edmm": "yes", "max_threads": "5"}.items()
    (manifest,) = gramine()
    assert manifest["loader"]["env"] == {
        "MALLOC_ARENA_MAX": "1",
        "LD_LIBRARY_PATH": "/gramine/lib:/opt/lib",
        "ODD": odd,
    }
    assert manifest["sgx"]["trusted_files"] == ["file:/runtime/", f"file:{folder}/data/"]
    assert manifest["sgx"]["preheat_enclave"] is False
    mounts = manifest["fs"]["mounts"]
    assert mounts[0] == {"path": "/gramine/lib", "uri": "file:/runtime"}
    assert [each["path"] for each in mounts[-2:]] == ["/dev/shm", "/scratch"]


def test_an_earlier_enclave_proves_nothing_of_a_run_outside(gramine, suite, measured, monkeypatch):
    suite()
    monkeypatch.setenv("LOGGED", "Emulating a raw syscall instruction. This degrades performance")
    assert measured("gramine").proofs["raw_system_calls"] == "emulated"
    monkeypatch.setenv("DIRECT", "1")
    with pytest.raises(WorkError, match="shows no enclave, so the setting is unproved"):
        measured("gramine")


def test_a_failure_has_the_output_the_log_and_advice(gramine, suite, measured, monkeypatch):
    suite(engine="echo starting; exit 1")
    monkeypatch.setenv("LOGGED", "error: There are no available TCS pages left for a new thread")
    said = "'starting', and Gramine's log ends 'error: There .*raise sgx.max_threads"
    with pytest.raises(WorkError, match=said):
        measured("gramine")


@pytest.mark.parametrize(
    ("table", "error", "said"),
    [
        (ENGINE + "gramine.sgx.typo = 1", WorkError, r"gramine-manifest failed: .*\['typo'\]"),
        ('command = ["no-such-engine"]', WorkError, "'no-such-engine' is not in PATH"),
        (ENGINE + 'gramine.sgx.enclave_size = "8G"', UsageError, "needs 8 GiB, .* 8 GiB of EPC"),
        (ENGINE + "gramine.processes = 9", UsageError, "needs 9 GiB"),
    ],
)
def test_what_cannot_start_says_why(gramine, suite, measured, table, error, said):
    suite(table)
    with pytest.raises(error, match=said):
        measured("gramine")
    assert gramine() == []


def test_a_host_without_gramine_or_sgx_skips_it(gramine, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    words = "ratio", "--blocks=2", "--warm-up=0", "--", "/bin/true"
    assert "skipped gramine: gramine-sgx is missing: install the package" in cli(*words).stderr
    monkeypatch.setattr(settings.Settings, "_sgx", SimpleNamespace(obstacle="SGX is off"))
    assert "SGX is off" in cli("ratio", "--setting=gramine", "--", "/bin/true", status=2).stderr


@pytest.mark.parametrize(
    ("option", "said"),
    [
        ("sgx.enclave_size=3G", "'3G': give a power of two"),
        ("sgx.enclave_size=4", "is 4: give a power of two"),
        ("sgx.enclave_size", "bad value 'sgx.enclave_size' for --gramine"),
        ("fs.mounts=[{", "bad value 'fs.mounts=[{' for --gramine"),
        ("enclave_size=4G", "gramine.enclave_size: unknown key"),
        ("processes=0", "gramine.processes"),
        ("libos.entrypoint=/bin/other", "leave out libos.entrypoint"),
        ("loader.log_level=none", "cannot be 'none'"),
        ("loader.env=1", "loader.env is 1"),
        ("loader.env.LD_LIBRARY_PATH.passthrough=true", "give it as text"),
    ],
)
def test_a_bad_key_is_refused(cli, option, said):
    assert said in cli("ratio", "--gramine", option, "--", "true", status=2).stderr


def test_a_benchmark_has_its_own_table(cli):
    done = cli("ratio", "scan/range", "--gramine", "processes=2", status=2)
    assert "--gramine is for a command" in done.stderr


def test_the_table_and_the_version_are_facts(gramine, suite, monkeypatch):
    def facts(table):
        suite(ENGINE + table)
        return program_facts([load_catalogue().benchmarks["mine/query"]])

    larger, first = facts('gramine.sgx.enclave_size = "2G"'), facts("")
    assert first["program.mine/query"] != larger["program.mine/query"]
    monkeypatch.setenv("RELEASE", "2.0")
    assert facts("") == first | {"gramine": "Gramine 2.0"}
    with pytest.raises(WorkError, match=r"Gramine became 'Gramine 2\.0' during the run"):
        require_same_program(load_catalogue().benchmarks["mine/query"], first)


@pytest.mark.parametrize(
    ("name", "metrics", "noted"),
    [
        ("mine/query", "", True),
        ("mine/query", "metrics.own = { unit = 's', title = 'Own', pattern = '(.*)' }", False),
        ("command/typed", "", True),
        ("calls/nginx", "", False),
    ],
)
def test_only_a_wall_time_is_said_to_hold_the_building(suite, name, metrics, noted):
    suite(ENGINE + metrics)
    notes = vocabulary_of(load_catalogue()).notes([Case("e", name, Params(), "gramine")])
    assert any(WALL_TIME in note for note in notes) == noted
