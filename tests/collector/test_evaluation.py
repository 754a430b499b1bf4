"""The profile `evaluation`, and the screen with which `make artifact` ends."""

import math
import random
from collections import Counter
from dataclasses import replace

import pytest
from click.testing import CliRunner

from sgxbench.cli.main import main
from sgxbench.definitions import load_catalogue
from sgxbench.host.sgx import Sgx
from sgxbench.host.topology import Cpu
from sgxbench.records import Gap, RunResults
from sgxbench.running.measuring._runner import records_of
from sgxbench.running.planning import _preparation
from sgxbench.running.planning._request import Request
from sgxbench.running.planning._resources import Resources
from sgxbench.running.process import Driver
from sgxbench.running.replies import Measurement
from sgxbench.running.settings import Settings
from sgxbench.services._evaluating import Agenda, Evaluation
from sgxbench.services._running import plan_run
from sgxbench.services._testable import jobs_of
from sgxbench.store import Store

CATALOGUE = load_catalogue()
GIB = 2**30
WITHOUT_SGX = {"rho-naive-ssbd", "rho-unrolled-ssbd", "histogram-ssbd", "mutex-plain"}
KERNELS = tuple(
    name
    for name, each in CATALOGUE.experiments.items()
    if each.source == "measured"
    and not CATALOGUE.benchmarks[each.points["paper"][0].benchmark].script
)
SOME = ("rho-phases", "histogram-bins", "queue-contention", "pht-size", "gather", "join-overview")


@pytest.fixture
def machine(monkeypatch):
    """Makes up a host, with the real drivers' estimates."""

    def make(sgx=False):
        nodes = (0, 1) if sgx else (0,)
        cpus = tuple(Cpu(i, i, i // 16) for i in range(32 if sgx else 2))
        epc = dict.fromkeys(nodes, 64 * GIB) if sgx else {}
        resources = Resources(cpus, nodes, len(cpus), (512 if sgx else 16) * GIB, epc)
        facts = {"sgx": "yes" if sgx else "no", "l3_bytes": str(24 << 20)}
        monkeypatch.setattr(_preparation, "resources_for", lambda request: resources)
        monkeypatch.setattr(_preparation, "read_environment", lambda: facts)
        monkeypatch.setattr(Settings, "_sgx", Sgx({}, 128 * GIB))
        lacks = () if sgx else ("sgx", "sgx-outside", "gramine")
        monkeypatch.setattr(
            Settings, "obstacle", lambda _, name, **__: "no SGX: buy it" if name in lacks else None
        )

    return make


class Simulation:
    """Carries out a schedule on a clock of its own. A job takes `pace` times its estimate."""

    def __init__(self, db, experiments, seconds, noise=lambda case: 0.01, pace=1, failing=None):
        self.now, self.blocks, luck = 0.0, Counter(), random.Random(1)
        request = Request(profile="evaluation", experiments=experiments)
        with Store.open(db, create=True) as store:
            work = _preparation.prepare(CATALOGUE, store, "lab", request, "start")
            store.add(RunResults(work.run, (), work.plan.gaps))
            self.agenda = Agenda.of(CATALOGUE, work)
            schedule = Evaluation(CATALOGUE, self.agenda, work, store, seconds, lambda: self.now)
            for batch in schedule.batches():
                self.now += pace * sum(batch.estimates())
                for job in batch.jobs:
                    self.blocks[job.case] += 1
                    value = speed_of(job.case) * math.exp(luck.gauss(0, noise(job.case)))
                    metrics = dict.fromkeys(job.benchmark.metrics.keys() & {"time"}, 1 / value)
                    result = Measurement(metrics={job.benchmark.headline: value} | metrics)
                    if job.case.experiment == failing:
                        store.add(RunResults(work.run, (), (Gap(job.case, "failed", "crashed"),)))
                    else:
                        store.add(records_of(work.run, job, batch.block, result))
            store.add(RunResults(replace(work.run, status="complete"), (), schedule.left_out()))

    def blocks_of(self, claim):
        return min(self.blocks[case] for case in self.agenda.claims[claim])


def speed_of(case):
    if case.setting == "plain":
        return 1
    if case.benchmark == "join/histogram":
        return 1 / 3.25
    return 0.46 if case.params.get("variant") == "naive" else 0.94


def screen(*words):
    done = CliRunner().invoke(main, ["summary", "--host", "lab", *words])
    assert done.exit_code == 0, done.output
    lines = done.stdout.splitlines()
    assert len(lines) <= 23
    assert max(map(len, lines)) <= 100
    return " ".join(done.stdout.split())


def test_blocks_go_to_the_claim_that_needs_them_and_the_rest_to_figures(machine, db):
    machine()
    noisy = Simulation(db, SOME, 150, lambda case: 0.1 if "bins" in case.params else 0.01)

    assert set(noisy.agenda.claims) == WITHOUT_SGX
    assert noisy.blocks_of("rho-naive-ssbd") == noisy.blocks_of("rho-unrolled-ssbd") == 5
    assert 10 < noisy.blocks_of("histogram-ssbd") < 60
    assert {case.experiment for case in noisy.blocks} == set(SOME)
    said = screen("--out", "my out", "--runtime", "docker")
    assert f"{len(CATALOGUE.claims)} claims: 4 reproduced" in said
    assert "40 claims not measured: this host has no SGX." in said
    assert "Report: my out/report/index.html" in said
    assert "Next: make artifact AUTHORS=FOLDER 'OUT=my out' RUNTIME=docker" in said


def test_a_claim_that_cannot_be_decided_does_not_starve_the_others(machine, db):
    machine()
    run = Simulation(db, SOME, 100, lambda case: 0.9 if "queue" in case.params else 0.01)

    assert 95 < run.now < 100
    said = screen("--minutes", "15")
    assert "3 reproduced, 1 inconclusive" in said
    assert "No time was left for the figures of" in said
    assert "Next: make artifact MINUTES=45 " in said


def test_a_slow_host_starts_no_block_that_would_overrun(machine, db):
    machine()
    assert 50 < Simulation(db, SOME, 60, pace=3).now < 60


def test_a_failed_case_is_not_tried_again(machine, db):
    machine()
    run = Simulation(db, SOME[:2], 100, failing="rho-phases")
    assert run.blocks_of("rho-naive-ssbd") == 1
    assert "Failed: 4 cases" in screen()


def test_with_sgx_the_cheapest_claims_are_decided_and_the_rest_are_named(machine, db):
    machine(sgx=True)
    run = Simulation(db, KERNELS, 100)

    assert run.now < 100
    assert sum(run.blocks_of(name) >= 5 for name in run.agenda.claims) >= 6
    # A smaller array tests the first, and only the paper's table the second.
    assert max(case.params["bytes"] for case in run.agenda.claims["scan-out-of-cache"]) < GIB
    assert {case.params["probe_rows"] for case in run.agenda.claims["pht-in-cache"]} == {131072000}
    joins = {case.benchmark for case in run.agenda.claims["best-join-near-native"]}
    assert joins == {"join/rho", "join/pht"}
    said = screen()
    assert "claims not measured: the time ran out before its turn." in said
    assert "Next: make artifact MINUTES=15 " in said


def test_the_profile_claims_plans_only_what_can_give_a_verdict(machine, db):
    machine()
    plan = plan_run(db, "lab", Request(profile="claims", experiments=KERNELS), "start")
    assert Counter(case.experiment for case in jobs_of(plan)) == {
        "rho-phases": 4,
        "histogram-bins": 2,
        "queue-contention": 2,
    }
    reasons = {gap.reason for gap in plan.gaps if gap.case.experiment == "pht-size"}
    assert reasons == {"no SGX: buy it", "it could give no verdict: skipped in sgx: no SGX: buy it"}


def test_the_profile_claims_keeps_the_settings_that_were_named(machine, db, capsys):
    machine()
    named = Request(profile="claims", experiments=("pht-size",), settings=("plain", "sim", "ssbd"))
    plan = plan_run(db, "lab", named, "start")
    assert Counter(case.setting for case in jobs_of(plan)) == {"plain": 2, "sim": 2}
    assert "none of the chosen cases in ssbd" in capsys.readouterr().err


HISTOGRAM = ("run", "--profile", "evaluation", "--experiment", "histogram-bins")


@pytest.fixture
def command(monkeypatch, db):
    """In this process, which keeps its own signal handlers."""
    monkeypatch.setattr("sgxbench.cli.run.stop_on_signals", lambda: None)
    monkeypatch.chdir(db.parent)

    def invoke(*words, status=0):
        done = CliRunner().invoke(main, words, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.stderr

    return invoke


def test_a_case_that_outlasts_the_time_is_stopped_and_has_not_failed(
    command, stand_in, stored, monkeypatch
):
    stand_in.script(hang_at=3, seconds=1e-9)
    asked = []

    def seconds_left(_):
        """Ample for one block, then a moment until the driver has the next case, and then none."""
        asked.append(len(stand_in.log()))
        return {0: 900, 1: 900, 2: 0.5}.get(asked[-1], 0)

    monkeypatch.setattr(Evaluation, "seconds_left", seconds_left)
    monkeypatch.setattr(Evaluation, "_cost", lambda *_: 0.1)
    said = command(*HISTOGRAM)

    [results] = stored()
    assert (asked[-1], results.run.status) == (3, "complete")
    late = [gap for gap in results.gaps if gap.case.setting in ("plain", "ssbd")]
    assert {(g.kind, g.reason) for g in late} == {("skipped", "the time ran out before its turn")}
    assert "skipped" not in said


def test_an_interrupted_evaluation_goes_on_with_a_new_block(command, stand_in, stored, monkeypatch):
    run = Driver.run

    def until_the_fourth(*arguments):
        if len(stand_in.log()) == 3:
            raise KeyboardInterrupt
        return run(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Driver, "run", until_the_fourth)
        command(*HISTOGRAM, status=130)

    assert "resuming" in command(*HISTOGRAM, "--resume-or-start", "--seconds", "900")
    [results] = stored()
    claimed = [s for s in results.of("histogram-bins", "time") if len(s.values) > 2]
    assert sorted(sorted(s.values) for s in claimed) == [[*range(8)], [0, *range(2, 8)]]
    assert not any("interrupted" in each for each in results.run.warnings)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "--profile", "evaluation", "--blocks", "3"], "leave out --blocks"),
        (["run", "mutex", "--seconds", "30", "--dry-run"], "--seconds is for --profile evaluation"),
        (["import", "--authors", "absent"], "there is no folder 'absent'"),
        (["import", "--authors", "."], "none of the authors' result files is in '.'"),
    ],
)
def test_what_does_not_fit_is_refused(command, stand_in, db, tmp_path, words, message):
    (tmp_path / "other.csv").write_text("host,time,benchmark,setting,unit,value\n")
    assert message in command(*words, status=2)
    assert not db.exists()
