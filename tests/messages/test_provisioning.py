"""The dashboard role's two tasks for messages, on this machine and in a folder of the test's."""

import json
import shlex
import subprocess

import yaml

from ..ansible.conftest import CHECKOUT, ansible_environment  # noqa: F401

ROLE = CHECKOUT / "ansible/roles/dashboard"
URLS = ["slack://the-secret/B/C", 'mailtos://me:$p"a\\s#s@example.org?to=a@example.org&cc=b@c.org']


def test_the_targets_reach_the_service_whole_and_no_output(ansible_environment, tmp_path):  # noqa: F811
    tasks = yaml.safe_load((ROLE / "tasks/main.yml").read_text())
    (store,) = (task for task in tasks if task.get("register") == "dashboard_secret")
    store["ansible.builtin.copy"]["dest"] = f"{tmp_path}/{{{{ inventory_hostname }}}}"
    check = {"include_role": {"name": str(ROLE), "tasks_from": "check", "public": True}}
    hosts = {
        "list": {"dashboard_notify": URLS, "lab_dashboard_url": "https://results.example.org"},
        "text": {"dashboard_notify": URLS[0]},
        "none": {},
        "quote": {"dashboard_notify": ["slack://the-secret'/B/C"]},
        "space": {"dashboard_notify": ["slack://A the-secret"]},
    }
    shared = {"dashboard_token": "x" * 16, "ansible_python_interpreter": "python3"}
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts, "vars": shared}}))
    play = {"hosts": "all", "gather_facts": False, "become": False, "tasks": [check, store]}
    (tmp_path / "play.json").write_text(json.dumps([play]))
    done = subprocess.run(
        ["ansible-playbook", "-v", "--diff", "-c", "local", "-i", "hosts.json", "play.json"],
        cwd=tmp_path,
        env=ansible_environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )

    def written(host):
        return dict(word.split("=", 1) for word in shlex.split((tmp_path / host).read_text()))

    assert "the-secret" not in done.stdout + done.stderr
    assert "a quote as %27" in done.stdout
    assert [host for host in hosts if (tmp_path / host).exists()] == ["list", "text", "none"]
    assert [written(host)["SGXBENCH_NOTIFY"] for host in ("list", "text", "none")] == [
        " ".join(URLS),
        URLS[0],
        "",
    ]
    assert written("list")["SGXBENCH_URL"] == "https://results.example.org"
