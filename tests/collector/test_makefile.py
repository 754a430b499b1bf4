"""The Makefile's own logic, in a folder with a space in its name and a recording `sgxbench`."""

import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from sgxbench.running.drivers import describe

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
    [(0, ["run", "report", "summary"]), (1, ["run", "report", "summary"]), (130, ["run"])],
)
def test_artifact_reports_after_a_failed_case_and_then_fails(checkout, status, commands):
    program = checkout / ".venv/bin/sgxbench"
    program.write_text(f'#!/bin/sh\necho "$1" >> calls\n[ "$1" != run ] || exit {status}\n')
    program.chmod(0o755)
    (checkout / "my out").mkdir()
    (checkout / "my out/results.db").write_text("a store")

    done = make(
        checkout,
        "--assume-old=.venv/built",
        "--assume-old=build-for-host",
        "artifact-host",
        "OUT=my out",
    )

    assert (checkout / "calls").read_text().split() == commands
    assert (done.returncode == 0) == (status == 0)


def recorded(checkout, *variables, refuses=""):
    """The calls of `make artifact-host`, on a clock that stands at 1000."""
    programs = {
        "sgxbench": f'echo "$*" >> calls; [ "$1" != "{refuses}" ] || exit 2',
        "date": "echo 1000",
    }
    for name, text in programs.items():
        (checkout / ".venv/bin" / name).write_text(f"#!/bin/sh\n{text}\n")
        (checkout / ".venv/bin" / name).chmod(0o755)
    path = f"PATH={checkout}/.venv/bin:{os.environ['PATH']}"
    done = make(checkout, "--assume-old=build-for-host", "artifact-host", path, *variables)
    return (checkout / "calls").read_text().splitlines(), done.stderr


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        (["ARTIFACT_BEGAN=910"], "evaluation --seconds 180"),
        (["ARTIFACT_BEGAN=910", "MINUTES=10"], "evaluation --seconds 480"),
        (["ARTIFACT_BEGAN=700"], "evaluation --seconds 60"),
        (["ARTIFACT_BEGAN=700", "PROFILE=quick"], "quick"),
    ],
)
def test_an_evaluation_gets_the_time_that_the_set_up_has_left(checkout, variables, words):
    calls, said = recorded(checkout, *variables)
    assert calls == [f"run --profile {words} --resume-or-start --db results/results.db"]
    assert ("more than 5 min" in said) == words.endswith(" 60")


@pytest.mark.parametrize(("refuses", "after"), [("", ["run"]), ("import", [])])
def test_the_authors_files_are_imported_before_anything_is_measured(checkout, refuses, after):
    (first, *rest), _ = recorded(checkout, "AUTHORS=their files", refuses=refuses)
    assert first == "import --authors --db results/results.db -- their files"
    assert [call.split()[0] for call in rest] == after


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["artifact", "OUT="], "OUT is empty"),
        (["artifact", "MINUTES=1,5"], "bad MINUTES '1,5'"),
        (["artifact", "MINUTES=0"], "bad MINUTES '0'"),
        (["artifact", "MINUTES=9", "PROFILE=quick"], "leave out PROFILE, or MINUTES"),
        (["artifact", "AUTHORS=absent"], "bad AUTHORS 'absent'"),
        (["artifact", "AUTHORS=docker"], "bad AUTHORS 'docker'"),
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


@pytest.fixture
def builds(checkout):
    """Runs make, and gives the parts that it asked CMake for: none means all."""
    python = checkout / ".venv/bin/python"
    python.write_text('#!/bin/sh\n[ "$2" != pip ] || echo "$SGXBENCH_BUILD_ONLY" >> builds\n')
    python.chmod(0o755)

    def run(*arguments):
        (checkout / "builds").write_text("")
        done = make(checkout, "--assume-old=.venv/installed", *arguments)
        assert done.returncode == 0, done.stderr
        return [line.split() for line in (checkout / "builds").read_text().splitlines()]

    return run


def test_the_host_is_built_for_first_and_the_rest_when_asked(builds):
    level = describe().levels[-1]
    enclaves = ["enclaves"] * any(Path("/dev").glob("sgx*"))
    assert builds("build-for-host") == [[level, *enclaves]]
    assert builds("build-for-host") == []
    assert builds("build") == [[]]
    assert builds("build-for-host", "--assume-new=CMakeLists.txt") == [[]]


def test_a_checkout_that_moves_to_another_cpu_is_built_for_that(builds, checkout):
    for cpu, level in ("icelake-server", "avx512"), ("haswell", "avx2"), ("ivybridge", "baseline"):
        (checkout / "compiler").write_text(f"exec g++ -march={cpu} -dM -E -xc++ /dev/null")
        assert builds("build-for-host", "CXX=sh compiler", "PROFILE=smoke") == [[level, "enclaves"]]


@pytest.mark.needs("git")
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
