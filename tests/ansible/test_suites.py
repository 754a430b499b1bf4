"""The user's suites, from the controller to a host that is a folder of this machine."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "ansible/roles/sgxbench/files/suite_files.py"
SUITE = 'title = "Mine"\nsummary = "Ours."\n'


@pytest.fixture
def mine(tmp_path):
    (folder := tmp_path / "our $HOME, é/mine").mkdir(parents=True)
    (folder / "suite.toml").write_text(SUITE)
    return folder


def script(*words, status=0):
    done = subprocess.run([sys.executable, "-IS", SCRIPT, *words], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def modes(home):
    return {str(p.relative_to(home)): f"{p.lstat().st_mode:o}" for p in home.rglob("*")}


def test_the_copy_is_for_all_to_use_and_its_owner_to_change(mine, tmp_path):
    home, archive = tmp_path / "home", tmp_path / "suites.tar"

    def copy():
        assert script("probe", home) != script("digest", mine.parent)
        script("pack", archive, mine.parent)
        script("install", archive, home)
        assert script("probe", home) == script("digest", mine.parent)

    for name, mode in {"../built": 0o4770, "a-b": 0o600, "a/open": 0o666, ".git/x": 0o644}.items():
        (mine / name).parent.mkdir(mode=0o700, exist_ok=True)
        (mine / name).write_text(name)
        (mine / name).chmod(mode)
    (mine / "engine").symlink_to("../built")
    copy()
    files = dict.fromkeys(("mine/suite.toml", "mine/a-b", "mine/a/open"), "100644")
    assert modes(home) == {"mine": "40755", "mine/a": "40755", "mine/engine": "100755", **files}

    (mine / "../built").write_text("again")
    copy()
    (home / "mine/engine").chmod(0o777)
    copy()
    (mine / "a-b").unlink()
    copy()
    assert (home / "mine/engine").read_text() == "again"
    assert not (home / "mine/a-b").exists()
    assert {path.name for path in tmp_path.iterdir()} == {"home", mine.parent.name}


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda path: path.symlink_to("gone"), "No such file"),
        (lambda path: path.symlink_to("."), "a folder that holds it"),
        (os.mkfifo, "neither a file nor a folder"),
    ],
)
def test_what_cannot_be_copied_is_named(mine, make, why):
    make(mine / "odd")
    assert re.search(f"mine/odd'.* {why}", script("digest", mine, status=1))


def test_provisioning_copies_once_and_refuses_a_bad_suite(ansible_environment, mine, tmp_path):
    """Each host is one case, since Ansible takes seconds to start."""
    (bad := tmp_path / "bad").mkdir()
    (bad / "suite.toml").write_text(f"{SUITE}titel = 1")
    named = {"new": [mine.parent.name], "same": [str(mine)], "dry": [str(mine)], "none": []}
    named |= {"bad": ["bad"], "text": "mine"}
    for name in ("same", "none", "bad"):
        script("pack", tmp_path / "suites.tar", mine)
        script("install", tmp_path / "suites.tar", tmp_path / f"{name}-home")
    hosts = {name: {"sgxbench_suites": suites} for name, suites in named.items()}
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))
    tasks = [
        {"import_role": {"name": "sgxbench", "tasks_from": name}} for name in ("check", "suites")
    ]
    play = {"hosts": "all", "gather_facts": False, "tasks": tasks}
    (tmp_path / "play.json").write_text(json.dumps([play]))
    settings = {
        "sgxbench_suites_home": f"{tmp_path}/{{{{ inventory_hostname }}}}-home",
        "ansible_python_interpreter": sys.executable,
    }

    def provision(*options):
        command = ["ansible-playbook", "-clocal", "-ihosts.json", "-e", json.dumps(settings)]
        out = subprocess.run(
            [*command, *options, "play.json"],
            cwd=tmp_path,
            env=ansible_environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ).stdout
        print(out)
        recap = re.findall(r"^(\w+) +: .* changed=(\d+) .* failed=(\d+)", out, re.MULTILINE)
        return out, {name: (changed != "0", failed != "0") for name, changed, failed in recap}

    changes, same, fails = (True, False), (False, False), (False, True)
    assert provision("--check", "--diff", "--limit=dry")[1] == {"dry": changes}
    out, results = provision("--limit=!dry")
    assert results == {"new": changes, "same": same, "none": changes, "bad": fails, "text": fails}
    assert "bad/suite.toml: titel: unknown key" in out
    assert "must be a list of folders" in out
    homes = {path.name: [*modes(path)] for path in tmp_path.glob("*-home*")}
    assert homes == {f"{n}-home": ["mine", "mine/suite.toml"] for n in ("new", "same", "bad")}
