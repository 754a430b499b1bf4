"""The Makefile's own logic, in a folder with a space in its name and a recording `sgxbench`."""

import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "a checkout"
    for name in ("cmake", "suites", "requirements", ".venv/bin"):
        (folder / name).mkdir(parents=True)
    for name in ("pyproject.toml", "CMakeLists.txt", "requirements/build.txt"):
        (folder / name).touch()
    shutil.copy(ROOT / "Makefile", folder)
    shutil.copytree(ROOT / "docker", folder / "docker")
    return folder


def make(checkout, *arguments):
    return subprocess.run(
        ["make", *arguments],
        cwd=checkout,
        env={"PATH": os.environ["PATH"]},
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize(
    ("status", "commands"),
    [(0, ["run", "report", "claims"]), (1, ["run", "report", "claims"]), (130, ["run"])],
)
def test_artifact_reports_after_a_failed_case_and_then_fails(checkout, status, commands):
    program = checkout / ".venv/bin/sgxbench"
    program.write_text(f'#!/bin/sh\necho "$1" >> calls\n[ "$1" != run ] || exit {status}\n')
    program.chmod(0o755)
    (checkout / "my out").mkdir()
    (checkout / "my out/results.db").write_text("a store")

    done = make(checkout, "--assume-old=.venv/built", "artifact-host", "OUT=my out")

    assert (checkout / "calls").read_text().split() == commands
    assert (done.returncode == 0) == (status == 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["artifact", "OUT="], "OUT is empty"),
        (["artifact", "RUNTIME=host", "CXX=false"], "install the package g++"),
        (["artifact", "RUNTIME=podman"], "unknown RUNTIME 'podman'"),
        (["build", "PYTHON=false"], "install the package python3"),
        (["build", "CXX=false"], "install the package g++"),
    ],
)
def test_what_is_missing_is_named_before_anything_is_installed(checkout, arguments, message):
    done = make(checkout, *arguments)
    assert done.returncode != 0
    assert message in done.stderr
    assert list((checkout / ".venv/bin").iterdir()) == []


def test_the_archive_has_the_committed_files_and_no_others(checkout):
    def git(*words):
        identity = ["-c", "user.name=tests", "-c", "user.email=tests@localhost"]
        subprocess.run(["git", *identity, *words], cwd=checkout, check=True, capture_output=True)

    assert "git checkout" in make(checkout, "dist").stderr
    (checkout / "pyproject.toml").write_text('version = "1.2.3"\n')
    (checkout / ".gitignore").write_text("/dist/\n")
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    (checkout / "results.db").touch()

    assert make(checkout, "dist").returncode == 0
    with tarfile.open(checkout / "dist/sgxbench-1.2.3.tar.gz") as archive:
        assert "sgxbench-1.2.3/Makefile" in archive.getnames()
        assert "sgxbench-1.2.3/results.db" not in archive.getnames()
    subprocess.run(["sha256sum", "-c", "SHA256SUMS"], cwd=checkout / "dist", check=True)
    (checkout / "CMakeLists.txt").write_text("changed")
    assert "uncommitted" in make(checkout, "dist").stderr
