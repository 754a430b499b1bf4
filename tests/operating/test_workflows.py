"""No pull request's code can reach a lab host. Neither workflow linter checks that."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
WORKFLOWS = {path.name: path.read_text() for path in (ROOT / ".github/workflows").iterdir()}
HOSTED = re.compile(r"ubuntu-(\d\d\.04|latest)")
ON_MAIN = re.compile(r"github\.ref == 'refs/heads/main'( && [^|]*)?")
CHECKOUT = re.compile(r"actions/checkout@[0-9a-f]{40}")
INTELS_DATA = (
    "git clone --quiet --bare https://github.com/intel/Intel-Linux-Processor-Microcode-Data-Files "
    '"$RUNNER_TEMP/intel"'
)
OTHER_CODE = re.compile(r"\b(git|gh|curl|wget)\s|\$\{\{")


def parsed(text):
    return yaml.load(text, yaml.BaseLoader)  # The others read the key `on` as True.


def ways_in(text):
    """Any job that is not plainly on a hosted runner counts as the lab's."""
    workflow = parsed(text)
    events = {workflow["on"]} if isinstance(workflow["on"], str) else set(workflow["on"])
    found = set()
    for job in workflow["jobs"].values():
        if HOSTED.fullmatch(str(job.get("runs-on"))):
            continue
        found |= events - {"schedule", "workflow_dispatch"}
        if "uses" in job:
            found.add("another workflow")
        if not ON_MAIN.fullmatch(job.get("if", "")):
            found.add("any branch")
        for step in job.get("steps", []):
            if "uses" in step and not CHECKOUT.fullmatch(step["uses"]):
                found.add("an action")
            if step.get("with", {}).keys() - {"persist-credentials"}:
                found.add("another ref")
            if OTHER_CODE.search(step.get("run", "")) and step["run"] != INTELS_DATA:
                found.add("fetched or pasted code")
    return found


@pytest.mark.parametrize("name", WORKFLOWS)
def test_no_pull_request_reaches_the_lab(name):
    assert ways_in(WORKFLOWS[name]) == set()


@pytest.mark.parametrize(
    ("name", "old", "new", "way"),
    [
        ("ci.yml", "ubuntu-24.04", "self-hosted", "pull_request"),
        ("ci.yml", "ubuntu-24.04", "sgx", "pull_request"),
        ("ci.yml", "ubuntu-24.04", "${{ matrix.runner }}", "pull_request"),
        ("ci.yml", "ubuntu-24.04", "{group: lab}", "pull_request"),
        ("ci.yml", "runs-on: ubuntu-24.04", "uses: ./lab.yml", "another workflow"),
        ("nightly.yml", "workflow_dispatch:", "pull_request_target:", "pull_request_target"),
        ("nightly.yml", "workflow_dispatch:", "workflow_run:", "workflow_run"),
        ("nightly.yml", "workflow_dispatch:", "workflow_call:", "workflow_call"),
        ("nightly.yml", " && vars", " || vars", "any branch"),
        ("sweep.yml", "persist-credentials: false", "ref: refs/pull/1/head", "another ref"),
        ("sweep.yml", "actions/checkout", "actions/download-artifact", "an action"),
        ("releases.yml", "github.com/intel/", "github.com/other/", "fetched or pasted code"),
        ("releases.yml", " --bare", "", "fetched or pasted code"),
        ("releases.yml", "ubuntu-24.04", "sgx-controller", "any branch"),
        ("sweep.yml", "make build", "gh pr checkout 1; make", "fetched or pasted code"),
        ("sweep.yml", '"$HOST"', "${{ inputs.host }}", "fetched or pasted code"),
    ],
)
def test_a_planted_way_in_is_found(name, old, new, way):
    assert way in ways_in(WORKFLOWS[name].replace(old, new))


def test_a_sweep_and_a_night_take_turns_on_a_host():
    night = parsed(WORKFLOWS["nightly.yml"])["jobs"]["measure"]["concurrency"]
    sweep = parsed(WORKFLOWS["sweep.yml"])["jobs"]["sweep"]["concurrency"]
    assert "matrix.host" in night["group"]
    assert sweep["group"] == night["group"].replace("matrix.", "inputs.")
    assert night["cancel-in-progress"] == sweep["cancel-in-progress"] == "false"


@pytest.mark.parametrize(
    ("suites", "words"), [("", []), ("join,\n* $(id) --db=x", ["join", "*", "$(id)", "--db=x"])]
)
def test_the_nights_suites_stay_words(tmp_path, suites, words):
    (tmp_path / "sgxbench").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / "sgxbench").chmod(0o755)
    step = parsed(WORKFLOWS["nightly.yml"])["jobs"]["measure"]["steps"][0]["run"]
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "PROFILE": "quick", "SUITES": suites}
    said = subprocess.check_output(["bash", "-ec", step], env=env, cwd=tmp_path, text=True)
    assert said.split() == ["nightly", "--profile", "quick", "--", *words]


@pytest.fixture
def script(tmp_path):
    """Runs a workflow's script among programs that only print."""
    shutil.copytree(ROOT / ".github", tmp_path / ".github")
    (tmp_path / "pyproject.toml").write_text('version = "1.2"\n')
    programs = {"make": 'echo "${IMAGE_PREFIX}made:1.2-abc"', "docker": 'echo "$@"'}
    for name, line in (programs | {".ci/run": 'echo "CI with [$SGX_SDK]"'}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o755)

    def run(name, *words, **env):
        env |= {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HOME": str(tmp_path)}
        command = [tmp_path / ".github" / name, *words]
        return subprocess.run(command, env=env, capture_output=True, text=True, check=False)

    return run


def test_ci_has_the_sdk_or_says_that_it_has_not(script, tmp_path):
    assert "::warning::No enclave" in script("check").stdout
    said = script("check", SDK_SHA256="0" * 64).stdout
    assert said == f"made:1.2-abc\nCI with [{tmp_path}/.local/share/sgxbench/sgxsdk]\n"


def test_a_release_pushes_both_tags_of_its_own_version_only(script):
    assert script("release", "v1.3", "registry/Lab").returncode == 2
    pushed = script("release", "v1.2", "registry/Lab").stdout.splitlines()[1:]
    assert pushed == ["push registry/lab/made:1.2-abc", "push registry/lab/made:1.2"]
