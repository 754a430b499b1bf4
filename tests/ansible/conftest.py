"""Ansible from build/ops, and containers for it to provision."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
TOOLS = CHECKOUT / "build/ops/bin"


@pytest.fixture(scope="session")
def ansible_environment(tmp_path_factory):
    if not (TOOLS / "ansible-playbook").exists():
        pytest.skip("Ansible is not installed: run `make ops-tools`")
    return os.environ | {
        "PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}",
        "ANSIBLE_CONFIG": str(CHECKOUT / "ansible/ansible.cfg"),
        "ANSIBLE_HOME": str(tmp_path_factory.mktemp("ansible")),
        "ANSIBLE_NOCOLOR": "1",
    }


class Container:
    def __init__(self, name, environment):
        self.name = name
        self.environment = environment

    def shell(self, script):
        command = ["docker", "exec", self.name, "sh", "-ec", script]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()

    def put(self, source, target):
        subprocess.run(["docker", "cp", source, f"{self.name}:{target}"], check=True)

    def declared(self):
        return json.loads(self.shell("cat /etc/sgxbench/declared.json"))

    def play(self, playbook, *options, fails=None, **variables):
        """Returns the output, and how many tasks changed something."""
        hosts = {"sgx_hosts": {"hosts": {self.name: {"ansible_become": False}}}}
        inventory = Path(self.environment["ANSIBLE_HOME"], f"{self.name}.json")
        inventory.write_text(json.dumps(hosts))
        command = ["ansible-playbook", "-i", inventory, "-c", "community.docker.docker"]
        done = subprocess.run(
            [*command, "-e", json.dumps(variables), *options, CHECKOUT / "ansible" / playbook],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
            check=False,
        )
        assert bool(done.returncode) == bool(fails), done.stdout
        assert not fails or fails in done.stdout, done.stdout
        return done.stdout, int(re.findall(r" changed=(\d+)", done.stdout)[-1])


@pytest.fixture
def lab_container(ansible_environment):
    """An unprivileged container with Python, from the Debian image SGXBENCH_TEST_BASE_IMAGE."""
    image = os.environ.get("SGXBENCH_TEST_BASE_IMAGE")
    if not image:
        pytest.skip("needs a Docker engine: run `make test-containers`")
    start = ["docker", "run", "--detach", "--rm", "--network=host", image, "sleep", "3600"]
    name = subprocess.run(start, stdout=subprocess.PIPE, text=True, check=True).stdout[:12]
    try:
        container = Container(name, ansible_environment)
        container.shell(
            "apt-get update -qq; apt-get install -qq --no-install-recommends python3-apt"
        )
        yield container
    finally:
        subprocess.run(["docker", "rm", "--force", name], capture_output=True, check=False)
