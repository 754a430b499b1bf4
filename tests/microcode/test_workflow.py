"""The steps of releases.yml, against a real dashboard and a made-up repository."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from sgxbench.definitions import load_catalogue
from sgxbench_dashboard.app import create_app

from .made_up import ICE, SPR, git, listed, nights

ROOT = Path(__file__).parents[2]
JOBS, SWEEP = (
    yaml.load((ROOT / ".github/workflows" / name).read_text(), yaml.BaseLoader)[key]
    for name, key in (("releases.yml", "jobs"), ("sweep.yml", "on"))
)
TOKEN = "a long enough token"


@pytest.fixture
def controller(tmp_path):
    """Runs a step in a checkout. Gives what it printed, and its outputs."""
    shutil.copytree(ROOT / ".github", tmp_path / ".github")
    (tmp_path / ".venv").symlink_to(sys.prefix)
    (tmp_path / "sweeps").mkdir()

    def run(script, status=0, **env):
        (output := tmp_path / "output").write_text("")
        env |= {"HOME": tmp_path, "RUNNER_TEMP": tmp_path, "GITHUB_OUTPUT": output}
        env |= {"GITHUB_STEP_SUMMARY": "summary.md", "PATH": f"{tmp_path}:{os.environ['PATH']}"}
        options = {"capture_output": True, "text": True, "check": False}
        done = subprocess.run(["bash", "-ec", script], env=env, cwd=tmp_path, **options)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr, output.read_text().strip()

    return run


@pytest.fixture
def notice(controller, db, tmp_path):
    """The step's last command alone, on the store's own fleet."""

    def run(canary, status=0):
        (tmp_path / "fleet.json").write_text(json.dumps(listed(db)))
        script = ".venv/bin/python .github/notice_releases.py fleet.json sweeps/noticed.json"
        return controller(script, status, CANARY_HOST=canary)

    return run


def test_a_release_is_noticed_and_swept_once(controller, notice, intel, db, tmp_path, on_loopback):
    nights(db, "ice 100%", [("0xd000421", 3, 1)], cpu_signature=ICE)
    nights(db, "max", [("0x2c000500", 3, 1)], cpu_signature=SPR)
    git(tmp_path, "clone", "--bare", intel, "intel")
    url = on_loopback(create_app(db, load_catalogue(), token=TOKEN))
    env = {"SGXBENCH_URL": url, "SGXBENCH_TOKEN": TOKEN, "CANARY_HOST": "ice 100%"}
    said, output = controller(JOBS["notice"]["steps"][-1]["run"], **env)
    assert [line for line in said.splitlines() if line.startswith("::")] == [
        "::warning::ice 100%25 (synthetic) runs 20260210, and lacks 20300101, 20300303, "
        "with INTEL-SA-09001"
    ]
    assert output == "releases=20260210 20300303"
    assert "| max (synthetic) | 20300202 | no |" in (tmp_path / "summary.md").read_text()

    said, output = notice("ice 100%")
    assert (output, "::warning::" in said) == ("releases=", False)
    assert "has been started before" in said


@pytest.mark.parametrize(
    ("stays", "ago", "cause"),
    [
        ([("0xd000410", 5, 1)], 30, "it has stopped reporting"),
        ([("0xd000411", 1, 1)], 0, "no release has its revision, 0xd000411"),
        ([("0xd000410", 5, 1), ("0xd000421", 5, 0.8), ("0xd000410", 5, 1)], 0, "is unsafe on ice"),
    ],
)
def test_a_canary_is_left_alone(notice, db, stays, ago, cause):
    nights(db, "ice", stays, ago=ago, cpu_signature=ICE)
    said, output = notice("ice")
    assert (output, cause in said) == ("releases=", True), said


def test_only_a_named_canary_in_service_is_swept(notice, db):
    nights(db, "ice", [("0xd000410", 1, 1)], cpu_signature=ICE)
    assert "unknown host 'ise'" in notice("ise", status=1)[0]
    said, output = notice("")
    assert (output, "lacks 20260210" in said) == ("releases=", True)


def test_the_sweep_is_started_with_inputs_that_it_has(controller, tmp_path):
    (tmp_path / "gh").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / "gh").chmod(0o755)
    (step,) = JOBS["canary"]["steps"]
    words = controller(step["run"], **dict.fromkeys(step["env"], "@a $(id) *"))[0].splitlines()
    assert words[:5] == ["workflow", "run", "sweep.yml", "--ref", "main"]
    inputs = dict(word.split("=") for word in words[6::2])
    assert {*words[5::2]} == {"--raw-field"}
    assert {*inputs.values()} == {"@a $(id) *"}
    assert {"host", "releases"} <= inputs.keys() <= SWEEP["workflow_dispatch"]["inputs"].keys()
