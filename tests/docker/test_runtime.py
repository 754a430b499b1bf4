"""What make asks of Docker, against a stand-in that records it."""

import csv
import hashlib
import os
import re
import shlex
import shutil
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SUM = "0123456789abcdef" * 4
STAND_IN = r"""#!/bin/sh
{ printf '%s\0' "$@"; echo; } >> "$HOME/calls"
if [ "$1" = "$FAILS" ]; then echo "permission denied" >&2; exit 1; fi
case $1 in
  info) echo "lab-1 [name=seccomp $ENGINE_OPTION]" ;;
  version) echo "${ENGINE_VERSION-}" ;;
  build) echo "a step of the build" ;;
esac
case "$*" in *--resume-or-start*) echo data > "$OUT/results.db"; exit "${STATUS:-0}" ;; esac
"""


class Checkout:
    def __init__(self, home):
        self.home, self.folder = home, home / "a checkout"
        shutil.copytree(ROOT / "docker", self.folder / "docker")
        shutil.copy(ROOT / "Makefile", self.folder)
        for name in ("cmake", "suites"):
            (self.folder / name).mkdir()
        (self.folder / "pyproject.toml").write_text('version = "1.2.3"\n')
        self.write("bin/docker", STAND_IN).chmod(0o755)

    def write(self, name, text=""):
        file = self.home / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def run(self, *command):
        env = {
            "PATH": f"{self.home}/bin:{os.environ['PATH']}",
            "HOME": str(self.home),
            "SGXBENCH_LOCK": str(self.home / "lock"),
            "SGXBENCH_TEST_ROOT": str(self.home / "host"),
        }
        return subprocess.run(
            command, cwd=self.folder, env=env, capture_output=True, text=True, check=False
        )

    def artifact(self, *variables):
        return self.run("make", "artifact", "RUNTIME=docker", *variables)

    def calls(self, verb):
        lines = (self.home / "calls").read_text().splitlines()
        return [line.split("\0")[:-1] for line in lines if line.startswith(f"{verb}\0")]


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def values(call, option):
    return [value for name, value in pairwise(call) if name == option]


def mounts(call):
    rows = csv.reader(values(call, "--mount"))
    fields = [dict(field.partition("=")[::2] for field in row) for row in rows]
    return {each["target"]: Path(each["source"]) for each in fields}


def command(call):
    return call[call.index("--") + 1 :]


@pytest.mark.parametrize("out", ["results", 'my "out", 12:30'])
def test_artifact_needs_no_toolchain_and_runs_as_the_caller(checkout, out):
    done = checkout.artifact(f"OUT={out}", "PROFILE=smoke", "PYTHON=false", "CXX=false")

    assert done.returncode == 0, done.stderr
    run, report, summary = checkout.calls("run")
    assert " ".join(command(run)) == (
        "sgxbench-suites:1.2.3-unknown run --profile smoke --resume-or-start "
        "--db /results/results.db"
    )
    assert (command(report)[1], command(summary)[1]) == ("report", "summary")
    [typed] = [each for each in values(report, "--env") if each.startswith("SGXBENCH_STARTED_AS=")]
    image = "IMAGE=sgxbench-suites:1.2.3-unknown"
    assert shlex.split(typed.partition("=")[2]) == [image, f"OUT={out}", "docker/sgxbench"]
    assert (values(summary, "--out"), values(summary, "--runtime")) == ([out], ["docker"])
    assert mounts(run) == {
        "/results": checkout.folder / out,
        "/cache/sgxbench": checkout.home / ".cache/sgxbench",
        "/run/sgxbench.lock": checkout.home / "lock",
    }
    assert (checkout.home / "lock").stat().st_mode & 0o777 == 0o444
    assert values(run, "--user") == [f"{os.getuid()}:{os.getgid()}"]
    assert values(run, "--hostname") == ["lab-1"]
    assert values(run, "--cap-drop") == ["ALL"]
    assert values(run, "--security-opt") == ["no-new-privileges"]
    assert (values(run, "--device"), values(run, "--network")) == ([], ["none"])


def test_only_the_import_sees_the_authors_files_and_cannot_change_them(checkout):
    folder = checkout.write("their files/a.csv").parent
    assert checkout.artifact(f"AUTHORS={folder}").returncode == 0
    first, *others = checkout.calls("run")
    assert (command(first)[1], command(first)[-1]) == ("import", "/authors")
    assert f'type=bind,"source={folder}","target=/authors",readonly' in first
    assert ["/authors" in mounts(call) for call in others] == [False] * 3


@pytest.mark.parametrize(("status", "containers"), [(1, 3), (125, 1), (130, 1)])
def test_only_a_failed_case_still_gets_its_report(checkout, status, containers):
    assert checkout.artifact(f"STATUS={status}").returncode != 0
    assert len(checkout.calls("run")) == containers


@pytest.mark.parametrize("verb", ["version", "build", "info"])
def test_nothing_is_measured_after_docker_fails(checkout, verb):
    done = checkout.artifact(f"FAILS={verb}")
    assert done.returncode != 0
    assert "permission denied" in done.stderr
    assert checkout.calls("run") == []


def test_an_sgx_host_passes_its_device_and_aesmd(checkout):
    device = checkout.write("host/dev/sgx_enclave")
    checkout.write("host/dev/sgx_provision")
    checkout.write("host/var/run/aesmd/aesm.socket")
    checkout.write("host/etc/sgx_default_qcnl.conf")
    checkout.artifact(f"SDK_SHA256={SUM}", f"SGX_RUNTIME_SHA256={SUM}")

    run = checkout.calls("run")[0]
    assert command(run)[0] == "sgxbench-suites-sgx:1.2.3-unknown"
    assert values(run, "--device") == ["/dev/sgx_enclave"]
    assert values(run, "--group-add") == [str(device.stat().st_gid)]
    assert mounts(run)["/var/run/aesmd"] == Path("/var/run/aesmd")
    assert "/etc/sgx_default_qcnl.conf" in mounts(run)
    assert values(run, "--network") == ["host"]


def test_the_container_sees_what_the_host_declares_but_keeps_its_own_name(checkout):
    for name in ("os-release", "sgxbench/rehearsal", "sgxbench/image"):
        checkout.write(f"host/etc/{name}")
    checkout.artifact(f"IMAGE=example/suites@sha256:{SUM}")
    run = checkout.calls("run")[0]
    assert mounts(run)["/run/host/os-release"] == Path("/etc/os-release")
    assert [name for name in mounts(run) if name.startswith("/etc")] == ["/etc/sgxbench/rehearsal"]
    assert f"SGXBENCH_IMAGE_DIGEST=sha256:{SUM}" in values(run, "--env")


@pytest.mark.parametrize(("mode", "lifted"), [("prctl", False), ("prctl and seccomp", True)])
def test_seccomp_is_lifted_only_where_it_forces_ssbd_on_a_measurement(checkout, mode, lifted):
    checkout.write(
        "host/sys/devices/system/cpu/vulnerabilities/spec_store_bypass",
        f"Mitigation: Speculative Store Bypass disabled via {mode}\n",
    )
    assert ("without seccomp" in checkout.artifact().stderr) == lifted
    assert ["seccomp=unconfined" in call for call in checkout.calls("run")] == [
        lifted,
        False,
        False,
    ]


def in_container(checkout, *words, **variables):
    settings = [f"{name}={value}" for name, value in variables.items()]
    return checkout.run("env", "IMAGE=suites:1", *settings, "docker/sgxbench", *words)


@pytest.mark.parametrize(
    ("user", "version", "words", "more"),
    [
        ("1:1", "23.0.0", ["run"], []),
        ("0:0", "23.0.0", ["run"], ["CHOWN", "DAC_OVERRIDE", "KILL", "SETGID", "SETUID"]),
        ("1:1", "23.0.0", ["run", "--counters"], ["PERFMON"]),
        ("1:1", "20.10.24+dfsg1", ["run", "--counters"], []),
        ("1:1", "23.0.0", ["ratio", "--", "./engine", "--counters"], []),
    ],
)
def test_a_container_gets_only_the_capabilities_that_it_needs(checkout, user, version, words, more):
    in_container(checkout, *words, CONTAINER_USER=user, ENGINE_VERSION=version)
    (run,) = checkout.calls("run")
    assert values(run, "--cap-add") == ["SYS_NICE", *more]


def test_each_suite_is_mounted_once_and_read_only(checkout):
    names = ("host/opt/sgxbench-suites/lab", 'a checkout/my "own", 1/mine', "many/a", "elsewhere")
    lab, mine, a, _ = (checkout.write(f"{name}/suite.toml").parent for name in names)
    checkout.write("many/private/key")
    (link := checkout.home / "many/b").symlink_to("../elsewhere")
    named = 'my "own", 1/mine/::~/many:../many/a'
    assert checkout.artifact(f"SGXBENCH_SUITES={named}", "IMAGE=suites:1").returncode == 0

    for call in checkout.calls("run"):
        own = [each for each in values(call, "--mount") if f'"target={checkout.home}' in each]
        assert [each.rpartition(",")[2] for each in own] == ["readonly"] * 4
        assert {str(each): each for each in (lab, mine, a, link)}.items() <= mounts(call).items()
        assert f"SGXBENCH_SUITES={lab.parent}:{mine}:{a.parent}:{a}" in values(call, "--env")


@pytest.mark.parametrize("variable", ["SGXBENCH_SUITES", "SGXBENCH_CONFIG"])
def test_what_is_not_there_is_refused_before_any_container(checkout, variable):
    done = in_container(checkout, "run", **{variable: "absent"})
    assert (done.returncode, checkout.calls("run")) == (2, [])
    assert "'absent'" in done.stderr


def test_a_rootless_engine_and_a_given_image(checkout):
    checkout.artifact("ENGINE_OPTION=name=rootless", "IMAGE=example/suites:1")
    run = checkout.calls("run")[0]
    assert (values(run, "--user"), command(run)[0]) == (["0:0"], "example/suites:1")
    assert checkout.calls("build") == []


@pytest.mark.parametrize(
    ("variables", "chosen", "said"),
    [
        (["PYTHON=true"], "host\n", "chose host, because this host has a C"),
        (["PYTHON=false"], "docker\n", "chose docker, because this host has no Python"),
        (["PYTHON=false", "FAILS=version"], "", r"no Python.*does not answer \(permission denied"),
    ],
)
def test_auto_says_what_it_chose_and_why(checkout, variables, chosen, said):
    done = checkout.run("env", *variables, "docker/choose-runtime", "true")
    assert (done.stdout, done.returncode) == (chosen, 0 if chosen else 2)
    assert re.search(said, done.stderr)


def test_auto_is_the_default_and_takes_docker_for_want_of_a_compiler(checkout):
    done = checkout.run("make", "artifact", "PYTHON=true", "CXX=false")
    assert "chose docker, because this host has no C++ compiler" in done.stderr
    assert len(checkout.calls("run")) == 3


@pytest.mark.needs("git")
def test_images_are_tagged_by_version_and_commit(checkout):
    git = ["git", "-c", "user.name=tests", "-c", "user.email=tests@localhost"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        checkout.run(*git, *words)
    commit = checkout.run(*git, "rev-parse", "HEAD").stdout[:12]

    done = checkout.run("make", "images", "BASE_IMAGE=ubuntu:24.04", "IMAGE_PREFIX=lab/")

    tags = [f"lab/sgxbench-{name}:1.2.3-{commit}" for name in ("suites", "dashboard")]
    assert done.stdout.split() == tags
    assert "leaving out suites-sgx" in done.stderr
    suites, _ = checkout.calls("build")
    assert values(suites, "--tag") == [tags[0], "lab/sgxbench-suites:1.2.3"]
    assert values(suites, "--build-arg") == ["BASE_IMAGE=ubuntu:24.04"]
    (checkout.folder / "suites/new.cpp").touch()
    assert f"{commit}-dirty" in checkout.run("make", "images").stdout


def test_a_missing_checksum_is_named_before_any_build(checkout):
    done = checkout.run("make", "images", f"SDK_SHA256={SUM}")
    assert done.returncode != 0
    assert "needs both SDK_SHA256 and SGX_RUNTIME_SHA256" in done.stderr
    assert not (checkout.home / "calls").exists()


@pytest.mark.parametrize("wrong", [None, "SDK_SHA256", "SGX_RUNTIME_SHA256"])
@pytest.mark.needs("curl")
def test_intels_files_are_unpacked_only_if_both_checksums_hold(checkout, wrong):
    system = checkout.run("sh", "-c", '. /etc/os-release; echo "$ID$VERSION_ID"').stdout.strip()
    name = system.capitalize() if system.startswith("debian") else f"{system}-server"
    installer = checkout.write(
        f"mirror/9.8/distro/{name}/sgx_linux_x64_sdk_9.8.7.6.bin",
        'install -D /dev/null "${1#--prefix=}/sgxsdk/bin/x64/sgx_sign"',
    )
    archive = installer.with_name("sgx_debian_local_repo.tgz")
    checkout.write("sgx_debian_local_repo/a.deb")
    checkout.run("tar", "-czf", archive, "-C", checkout.home, "sgx_debian_local_repo")
    shutil.copy(ROOT / "collector/sgxbench/host/sdk_install.py", checkout.folder / "docker")
    sums = [
        f"{key}={SUM if key == wrong else hashlib.sha256(file.read_bytes()).hexdigest().upper()}"
        for key, file in (("SDK_SHA256", installer), ("SGX_RUNTIME_SHA256", archive))
    ]
    mirror, intel = (checkout.home / "mirror").as_uri(), checkout.home / "intel"

    done = checkout.run(
        "env", *sums, "SDK_VERSION=9.8.7.6", f"SGX_DOWNLOADS={mirror}", "docker/fetch-sgx", intel
    )

    unpacked = {file.name for file in intel.glob("*")}
    if wrong:
        assert (done.returncode, unpacked) == (1, set())
        assert wrong in done.stderr
    else:
        assert (done.returncode, unpacked) == (0, {"sgxsdk", "sgx_debian_local_repo"}), done.stderr


def test_the_versions_in_docker_are_the_projects():
    def found(pattern, file):
        return re.search(pattern, (ROOT / file).read_text(), re.MULTILINE)[1]

    version = found(r'^version = "(.*)"', "pyproject.toml")
    assert found(r"sgxbench-dashboard:(.*)\}", "docker/compose.yaml") == version
