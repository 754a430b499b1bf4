"""Verdicts on made-up samples."""

from dataclasses import replace

import pytest

from sgxbench.analysis.claims import judge
from sgxbench.analysis.statistics import Estimate
from sgxbench.analysis.verdicts import verdict_on
from sgxbench.definitions import load_catalogue
from sgxbench.records import Case, Gap, Params, Run, RunResults, Samples, Series

CATALOGUE = load_catalogue()
PAPERS_HOST = CATALOGUE.papers["edbt"].host


@pytest.mark.parametrize(
    ("claim", "low", "value", "high", "verdict"),
    [
        ("histogram-ssbd", 3.1, 3.2, 3.3, "reproduced"),
        ("histogram-ssbd", 3.4, 3.55, 3.7, "reproduced"),
        ("histogram-ssbd", 3.5, 3.6, 3.7, "same-direction"),
        ("histogram-ssbd", 4, 6, 9, "same-direction"),
        ("histogram-ssbd", 1.4, 1.5, 1.6, "same-direction"),
        ("histogram-ssbd", 1, 1.02, 1.04, "contradicted"),
        ("histogram-ssbd", 0.2, 0.4, 0.8, "contradicted"),
        ("histogram-ssbd", 2.5, 3.25, 4.2, "inconclusive"),
        ("histogram-ssbd", 2, 4.5, 10, "inconclusive"),
        ("histogram-ssbd", 0.9, 1.3, 1.9, "inconclusive"),
        ("histogram-ssbd", None, 3.25, None, "inconclusive"),
        ("rho-naive", 0.69, 0.7, 0.71, "same-direction"),
        ("rho-naive", 1.4, 1.5, 1.6, "contradicted"),
        ("mutex-plain", 0.49, 0.5, 0.51, "contradicted"),
        ("mutex-plain", 0.81, 0.89, 0.97, "inconclusive"),
        ("mutex-plain", 0.5, 1.3, 3, "inconclusive"),
        ("rho-unrolled", 0.49, 0.5, 0.51, "contradicted"),
        ("rho-overhead", 0.1, 0.3, 0.69, "reproduced"),
        ("rho-overhead", 0.68, 0.69, 0.71, "inconclusive"),
        ("rho-overhead", 0.74, 0.75, 0.76, "same-direction"),
        ("rho-overhead", 0.98, 1, 1.02, "contradicted"),
        ("best-join-near-native", 0.84, 0.85, 0.86, "contradicted"),
    ],
)
def test_the_rule(claim, low, value, high, verdict):
    assert verdict_on(CATALOGUE.claims[claim], Estimate(value, low, high, 5))[0] == verdict


def run_of(experiment, speeds, changes=(), profile="paper", **facts):
    """An experiment's points, with `speeds(params)` giving each setting's throughput."""
    run = Run("id", "lab", None, "synthetic", {**PAPERS_HOST, **facts})
    samples = {}
    for point in CATALOGUE.experiments[experiment].points[profile]:
        params = {k: 16 if v == "all" else v for k, v in point.params.items()} | dict(changes)
        key = CATALOGUE.benchmarks[point.benchmark].key(Params(params))
        for setting, speed in speeds({**params, "benchmark": point.benchmark}).items():
            case = Case(experiment, point.benchmark, key, setting)
            series = Series("lab", "synthetic", case, "throughput", "rows/s", "higher")
            samples[series] = Samples(series, {0: speed, 1: speed * 1.01, 2: speed * 0.99})
    return RunResults(run, tuple(samples.values()))


def verdict(name, *runs):
    return next(each for each in judge(CATALOGUE, runs) if each.id == name)


def test_neither_ssbd_nor_sim_stands_in_for_sgx():
    run = run_of("rho-phases", lambda _: {"plain": 100, "ssbd": 46, "sim": 46})
    skipped = [Gap(replace(s.series.case, setting="sgx"), "skipped", "no SGX") for s in run.samples]
    run = replace(run, gaps=tuple(skipped))

    assert verdict("rho-naive-ssbd", run).verdict == "reproduced"
    assert verdict("rho-naive-ssbd", run).full_reason == "it is within 10% of the paper's"
    found = verdict("rho-naive", run)
    assert (found.verdict, found.estimate) == ("not-measured", None)
    assert "no SGX" in found.reason


def test_the_newest_run_that_tests_a_claim_decides_it():
    smoke = run_of("rho-phases", lambda _: {"plain": 100, "sgx": 100}, profile="smoke")
    newer, older = (run_of("rho-phases", lambda _, s=s: {"plain": 100, "sgx": s}) for s in (70, 46))

    assert "build_rows=1 MiB (paper: 100MB) does not test it" in verdict("rho-naive", smoke).reason
    assert verdict("rho-naive", smoke, newer, older).estimate.value == pytest.approx(0.7)


@pytest.mark.parametrize(
    ("size", "cache", "tested"),
    [(2**30, 2**25, True), (2**30, 2**29, False), (2**24, 2**20, False)],
)
def test_a_smaller_size_counts_only_in_the_same_cache_regime(size, cache, tested):
    speeds = {"plain": 100, "sgx": 97}
    found = verdict(
        "scan-out-of-cache",
        run_of("scan-size", lambda _: speeds, {"bytes": size}, l3_bytes=str(cache)),
    )
    assert found.verdict == ("reproduced" if tested else "not-measured")
    assert "(paper: 16GB)" in found.full_reason


def test_a_verdict_names_each_difference_and_one_thread_cannot_contend():
    def judged(threads):
        facts = {"smt": "on", "kernel": "6.5.0-26-generic", "cores_per_socket": "160"}
        run = run_of("queue-contention", lambda _: {"plain": 1}, {"threads": threads}, **facts)
        return verdict("mutex-plain", run)

    assert judged(2).size_differences == ("threads=2 (paper: 16)",)
    assert judged(2).host_differences == ("cores_per_socket 160 (paper: 16)", "smt on (paper: off)")
    assert judged(1).verdict == "not-measured"


@pytest.mark.parametrize(
    ("threads", "inl_speed", "expected"),
    [
        (2, 0.48, "inconclusive"),
        (15, 1, "inconclusive"),
        (16, 0.48, "contradicted"),
        (2, 3, "reproduced"),
    ],
)
def test_fewer_threads_than_the_papers_cannot_contradict(threads, inl_speed, expected):
    def speeds(params):
        return {"sgx": inl_speed if params["benchmark"] == "join/inl" else 1}

    found = verdict("inl-beats-crkjoin", run_of("join-overview", speeds, {"threads": threads}))
    assert found.verdict == expected
    assert ("only the paper's threads" in found.reason) == (expected == "inconclusive")


def test_hyperthreads_do_not_stand_for_the_papers_cores():
    def judged(cores):
        run = run_of("scan-threads", lambda _: {"plain": 2, "sgx": 1}, cores_per_socket=cores)
        return verdict("scan-scaling", run).verdict

    assert (judged("8"), judged("16")) == ("inconclusive", "contradicted")


def test_every_claim_whose_case_takes_all_cores_says_so():
    for name, claim in CATALOGUE.claims.items():
        experiment = CATALOGUE.experiments[CATALOGUE.figures[claim.figure].experiment]
        points = [point.params for point in experiment.points["paper"]]
        always = {key for key in points[0] if all(each.get(key) == "all" for each in points)}
        if name != "copy-without-calls":  # It has one thread, however many cores it may use.
            assert all(always <= side.keys() for side in claim.sides()), name


def test_the_best_join_of_each_side_counts_at_its_worst_size():
    def speeds(params):
        small, rho = params["build_rows"] == 2**17, params["benchmark"] == "join/rho"
        if small:
            return {"plain": 100, "sgx": 80} if rho else {"plain": 200, "sgx": 60}
        return {"plain": 100, "sgx": 95}

    found = verdict("best-join-near-native", run_of("join-variants", speeds))
    assert found.estimate.value == pytest.approx(80 / 200)


def test_the_claims_profile_has_just_what_the_claims_need():
    points = CATALOGUE.experiments["histogram-bins"].points["claims"]
    assert {(p.params["variant"], p.params["bins"], p.only_in) for p in points} == {
        ("naive", 512, ("plain", "ssbd", "sgx")),
        ("unrolled", 512, ("sgx",)),
    }
    assert CATALOGUE.experiments["scan-ceiling"].points["claims"] == ()
