"""What `make provision` refuses before it changes anything."""

import json
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["INVENTORY=no such.yml"], "there is no inventory 'no such.yml'"),
        (["INVENTORY=/dev/null", "CHECK=y"], "unknown CHECK 'y'"),
    ],
)
def test_make_provision_refuses_bad_input(words, message):
    done = subprocess.run(["make", "provision", *words], cwd=CHECKOUT, capture_output=True)
    assert done.returncode == 2
    assert message in done.stderr.decode()


def test_a_refusal_for_the_dashboard_leaves_every_host_alone(ansible_environment, tmp_path):
    hosts = {"dashboard": {"hosts": {"good": {"dashboard_token": "x" * 16}, "bad": None}}}
    (tmp_path / "hosts.json").write_text(json.dumps(hosts))
    command = ["ansible-playbook", "-i", tmp_path / "hosts.json", "--check", "-c", "local"]
    done = subprocess.run(
        [*command, "-e", "ansible_become=false", CHECKOUT / "ansible/site.yml"],
        env=ansible_environment | {"ANSIBLE_GATHERING": "explicit"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode
    assert "dashboard_token needs 16" in done.stdout
    assert "PLAY [Set up" not in done.stdout
