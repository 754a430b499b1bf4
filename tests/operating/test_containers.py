"""Nights and sweeps in an image, against a stand-in for Docker. tests/ansible has a real engine."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from sgxbench.analysis.changes.environments import changed_facts, known_facts
from sgxbench.cli.main import main
from sgxbench.errors import WorkError
from sgxbench.operating import _gate, _images
from sgxbench.running.drivers import find_driver
from sgxbench.running.planning._preparation import _differences
from sgxbench.store import Store

from .stand_in_docker import COMMIT, ID
from .sweep_lab import A, B

NIGHT = ["nightly", "mutex", "--profile=smoke", "--db=night.db", "--image=suites:1"]


def said(*words, status=0):
    done = CliRunner().invoke(main, words, catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def stored(db="night.db"):
    with Store.open(Path(db)) as store:
        return [store.results(run.uuid) for run in store.runs()]


def test_a_killed_night_stops_its_container_and_the_next_keeps_its_run(docker, until, monkeypatch):
    monkeypatch.setenv("SGXBENCH_TOKEN", "the-token")
    command = [sys.executable, "-m", "sgxbench", *NIGHT[:1], "scan", "--profile=quick", *NIGHT[3:]]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as killed:
        assert any(", block " in line for line in killed.stderr)
        killed.send_signal(signal.SIGKILL)
    until(lambda: docker("rm"))
    assert not Path("/proc", Path("pid").read_text()).exists()

    Path("old").touch()
    assert f"image_commit: {COMMIT}" in said(*NIGHT)

    first, second = stored()
    assert (first.run.status, second.run.status) == ("interrupted", "complete")
    for each in (first, second):
        assert (each.run.details["image_digest"], each.run.details["image_commit"]) == (ID, COMMIT)
    assert second.samples
    assert list(Path("night.db.scratch/nights").iterdir()) == []
    assert {call[call.index("--") + 1] for call in docker("run")} == {ID}
    assert "TOKEN" not in str(docker("run"))


def test_a_night_in_a_container_lands_under_its_hosts_present_name(docker):
    said(*NIGHT, "--host=lab")
    said("curate", "rename", "lab", "rack", "--db=night.db")
    assert "there are 2 so far" in said(*NIGHT, "--host=lab")
    assert [each.run.host for each in stored()] == ["rack", "rack"]


def test_a_caller_without_docker_is_told_who_chooses_the_image(docker):
    Path("forbidden").touch()
    assert "set sgxbench_image" in said(*NIGHT, status=2)
    assert "bad value '-v /:/x'" in said("nightly", "--image=-v /:/x", status=2)


def test_a_rehearsal_refuses_an_image_that_would_call_its_numbers_measured(docker, monkeypatch):
    monkeypatch.setattr("sgxbench.host.environment._REHEARSAL", "docker")
    assert "too old to label" in said(*NIGHT, status=2)


@pytest.mark.parametrize(
    ("words", "lock", "status", "why"),
    [
        (["serve"], "lock", 2, "does not run 'serve'"),
        (["--privileged", "run"], "lock", 2, "does not run '--privileged'"),
        ([], "lock", 2, "does not run nothing"),
        (["run", 1], "lock", 2, "not a list of words"),
        (["run", "--config", "nights/a.toml"], "lock", 2, "does not take '--config'"),
        (["list", "--config=nights/a.toml"], "lock", 2, "does not take '--config=nights"),
        (["run", "--host", "--", "--config=a"], "lock", 2, "does not take '--config=a'"),
        (["run", "--temporary-folder=nights"], "lock", 2, "does not take '--temporary"),
        (["run", "--resume", "--db=nights/a.db"], "lock", 2, "does not take '--resume'"),
        (["ratio", "--", "true"], "lock", 2, "does not take '--'"),
        (["measure", "mine/query", "script=nights/a.py"], "lock", 2, "does not take 'script="),
        (["ratio", "mine/query", "script=a, link"], "lock", 2, "does not take 'script="),
        (["run"], "link", 125, "not a plain file"),
    ],
)
def test_the_gate_refuses_what_is_not_a_measurement(docker, words, lock, status, why):
    Path("link").symlink_to("docker.json")
    ours, theirs = socket.socketpair()
    env = os.environ | {"IMAGE": ID, "CONTAINER_USER": "1:1", "SGXBENCH_LOCK": lock, "OUT": "."}
    heard = bytearray()
    with (
        theirs,
        subprocess.Popen([sys.executable, "-IS", _gate.__file__, "--serve"], stdin=theirs, env=env),
    ):
        assert _gate.call(ours, words, heard.extend, heard.extend) == status
    assert why in heard.decode()
    assert docker("run") == []


def test_a_host_with_a_container_points_to_its_command(docker, monkeypatch):
    failure = SimpleNamespace(result="fail", point="a point", detail="")
    monkeypatch.setattr("sgxbench.cli._checking.HardwareCheck.outcomes", lambda _: [failure])
    assert "see `sgxbench doctor`" in said("hardware-check", status=1)
    monkeypatch.setattr("sgxbench.running.drivers._CONTAINER_CHOICE", "docker")
    assert "see `sgxbench-container doctor`" in said("hardware-check", status=1)
    with pytest.raises(WorkError, match="run `sgxbench-container` in place of"):
        find_driver("absent")


def test_a_sweep_measures_where_provisioning_chose(lab):
    lab.set(files=lab.now["files"] | {_images.CHOICE: f"IMAGE={ID}"})
    lab.sweep(A, B)
    assert set(lab.now["programs"]) == {_images.COMMAND}
    assert {each.run.details["image_digest"] for each in stored("results/results.db")} == {
        "sha256:1"
    }


def test_a_sweep_resumes_only_in_its_own_image(lab):
    lab.set(faults={"1": "down"})
    lab.sweep(A, B, "--image=suites:2", status=4)
    assert set(lab.now["programs"]) == {"IMAGE=suites:2"}
    assert "--image suites:2`" in lab.sweep(A, B, status=2).output


def test_an_image_is_a_cause_only_when_its_libraries_change():
    released = {"image": "sgxbench-suites:0.1.0 (libraries 0a)", "os": "Debian 12"}
    same = {"image": "sgxbench-suites (libraries 0a)", "os": "Ubuntu 22.04"}
    other = same | {"image": "sgxbench-suites (libraries 0b)"}
    assert changed_facts(known_facts(released), known_facts(same)) == {}
    assert _differences(released, same) == _differences(released, released) == []
    assert [*changed_facts(known_facts(released), known_facts(other))] == ["image"]
    assert _differences(same, same | {"os": "Ubuntu 24.04"})


def test_a_rehearsal_labels_all_that_it_measures(docker, monkeypatch):
    monkeypatch.setattr("sgxbench.host.environment._REHEARSAL", "docker")
    assert "synthetic samples" in said("run", "mutex", "--profile=smoke", "--db=night.db")
    (night,) = stored()
    assert {night.run.source, *(each.series.source for each in night.samples)} == {"synthetic"}
    assert "synthetic in plain" in said("measure", "join/histogram", "rows=1000", "--repeat=1")
    assert "declares itself a rehearsal" in said("doctor")


def test_a_night_in_a_container_warns_of_an_open_finding(docker, monkeypatch):
    rows = ["host,time,benchmark,setting,unit,value"]
    for day in range(1, 17):
        rows += [
            f"a,2025-01-{day:02}T01:00Z,x,sgx,rows/s,{(100 if day < 9 else 80) + day % 3 / 10}"
        ]
    Path("nights.csv").write_text("\n".join(rows))
    said("import", "nights.csv", "--db=night.db")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    assert "\n::warning title=a (imported)%3A 1 series got worse::" in said(*NIGHT, "--host=a")
