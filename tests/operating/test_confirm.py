"""From imported nights to a finding, and from there to sweeps of a stand-in host."""

import signal

import pytest

from sgxbench.definitions.config import Config
from sgxbench.services._tracking import Tracker
from sgxbench.store import Store

from .sweep_lab import ORIGINAL, REVISIONS, UNLISTED, A, B

FIRST = "20230512"
OLDEST = "0xd000390"
OTHER = {"experiment": "other", "setting": "plain"}


def finding(lab, stays, **columns):
    lab.nights(stays, **columns)
    with Store.open(lab.folder / "results/results.db") as store:
        (found,) = Tracker(Config()).findings(store)
    return found.id


def test_it_bisects_skipped_releases_and_resumes_after_a_kill(lab):
    name = finding(lab, [(OLDEST, 10, 1), (REVISIONS[B], 10, 0.7)])
    lab.set(cases=[*lab.now["cases"], OTHER], revisions=REVISIONS | {FIRST: OLDEST})
    lab.set(speed={REVISIONS[A]: 0.7, REVISIONS[B]: 0.7}, faults={"6": signal.SIGKILL})
    lab.command("confirm", name, status=-9)
    assert f"`sgxbench confirm {name}`" in lab.sequential(A, B, status=2).stderr
    said = lab.command("confirm", name, "--summary=summary.md", status=1).stdout
    verdict, worst, step = said.splitlines()[:3]
    assert verdict.startswith(f"{name} is confirmed: {A} is over")
    assert "first of 3 releases" in verdict
    assert worst.startswith("Worst: join/rho throughput (plain) −30.")
    assert step.startswith(f"Next: hold back {A}")
    assert lab.summary.startswith(f"**{name} is confirmed")
    assert [*dict.fromkeys(lab.now["boots"])] == [FIRST, B, A, ORIGINAL]
    assert {tuple(cases) for cases in lab.now["measured"]} == {("e plain",)}
    assert lab.restored


def test_a_change_that_only_came_with_a_release_is_not_confirmed(lab):
    name = finding(lab, [(REVISIONS[A], 10, 1), (REVISIONS[B], 10, 0.7)])
    assert lab.command("confirm", name).stdout.startswith(f"{name} is not confirmed")
    assert lab.restored


def test_an_improvement_is_confirmed_by_going_back(lab):
    name = finding(lab, [(REVISIONS[A], 10, 0.7), (REVISIONS[B], 10, 1)])
    lab.set(speed={REVISIONS[A]: 0.7})
    assert f"confirmed: {A} is over" in lab.command("confirm", name, status=1).stdout
    assert lab.stored() == [B, A, A, B]


def test_a_series_that_fails_under_the_release_confirms_it(lab):
    name = finding(lab, [(REVISIONS[A], 10, 1), (REVISIONS[B], 10, 0.7)])
    lab.set(speed={REVISIONS[B]: None})
    assert f"confirmed: {B} fails" in lab.command("confirm", name, status=1).stdout


@pytest.mark.parametrize(
    ("after", "columns", "message"),
    [
        (REVISIONS[A], {}, "the microcode stayed the same"),
        (REVISIONS[UNLISTED], {}, "no known release has the revision '0xd000999'"),
        ("0x2b000590", {}, "of two CPUs"),
        (REVISIONS[B], {"setting": "sim"}, "simulated"),
        (REVISIONS[B], {"experiment": "gone"}, "cannot make this run: sgxbench: unknown"),
        (REVISIONS[B], {"benchmark": "join/gone"}, "none of this finding's cases"),
        (REVISIONS[B], {"host": "ice*"}, "bad value 'ice*'"),
    ],
)
def test_what_no_sweep_can_confirm_reboots_nothing(lab, after, columns, message):
    name = finding(lab, [(REVISIONS[A], 10, 1), (after, 10, 0.7)], **columns)
    assert message in lab.command("confirm", name, status=2).stderr
    assert "no finding 'nope'" in lab.command("confirm", "nope", status=2).stderr
    assert lab.now["boots"] == []
    assert not list(lab.folder.glob("results/*.json"))
