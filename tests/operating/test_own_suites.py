"""A suite from outside the checkout, in nights and sweeps."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from sgxbench.host.environment import read_environment
from sgxbench.operating import _gate, _images, _suites

from .own_suite import NIGHT, SUITE, write_mine
from .stand_in_docker import ID
from .sweep_lab import REVISIONS, A, B
from .test_confirm import finding
from .test_containers import said, stored

OURS = {"experiment": "mine-size", "benchmark": "mine/query", "setting": "plain"}
SMALL, LARGE = (OURS | {"params": {"rows": rows}} for rows in (1, 2))


@pytest.fixture
def mine(tmp_path, monkeypatch):
    (tmp_path / "settings").mkdir()
    (tmp_path / "settings/lab.toml").write_text('suites = ["../opt/sgxbench-suites"]')
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("SGXBENCH_SUITES", "")
    return write_mine(tmp_path / "opt/sgxbench-suites")


@pytest.fixture
def gate(docker, tmp_path, monkeypatch):
    """A provisioned host's, whose files are under the test's folder."""
    Path("container.env").write_text(f"IMAGE={ID}")
    Path("declared.json").write_text(json.dumps({"kernel": read_environment()["kernel"]}))
    monkeypatch.setattr(_images, "CHOICE", "container.env")
    monkeypatch.setattr(_images, "RESULTS", str(tmp_path / "results"))
    monkeypatch.setattr(_suites, "PROVISIONED", str(tmp_path / "opt/sgxbench-suites"))
    env = {"IMAGE": ID, "OUT": _images.RESULTS, "SGXBENCH_TEST_ROOT": str(tmp_path)}
    servers = []

    def connect():
        ours, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-IS", _gate.__file__, "--serve"]
            servers.append(subprocess.Popen(command, stdin=theirs, env=os.environ | env))
        return ours

    monkeypatch.setattr(_gate, "connect", connect)
    yield ["--declared=declared.json"]
    for server in servers:
        server.wait()


def test_nights_in_an_image_and_on_the_host_share_the_cache_and_take_the_options(docker, mine):
    options = ["--config=settings/lab.toml", "--fact=commit=a b=c", "--counters"]
    said(*NIGHT, *options, "--image=suites:1")
    Path("declared.json").write_text(json.dumps({"kernel": read_environment()["kernel"]}))
    said(*NIGHT, *options, "--declared=declared.json")

    first, second = stored()
    for night in (first, second):
        assert night.run.environment["commit"] == "a b=c"
        assert night.run.steering.request["counters"]
    speeds = [s for night in (first, second) for s in night.samples if s.series.unit == "rows/s"]
    assert max(speeds[0].values.values()) < min(speeds[1].values.values())


def test_a_provisioned_host_measures_its_suites_through_the_gate_or_itself(gate, mine, monkeypatch):
    said(*NIGHT, *gate)
    monkeypatch.setattr(_images, "CHOICE", "absent")
    said(*NIGHT, *gate)
    assert [
        (night.samples[0].series.case.benchmark, "image_digest" in night.run.details)
        for night in stored()
    ] == [
        ("mine/query", True),
        ("mine/query", False),
    ]


def test_the_gate_mounts_no_suite_of_the_callers(docker, gate, mine, monkeypatch):
    mine.parent.rename("runners")
    Path("runners.toml").write_text('suites = ["runners"]')
    refusal = said(*NIGHT, *gate, "--config=runners.toml", status=2)
    assert "lacks the suite 'mine': name its folder in sgxbench_suites" in refusal
    assert "runners" not in str(docker("run"))


def test_an_old_image_does_not_leave_a_suite_out_in_silence(docker, mine, monkeypatch):
    Path("old").touch()
    monkeypatch.setenv("SGXBENCH_SUITES", str(mine))
    assert "lacks the suite 'mine': its sgxbench is too old" in said(
        "nightly", "--db=night.db", "--image=suites:1", status=2
    )


def test_a_command_in_the_current_folder_gets_its_ratio(docker, mine, tmp_path):
    Path("sgxbench.toml").write_text('suites = ["~/opt/sgxbench-suites/mine"]')
    words = [
        "ratio",
        "--setting=plain",
        "--blocks=2",
        "--json",
        "--",
        "./opt/sgxbench-suites/mine/engine",
        "1",
        ".",
    ]
    env = os.environ | {"IMAGE": ID, "HOME": str(tmp_path)}
    done = subprocess.run([_gate.SCRIPT, *words], env=env, capture_output=True, text=True)
    assert len(json.loads(done.stdout)[0]["samples"]) == 2, done.stderr
    mount = f'type=bind,"source={mine}","target=/tmp/opt/sgxbench-suites/mine",readonly'
    assert mount in docker("run")[-1]


@pytest.fixture
def with_suite(lab):
    """The host has it, and the controller does not."""
    files = lab.now["files"] | {f"{_suites.PROVISIONED}/mine/suite.toml": SUITE}
    lab.set(files=files, suites=["join", "mine"], cases=[*lab.now["cases"], SMALL, LARGE])
    return lab


def test_the_headline_of_a_suite_that_only_the_host_has_is_swept_and_ruled_on(with_suite):
    lab = with_suite
    lab.set(cases=[*lab.now["cases"][:2], LARGE | {"speed": {REVISIONS[B]: 0.5}}])
    verdict = lab.sweep(A, B, "--headline", "--image=suites:1", status=1).stdout
    assert verdict.startswith("unsafe")
    assert "mine/query throughput rows=2" in verdict
    assert lab.now["measured"] == [["mine-size plain"]] * 4


def test_a_finding_in_the_suite_is_confirmed_only_on_a_host_that_has_it(lab):
    name = finding(lab, [(REVISIONS[A], 10, 1), (REVISIONS[B], 10, 0.7)], **OURS)
    assert "name its folder in sgxbench_suites" in lab.command("confirm", name, status=2).output
    assert lab.now["boots"] == []
    files = lab.now["files"] | {f"{_suites.PROVISIONED}/mine/suite.toml": SUITE}
    lab.set(files=files, cases=[OURS], speed={REVISIONS[B]: 0.7})
    assert f"{name} is confirmed" in lab.command("confirm", name, status=1).output
    assert lab.now["programs"][-1] == f"SGXBENCH_SUITES={_suites.PROVISIONED}"


def test_a_sweep_of_everything_is_refused_unless_the_host_loads_each_suite(lab, mine):
    refusal = lab.sweep(A, B, "--config=settings/lab.toml", status=2).output
    assert "icelake lacks the suite 'mine': name its folder" in refusal
    lab.set(files=lab.now["files"] | {f"{_suites.PROVISIONED}/mine/suite.toml": SUITE})
    assert "too old" in lab.sweep(A, B, "--image=suites:1", status=2).output
    assert lab.now["boots"] == []


def test_a_program_that_changes_between_boots_stops_the_sweep_until_it_is_back(with_suite):
    lab = with_suite
    lab.set(program={"1": "aaa", "3": "bbb"})
    stopped = lab.sweep(A, B, "--experiment=mine-size", status=1).output
    assert "the program of mine/query changed between boots, from aaa to bbb" in stopped
    assert (lab.stored(), lab.restored) == ([A, B], True)
    lab.set(program={"1": "aaa"})
    lab.sweep(A, B, "--experiment=mine-size")
    assert lab.stored() == [A, B, B, A]
