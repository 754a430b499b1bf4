"""The service roles, against a container with systemd."""

import json
import os
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ROLES = ROOT / "ansible/roles"
TOKEN = "a-token-for-the-dashboard"


def docker(*arguments):
    return subprocess.run(
        ["docker", *arguments], check=True, stdout=subprocess.PIPE, text=True
    ).stdout.strip()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def container():
    image = os.environ.get("SGXBENCH_TEST_BASE_IMAGE")
    if not (image and shutil.which("docker") and os.environ.get("DOCKER_HOST")):
        pytest.skip("needs an engine in DOCKER_HOST, and Debian 12 in SGXBENCH_TEST_BASE_IMAGE")
    if not os.environ.get("SGXBENCH_TEST_SERVICES"):
        pytest.skip("installs packages for minutes: set SGXBENCH_TEST_SERVICES=1")
    # SYS_ADMIN lets systemd confine the services with mounts.
    name = docker(
        *("create", "--network=host", "--cgroupns=private", "--cap-add=SYS_ADMIN"),
        *("--security-opt=apparmor=unconfined", "--tmpfs=/run", "--tmpfs=/run/lock"),
        *("--env=container=docker", image, "/services/boot"),
    )
    try:
        docker("cp", str(Path(__file__).with_name("services")), f"{name}:/services")
        if bundle := os.environ.get("PIP_CERT"):
            docker("cp", "--follow-link", bundle, f"{name}:/services/bundle.crt")
        docker("start", name)
        deadline = time.monotonic() + 600
        while docker("exec", name, "cat", "/proc/1/comm") != "systemd":
            assert time.monotonic() < deadline, docker("logs", name)
            time.sleep(2)
        yield name
    finally:
        docker("rm", "--force", name)


def test_the_services_run_and_a_second_run_changes_nothing(container, tmp_path):
    def inside(script):
        return docker("exec", container, "sh", "-ec", script)

    def provision(roles, *options):
        playbook, inventory = tmp_path / "play.json", tmp_path / "hosts.json"
        playbook.write_text(json.dumps([{"hosts": "all", "roles": roles}]))
        inventory.write_text(json.dumps({"all": {"hosts": {container: settings}}}))
        done = subprocess.run(
            [ROOT / "build/ops/bin/ansible-playbook", playbook, "-i", inventory, "-v", *options],
            env={**os.environ, "ANSIBLE_ROLES_PATH": str(ROLES), "ANSIBLE_PIPELINING": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        print(done.stdout)
        assert not re.search(f"{TOKEN}|fresh-token|stale-token", done.stdout)
        return done

    # A commit to the checkout between the two runs would rightly be installed.
    subprocess.run(["git", "clone", "--quiet", "--bare", ROOT, tmp_path / "source"], check=True)
    files = free_port()
    server = f"python3 -m http.server --bind 127.0.0.1 --directory /srv/stand-ins {files}"
    docker("exec", "--detach", container, *server.split())
    settings = {
        "ansible_connection": "community.docker.docker",
        "ansible_python_interpreter": "/usr/bin/python3",
        "dashboard_token": TOKEN,
        "dashboard_port": free_port(),
        "dashboard_allowed_hosts": ["results.example.org"],
        "runner_url": "https://example.org/lab/private",
        "runner_name": "ice",
        "runner_labels": ["sgx", "ice"],
        "runner_token": "fresh-token",
        "runner_version": "0.0.0",
        "runner_archive_url": f"http://127.0.0.1:{files}/runner.tgz",
        "runner_sha256": inside("sha256sum /srv/stand-ins/runner.tgz")[:64],
        "sgx_runtime_archive_url": f"http://127.0.0.1:{files}/repository.tgz",
        "sgx_runtime_archive_sha256": inside("sha256sum /srv/stand-ins/repository.tgz")[:64],
        "sgxbench_checkout": str(tmp_path / "source"),
        "sgxbench_pip_environment": {"PIP_COMPILE": "false"},
    }
    if os.environ.get("PIP_CERT"):
        settings["sgxbench_pip_environment"]["PIP_CERT"] = "/services/bundle.crt"
    roles = ["sgx_runtime", "runner", "dashboard", "docker"]

    assert provision(roles, "--check", "--diff").returncode == 0
    assert inside("ls /opt /etc/systemd/system | grep -c -e intel -e sgxbench || true") == "0"
    assert "is runner_token fresh" in provision(["runner"], "-erunner_token=stale-token").stdout
    assert provision(roles).returncode == 0
    assert re.search(r"changed=0 +unreachable=0 +failed=0", provision(roles).stdout)

    assert json.loads(inside("cat /etc/sgx_default_qcnl.conf")) == {"local_cache_only": True}
    assert inside("cat /var/lib/sgxbench-runner/runner/.runner") == (
        "sgxbench-runner --unattended --replace --url https://example.org/lab/private "
        "--name ice --labels sgx,ice"
    )
    groups = inside("cat /var/lib/sgxbench-runner/runner/groups").split()
    assert sorted(groups) == ["sgx", "sgx_prv", "sgxbench-runner"]
    assert inside("stat -c %U:%a /etc/default/sgxbench-dashboard") == "root:600"
    assert inside("systemctl is-active sgxbench-backup.timer") == "active"
    assert inside("sgxbench regressions --json --db /var/backups/sgxbench/results-*.db") == "[]"
