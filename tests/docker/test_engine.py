"""The images without SGX, on a real engine. `make test-containers` runs these."""

import fcntl
import json
import os
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import pytest
import requests
from tests.operating.own_suite import ENGINE, NIGHT, write_mine

from sgxbench.operating._places import Place
from sgxbench.operating.remote import RemoteHost

ROOT = Path(__file__).parents[2]
BASE_IMAGE = os.environ.get("SGXBENCH_TEST_BASE_IMAGE")
NOBODY = 65534

pytestmark = [
    pytest.mark.skipif(
        not BASE_IMAGE,
        reason="needs a Docker engine: run `make test-containers`",
    ),
    pytest.mark.xdist_group("docker-engine"),
]


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def id_of(image):
    return output("docker", "image", "inspect", "--format={{.Id}}", image)


def read_up_to(words, lines):
    seen = []
    for line in lines:
        if words in line:
            return
        seen.append(line)
    pytest.fail(f"it ended without saying {words!r}:\n{''.join(seen)}")


class Caller:
    """A user who is not root, may use the engine, and has no compiler or Python."""

    def __init__(self, home):
        self.home, self.checkout = home, home / "a checkout"
        self.uid, self.become = os.getuid(), {}
        for name in ("cmake", "collector", "dashboard", "docker", "requirements", "suites"):
            shutil.copytree(ROOT / name, self.checkout / name)
        for file in filter(Path.is_file, (ROOT / ".dockerignore", *ROOT.glob("[!.]*"))):
            shutil.copy(file, self.checkout)
        if self.uid == 0:
            engine = output("docker", "context", "inspect", "-f", "{{.Endpoints.docker.Host}}")
            group = Path(engine.removeprefix("unix://")).stat().st_gid
            self.uid = NOBODY
            self.become = {"user": NOBODY, "group": NOBODY, "extra_groups": [group]}
            output("chown", "-R", f"{NOBODY}:{NOBODY}", home)

    def make(self, *arguments):
        env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
        env |= {
            "HOME": str(self.home),
            "XDG_CACHE_HOME": str(self.home / "cache"),
            "SGXBENCH_LOCK": str(self.home / "lock"),
            "BASE_IMAGE": BASE_IMAGE,
            "IMAGE_PREFIX": "test/",
        }
        command = ["make", "--no-print-directory", "PYTHON=false", "CXX=false", *arguments]
        return command, {"cwd": self.checkout, "env": env, **self.become}


@pytest.fixture(scope="module")
def caller():
    # Not under tmp_path, which only its owner may enter.
    with tempfile.TemporaryDirectory() as home:
        yield Caller(Path(home))


@pytest.fixture(scope="module")
def images(caller):
    command, options = caller.make("images", "SDK_SHA256=")
    suites, dashboard = output(*command, **options).split()
    yield {"suites": suites, "dashboard": dashboard}
    for tag in (suites, dashboard):
        output("docker", "rmi", "--no-prune", tag, tag.rpartition("-")[0])


@pytest.mark.parametrize("name", ["suites", "dashboard"])
def test_an_image_has_no_compiler_and_its_user_is_not_root(images, name):
    run = ["docker", "run", "--rm", "--network", "none", "--entrypoint", "sh", images[name]]
    assert output(*run, "-c", "id -u; command -v g++ cmake ninja; true") == "10001"


def test_artifact_waits_for_the_hosts_lock_resumes_and_leaves_the_callers_files(
    caller, images, until
):
    out = caller.checkout / "my out, 12:30"
    command, options = caller.make("artifact", "RUNTIME=docker", "PROFILE=smoke", f"OUT={out.name}")

    def runs():
        export = ["env", f"IMAGE={images['suites']}", f"OUT={out}", "docker/sgxbench", "export"]
        lines = output(*export, **options).splitlines()
        return list(map(json.loads, lines))

    with (caller.home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        pipe = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
        with subprocess.Popen(command, **pipe, **options) as first:
            read_up_to("waiting for it", first.stderr)
            fcntl.flock(lock, fcntl.LOCK_UN)
            for _ in range(3):
                read_up_to(", block ", first.stderr)
            os.killpg(first.pid, signal.SIGINT)
            first.stderr.read()
    until(lambda: not output("docker", "ps", "-q", "--filter", f"ancestor={images['suites']}"))
    assert not (out / "report").exists()
    _, interrupted = runs()

    assert f"{out.name}/report/index.html" in output(*command, **options)

    assert (out / "report/index.html").is_file()
    assert {file.stat().st_uid for file in (out, *out.rglob("*"))} == {caller.uid}
    _, run = runs()  # The modelled run comes first.
    assert run["uuid"] == interrupted["uuid"]
    assert (run["host"], run["status"]) == (platform.node(), "complete")
    assert run["environment"]["image"].startswith("sgxbench-suites (libraries ")
    assert run["environment"]["os"] == platform.freedesktop_os_release()["PRETTY_NAME"]
    assert run["details"]["image_digest"] == id_of(images["suites"])
    assert "force" not in run["environment"]["store_bypass"]


def test_a_night_needs_only_docker_and_keeps_what_it_measured_when_cancelled(
    images, sgxbench, tmp_path
):
    night = ["nightly", "scan", "--db=night.db", f"--image={images['suites']}"]
    pipe = {"stderr": subprocess.PIPE, "text": True, "cwd": tmp_path}
    with subprocess.Popen([sys.executable, "-m", "sgxbench", *night], **pipe) as cancelled:
        for _ in range(2):
            read_up_to(", block ", cancelled.stderr)
        cancelled.terminate()
        assert "What was measured is kept" in cancelled.stderr.read()
    assert not output("docker", "ps", "-aq", "--filter", f"ancestor={images['suites']}")
    run = json.loads(sgxbench("export", "--db=night.db").stdout)
    assert (run["status"], run["details"]["image_digest"]) == (
        "interrupted",
        id_of(images["suites"]),
    )
    assert run["series"]


def test_a_night_measures_a_configured_suite_and_the_servers(images, sgxbench, tmp_path):
    """If the tests run as root, so does the container."""
    (write_mine(tmp_path) / "engine").write_text(f"{ENGINE}! touch written\n")
    (tmp_path / "lab.toml").write_text('suites = ["mine"]')
    image = images["suites"]
    sgxbench(*NIGHT, "--config=lab.toml", "--counters", f"--image={image}")
    run = json.loads(sgxbench("export", "--db=night.db").stdout)
    assert {series["benchmark"] for series in run["series"]} == {"mine/query"}
    assert Path(os.environ["XDG_CACHE_HOME"], "sgxbench/suites/mine/starts").exists()

    server = [ROOT / "docker/sgxbench", "measure", "calls/nginx", "requests=400", "--repeat=1"]
    assert "throughput" in output(*server, cwd=tmp_path, env=os.environ | {"IMAGE": image})


def test_a_sweeps_script_reaches_its_host_as_it_is(images, tmp_path, monkeypatch):
    host = {"ansible_connection": "local", "ansible_become": False}
    host["ansible_python_interpreter"] = sys.executable
    (inventory := tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": {"h": host}}}))
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr("sgxbench.operating._places._OWN_RESULTS", str(tmp_path / "results"))
    place = Place.on(
        RemoteHost("h", inventory, ROOT / "ansible/microcode.yml", 600), images["suites"]
    )
    assert json.loads(place.output("doctor", "--json"))["environment"]["image"] != "none"


def test_compose_keeps_an_upload_when_its_container_is_replaced(images, sgxbench, tmp_path):
    if subprocess.run(["docker", "compose", "version"], check=False).returncode:
        pytest.skip("Docker has no Compose plugin")
    token = uuid.uuid4().hex
    variables = {
        "DASHBOARD_IMAGE": images["dashboard"],
        "DASHBOARD_PORT": "0",
        "SGXBENCH_TOKEN": token,
    }
    project = ["--file", ROOT / "docker/compose.yaml", "--project-name", f"test-{os.getpid()}"]

    def compose(*words):
        return output("docker", "compose", *project, *words, env=os.environ | variables)

    def start():
        compose("up", "--wait")
        return "http://" + compose("port", "dashboard", "8050")

    (tmp_path / "run.csv").write_text(
        "host,time,benchmark,setting,unit,value\nlab-1,2025-01-01T00:00:00Z,a/b,plain,s,1\n"
    )
    sgxbench("import", "run.csv")
    try:
        url = start()
        assert requests.post(f"{url}/api/v1/runs", timeout=60).status_code == 401
        sgxbench("push", url, env={"SGXBENCH_TOKEN": token})
        compose("down")
        url = start()
        assert "lab-1" in requests.get(f"{url}/api/v1/runs", timeout=60).text
        assert requests.get(url, timeout=60).status_code == 200
    finally:
        compose("down", "--volumes")
