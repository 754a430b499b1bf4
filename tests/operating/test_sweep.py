"""Whole sweeps of a stand-in host, with the real store and the real comparison."""

import json
import shutil
import signal
import sys
from pathlib import Path

import pytest

from sgxbench.errors import UsageError, WorkError
from sgxbench.operating.declared import PIN
from sgxbench.operating.remote import RemoteHost
from sgxbench.operating.sweep_state import StateFile, balanced_order
from sgxbench.operating.sweeping import release_name

from .sweep_lab import ORIGINAL, REVISIONS, UNLISTED, A, B

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("count", [2, 3, 5])
@pytest.mark.parametrize("rounds", [1, 2, 3])
def test_steady_drift_favours_no_release(count, rounds):
    order = balanced_order("ABCDE"[:count], rounds)
    places = [[i for i, each in enumerate(order) if each == name] for name in "ABCDE"[:count]]
    assert {(len(own), sum(own)) for own in places} == {(2 * rounds, rounds * (len(order) - 1))}


def test_releases_are_read_as_people_write_them():
    assert {*map(release_name, [B, "2024-03-12", " Microcode-20240312"])} == {B}
    assert release_name("20191115a") == "20191115a"


def test_each_sweep_rules_on_its_own_boots_alone(lab):
    lab.set(speed={REVISIONS[B]: 0.8})
    assert "unsafe" in lab.sweep(A, B, status=1).stderr
    assert lab.now["boots"] == [A, B, B, A, ORIGINAL]
    assert lab.stored() == [A, B, B, A]
    assert lab.restored
    assert "| 0.80" in (lab.folder / "summary.md").read_text()

    lab.set(speed={})
    lab.sweep(f"{A}, {B}")
    assert len(lab.stored()) == 8


def test_a_failed_boot_gives_no_evidence_and_is_tried_again(lab):
    lab.set(faults={"2": "old-revision", "4": "turbo", "6": "crash"})
    said = lab.sweep(A, B).stdout
    for cause in ("runs 0xd000390, not 0xd0003d1", "turbo is 'on'", "rebooted during the run"):
        assert cause in said
    assert lab.stored() == [A, B, B, A]
    assert lab.restored


def test_one_boot_never_counts_twice(lab):
    lab.set(reboots=False, noise=0.05)
    said = lab.sweep(A, B, status=3).stdout
    assert "did not reboot" in said
    assert "may not be balanced" in said
    assert lab.stored() == [A, B, A]


def test_it_goes_on_without_a_release_that_never_boots_and_removes_its_pin(lab):
    lab.set(files={}, running=REVISIONS[""])
    done = lab.sweep(A, "20240813", UNLISTED, status=1)
    assert "20240813 gave no run" in done.stderr
    assert "no blob" in done.stdout
    assert lab.stored() == [A, UNLISTED, UNLISTED, A]
    assert (PIN in lab.now["files"], lab.now["running"]) == (False, REVISIONS[""])


def test_a_host_that_stays_down_raises_the_alarm_and_is_resumed(lab):
    lab.set(faults={"3": "down"})
    assert "IS NOT RESTORED to 20230808" in lab.sweep(A, B, status=4).stderr
    assert "IS NOT RESTORED" in (lab.folder / "summary.md").read_text()
    lab.set(down=False)
    lab.sweep(A, B)
    assert lab.stored() == [A, B, B, A]
    assert lab.restored


def test_it_resumes_after_a_kill(lab):
    lab.set(faults={"3": signal.SIGKILL})
    lab.sweep(A, B, status=-9)
    assert "unfinished sweep" in lab.sweep(B, A, status=2).stderr
    assert "2 of 4 boots done" in lab.sweep(A, B).stderr
    assert lab.stored() == [A, B, B, A]
    assert lab.restored


def test_the_host_remembers_its_pin_when_the_controller_does_not(lab):
    lab.set(faults={"1": signal.SIGTERM})
    assert "IS NOT RESTORED" in lab.sweep(A, B, status=130).stderr
    shutil.rmtree(lab.folder / "results")
    assert not lab.restored
    lab.sweep("--abandon")
    assert lab.restored


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([A, "2023-11-14"], "two or more different"),
        ([A, "0xd0003d1"], "'0xd0003d1' is not one of Intel's"),
        ([A, B, "--host", "sgx_hosts"], "not one host"),
        ([A, B, "--host", "ice*"], "bad value 'ice*'"),
        ([A, B, "--suite", "{{ 1 }}"], "bad value '{{ 1 }}'"),
        ([A, B, "--experiment", "{{ 1 }}"], "bad value '{{ 1 }}'"),
        ([A, B, "--budget", "nan"], "'nan' is not a number of hours"),
        ([A, B, "--budget", "2"], "does not go with --budget"),
        ([A, B, "--plan", "--abandon"], "give one of them"),
        ([A, B, "--headline"], "no headline series"),
    ],
)
def test_bad_input_reboots_nothing(lab, words, message):
    assert message in lab.sweep(*words, status=2).stderr
    assert lab.now["boots"] == []
    assert not list(lab.folder.glob("results/*.json"))


@pytest.mark.parametrize("releases", [("20230512", A), (A, B, "20230512")])
def test_a_release_below_the_bios_reboots_nothing(lab, releases):
    lab.set(floor=REVISIONS[ORIGINAL])
    said = lab.sweep(*releases, status=2).stderr
    assert "20230512 has 0xd000390, which is below the BIOS's 0xd0003a5" in said
    assert (lab.now["boots"], lab.restored) == ([], True)
    lab.sweep(ORIGINAL, A)
    assert lab.stored() == [ORIGINAL, A, A, ORIGINAL]


def test_one_revision_is_never_compared_with_itself(lab):
    lab.set(revisions=REVISIONS | {UNLISTED: REVISIONS[A]})
    assert f"{UNLISTED} and {A} are both 0xd0003b9" in lab.sweep(A, UNLISTED, status=1).stdout
    assert lab.stored() == [A]

    lab.set(boots=[])
    (lab.folder / "own.csv").write_text(
        f"release,cpu,fms,revision,advisories\n{UNLISTED},Ice Lake-SP,06-6a-06,{REVISIONS[A]},\n"
    )
    (lab.folder / "own.toml").write_text('releases = ["own.csv"]')
    assert "are both 0xd0003b9" in lab.sweep(A, UNLISTED, "--config=own.toml", status=2).stderr
    assert lab.now["boots"] == []


def test_one_sweep_a_host(tmp_path):
    file = StateFile(tmp_path / "results.db", "icelake")
    with file.held(), pytest.raises(WorkError, match="another sweep"), file.held():
        pass


@pytest.mark.skipif(not (ROOT / "build/ops/bin/ansible").exists(), reason="needs make ops-tools")
def test_real_ansible_passes_words_on_as_they_are(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("ANSIBLE_HOME", str(tmp_path))
    local = {"ansible_connection": "local", "ansible_become": False}
    local |= {"ansible_python_interpreter": sys.executable, "ansible_remote_tmp": str(tmp_path)}
    inventory, playbook = tmp_path / "inventory.json", tmp_path / "microcode.yml"
    inventory.write_text(json.dumps({"lab": {"hosts": {"icelake": local}}}))
    playbook.touch()
    host = RemoteHost("icelake", inventory, playbook, 120)
    assert host.output("echo", "$HOME; `id` a=b") == "$HOME; `id` a=b"
    assert host.read(str(tmp_path / "absent")) is None
    host.write(str(tmp_path / "sent"), "{{ 1 + 1 }}" * 20_000)
    assert (tmp_path / "sent").read_text() == "{{ 1 + 1 }}" * 20_000 + "\n"
    with pytest.raises(UsageError, match="not one host"):
        RemoteHost("lab", inventory, playbook, 120).check()
