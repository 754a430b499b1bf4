"""Whole sequential sweeps of a stand-in host, with the real store and the real comparison."""

import json
import signal
import subprocess

import pytest

from sgxbench.operating.declared import PIN, SWEEP_MARK
from sgxbench.operating.sweeping import _AWAIT_QUIET
from sgxbench.store import Store

from .sweep_lab import ORIGINAL, REVISIONS, UNLISTED, A, B

QUIET = {"experiment": "quiet", "setting": "plain"}
NOISY = {"experiment": "noisy", "setting": "sgx", "noise": 0.007}
TWIN = {"experiment": "noisy", "setting": "plain"}
TWO_ROUNDS = [A, B, B, A, B, A, A, B]


def from_the_store(lab, release, *words):
    said = lab.command("compare", A, release, "--tolerance=3", "--json", *words).stdout
    return json.loads(said)[0]


def test_later_boots_measure_what_is_undecided_and_a_kill_changes_nothing(lab):
    lab.set(cases=[QUIET, NOISY, TWIN], faults={"10": signal.SIGKILL, "2": "busy"})
    lab.sequential(A, B, "--settle=7", status=-9)
    done = lab.sequential(A, B, "--settle=7")
    assert "resuming, with 9 boots done" in done.stderr
    assert lab.stored() == [*TWO_ROUNDS, A, B, B, A]
    everything = ["noisy plain", "noisy sgx", "quiet plain"]
    assert lab.now["measured"] == [everything] * 8 + [everything[:2]] * 4
    assert set(lab.now["settled"]) == {7}
    assert lab.restored
    for text in (done.stdout, lab.summary):
        assert "safe" in text.splitlines()[0].lower()
    assert from_the_store(lab, B)["verdict"] == "safe"
    with Store.open(lab.folder / "results/results.db") as store:
        runs = store.runs()
    assert len({(run.details["sweep"], run.details["sweep_rule"]) for run in runs}) == 1
    assert [len(run.warnings) for run in runs[:3]] == [0, 1, 0]


def test_a_release_that_is_ruled_on_is_not_booted_again(lab):
    lab.set(speed={REVISIONS[B]: 0.7})
    done = lab.sequential(A, UNLISTED, B, status=1)
    assert lab.stored() == [A, UNLISTED, B, B, UNLISTED, A, UNLISTED, A, A, UNLISTED]
    assert done.stdout.startswith(f"{UNLISTED} safe, {B} unsafe")
    later = from_the_store(lab, B)
    assert (later["verdict"], len(later["a"]["runs"])) == ("unsafe", 2)


def test_a_benchmark_that_fails_under_the_release_ends_it_without_safe(lab):
    lab.set(cases=[QUIET, TWIN | {"speed": {REVISIONS[B]: None}}])
    lab.sequential(A, B, status=3)
    assert lab.stored() == TWO_ROUNDS
    assert from_the_store(lab, B)["verdict"] == "undecided"


def test_the_headline_is_measured_and_ruled_on_alone(lab):
    (lab.folder / "sgxbench.toml").write_text('[[headline]]\nexperiment = "noisy"\n')
    slower = {"speed": {REVISIONS[B]: 0.5}}
    lab.set(cases=[QUIET | slower, NOISY | {"noise": 0.0005}, TWIN | slower])
    lab.sequential(A, B, "--headline")
    assert lab.now["measured"] == [["noisy plain", "noisy sgx"]] * 8


def test_a_host_that_cannot_choose_cases_is_given_experiments(lab):
    lab.set(cases=[QUIET, NOISY, {"experiment": "other", "setting": "plain"}], old=True)
    said = lab.sequential(A, B, "--experiment=quiet", "--experiment=noisy").stdout
    assert "only on what was swept: noisy, quiet" in said
    assert lab.now["measured"] == [["noisy sgx", "quiet plain"]] * 8 + [["noisy sgx"]] * 4


def test_a_budget_too_small_for_one_round_reboots_nothing(lab):
    lab.set(seconds=1000)
    said = lab.sequential(A, B, "--budget=1", status=3).stdout
    assert said.startswith(f"{B} undecided")
    assert "its first round, for which it had to be 1 h 6 min" in said
    assert (lab.now["boots"], lab.restored) == ([], True)


def test_the_first_releases_state_file_is_resumed_by_its_own_command(lab):
    plan = {"releases": [A, B], "rounds": 2, "profile": "quick", "suites": []}
    boots = [{"release": name, "run": None, "failures": []} for name in TWO_ROUNDS]
    boots[0]["failures"] = ["the host did not reboot"]
    revisions = {name: REVISIONS[name] for name in (A, B)}
    state = {"plan": plan, "original_pin": ORIGINAL, "revisions": revisions, "boots": boots}
    (lab.folder / "results").mkdir()
    (lab.folder / "results/results.db.sweep-icelake.json").write_text(json.dumps(state))
    lab.set(files={PIN: B, SWEEP_MARK: ORIGINAL}, running=REVISIONS[B])
    assert "Measured 8 of 8 boots" in lab.sequential(A, B).stdout
    assert lab.restored
    with Store.open(lab.folder / "results/results.db") as store:
        assert not any("sweep_rule" in run.details for run in store.runs())


def test_a_plan_follows_the_tolerance_and_reboots_nothing(lab):
    assert "too little history" in lab.sequential(A, B, "--plan").stdout
    assert not (lab.folder / "results").exists()
    lab.nights([(REVISIONS[ORIGINAL], 15, 1), (REVISIONS[A], 15, 0.5)])
    lab.set(seconds=180)
    said = lab.sequential(A, B, "--plan").stdout
    # Each of the 16 boots takes 7 minutes and measures for 3, and one restores the pin.
    assert "needs 16 boots in 2.8 hours" in said.splitlines()[0]
    assert "30 synthetic runs" in said
    assert "That fits the budget of 8 hours" in lab.summary
    assert "over 50 rounds" in lab.sequential(A, B, "--plan", "--tolerance=0.1").stdout
    unasked = lab.sequential(A, B, "--plan", "--inventory=none.yml").stdout
    assert "booting alone" in unasked
    assert "only if the runs are short" in unasked
    assert lab.now["boots"] == []


@pytest.mark.parametrize(
    ("uptime", "load", "state", "said"),
    [
        ("120.5", "0.20", "running", ""),
        ("360.0", "2.50", "running", "its load was 2.50"),
        ("360.0", "0.20", "starting", "systemd was still starting"),
        ("119.9", "0.20", "running", "waits"),
        ("200.0", "1.00", "degraded", "waits"),
    ],
)
def test_a_host_settles_when_it_is_up_and_quiet(tmp_path, uptime, load, state, said):
    (tmp_path / "uptime").write_text(f"{uptime} 1.0\n")
    (tmp_path / "loadavg").write_text(f"{load} 0.1 0.1 1/100 7\n")
    stand_ins = f"systemctl() {{ echo {state}; }}; sleep() {{ echo waits; exit; }}"
    script = _AWAIT_QUIET.replace("/proc/", "")
    command = ["sh", "-c", f"{stand_ins}\n{script}", "settle", "120", "360"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == said
