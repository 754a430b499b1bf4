"""Stored verdicts are those of a reading of every run."""

import random
import re
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from uuid import UUID

import pytest

from sgxbench.analysis.claims import by_precedence, judge
from sgxbench.definitions import load_catalogue
from sgxbench.records import Case, Params, Run, RunResults, Samples, Series
from sgxbench.services._claims import judged, judged_hosts
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app

CATALOGUE = load_catalogue()
KEY = ("lab", "synthetic")
EXPERIMENTS = {
    "histogram-bins": ("time", "s", "lower"),
    "join-overview": ("throughput", "rows/s", "higher"),
}


def visit(day, experiments=EXPERIMENTS, settings=("plain", "ssbd", "sgx"), host="lab", **fields):
    time = datetime(2025, 1, 1, tzinfo=timezone.utc) + timedelta(days=day)
    run = Run(str(UUID(int=day)), host, time, "synthetic", CATALOGUE.papers["edbt"].host, **fields)
    samples = []
    for name in experiments:
        for point in CATALOGUE.experiments[name].points["claims"]:
            params = Params({k: 16 if v == "all" else v for k, v in point.params.items()})
            for place, setting in enumerate(settings):
                case = Case(name, point.benchmark, params, setting)
                series = Series(host, "synthetic", case, *EXPERIMENTS[name])
                samples.append(Samples(series, {n: 100 + day * place + n for n in range(3)}))
    return RunResults(run, tuple(samples))


@pytest.fixture
def store(tmp_path):
    with Store.open(tmp_path / "s.db", create=True) as opened:
        yield opened


@pytest.mark.parametrize("seed", range(4))
def test_runs_that_come_in_any_order_and_in_parts_give_the_verdicts_of_all_runs(store, seed):
    luck, parts = random.Random(seed), []
    for day in range(8):
        settings = luck.choice([("plain",), ("plain", "ssbd"), ("plain", "ssbd", "sgx")])
        profile = luck.choice(["smoke", "claims", "claims"])
        own = luck.sample([*EXPERIMENTS], luck.randint(1, 2))
        parts += [visit(day, [name], settings, profile=profile) for name in own]
    for part in luck.sample(parts, len(parts)):
        store.add(part)
        expected = judge(CATALOGUE, [store.results(r.uuid) for r in by_precedence(store.runs())])
        fresh = judged(store, KEY, CATALOGUE)
        assert fresh.judgements == expected
        assert judged(store, KEY, CATALOGUE) == fresh
    assert any(each.estimate for each in expected)


def test_a_new_night_reads_no_run_that_was_of_no_use(store, monkeypatch):
    store.add_all(map(visit, range(6)))
    judged(store, KEY, CATALOGUE)
    read, distinct = [], store.distinct_results

    def watched(runs, experiments):
        read.extend(UUID(run.uuid).int for run in runs)
        return distinct(runs, experiments)

    monkeypatch.setattr(store, "distinct_results", watched)
    judged(store, KEY, CATALOGUE)
    assert read == []
    store.add(visit(6))
    assert [UUID(run.uuid).int for run in judged(store, KEY, CATALOGUE).runs] == [6]
    assert read == [6, 5]


def test_an_edited_claim_is_judged_again(store):
    def verdict(catalogue):
        own = judged(store, KEY, catalogue).judgements
        return next(each.verdict for each in own if each.id == "histogram-ssbd")

    store.add(visit(0))
    edited = CATALOGUE.claims["histogram-ssbd"].model_copy(update={"value": 1.0})
    assert verdict(CATALOGUE) == "contradicted"
    assert verdict(replace(CATALOGUE, claims={"histogram-ssbd": edited})) == "reproduced"


def test_the_host_with_the_newest_run_that_is_not_smoke_comes_first(store):
    store.add_all([visit(1, host="a"), visit(2, host="b"), visit(3, host="c", profile="smoke")])
    assert [each.runs[0].host for each in judged_hosts(store, CATALOGUE)] == ["b", "a", "c"]


def test_the_paper_page_shows_stored_verdicts_beside_those_of_the_authors_runs_alone(
    store, monkeypatch
):
    def page():
        return create_app(store.path, CATALOGUE).test_client().get("/paper/").text

    store.add_all([visit(10, details={"paper": "edbt"}), visit(50)])
    first = page()
    row = first.partition("<code>histogram-ssbd</code>")[2].partition("</tr>")[0]
    _, ours, _, _, theirs = re.findall('class="number">(?:<a .*?>)?(.*?)<', row)
    assert (float(ours), float(theirs)) == pytest.approx((151 / 101, 111 / 101), abs=0.01)
    monkeypatch.setattr("sgxbench.analysis.claims._judge", lambda *_: pytest.fail("judged again"))
    assert page() == first
