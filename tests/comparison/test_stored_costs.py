"""What releases cost is kept in the store, and is at each night what a rebuild gives."""

import random
import shutil
import zlib
from datetime import datetime, timedelta, timezone
from uuid import UUID

import pytest

from sgxbench.definitions.config import Config
from sgxbench.records import Case, Params, Run, RunResults, Samples, Series
from sgxbench.services._analysis import _COSTS, _costs, analysis_of, stored_analysis
from sgxbench.services._comparing import Comparer
from sgxbench.services._tracking import Tracker
from sgxbench.store import Store

KEY = "lab", "synthetic"
A, B, C, D = "0xd0003a5", "0xd0003b9", "0xd0003d1", "0xd0003e7"


def night(day, revision, tag=None, extra=(), slow=0.8, **facts):
    """B and all after it slow `hit`, and `rare`, which only a finding shows: B never runs it."""
    luck = random.Random(day)
    time = datetime(2025, 1, 1, tzinfo=timezone.utc) + timedelta(days=day)
    uuid = str(UUID(int=luck.getrandbits(128)))
    facts = {"microcode": revision, "kernel": "6.5"} | facts
    samples = []
    for name in ("hit", "still", *extra, *["rare"] * (not 8 <= day < 14)):
        for setting in ("plain", "sgx"):
            level = slow if revision != A and name != "still" and setting == "sgx" else 1
            case = Case("e", f"suite/{name}", Params(), setting)
            series = Series(*KEY, case, "throughput", "rows/s", "higher")
            samples.append(Samples(series, {0: 100 * level * luck.gauss(1, 0.004)}))
    return RunResults(Run(uuid, KEY[0], time, KEY[1], facts, tag=tag), tuple(samples))


def nights(first, end, revision, **more):
    return [night(day, revision, **more) for day in range(first, end)]


@pytest.fixture
def store(tmp_path):
    with Store.open(tmp_path / "s.db", create=True) as store:
        store.add_all([*nights(0, 8, A), *nights(8, 14, B), *nights(14, 20, C)])
        yield store


def test_each_write_gives_what_a_rebuild_gives_and_compares_only_what_it_touched(
    store, monkeypatch
):
    asked, compare = set(), Comparer.compare

    def noted(self, store, a, b, *rest):
        asked.add(frozenset(side.removeprefix("rev:") for side in (a, b)))
        return compare(self, store, a, b, *rest)

    monkeypatch.setattr(Comparer, "compare", noted)
    tracker, sweep = Tracker(Config()), enumerate((A, D, D, A))
    first = analysis_of(store, KEY, tracker).releases
    writes = [
        (nights(20, 21, C), [(B, C)]),
        (nights(21, 22, D, kernel=""), [(B, C), (C, D)]),
        (nights(22, 26, D, kernel="6.8"), [(C, D)]),
        (nights(26, 29, C, kernel="6.8"), [(B, C), (C, D)]),
        (nights(29, 32, D, kernel="6.8"), [(C, D)]),
        ([night(32 + i / 10, each, "sweep") for i, each in sweep], [(A, B), (C, D), (A, D)]),
        ([night(6.5, A)], [(A, B), (B, C), (C, D), (A, D)]),
        ([night(7, A, extra=["late"])], [(A, B), (B, C), (C, D), (A, D)]),
        ([night(33, D, extra=["new"], kernel="6.8")], [(A, B), (B, C), (C, D), (A, D)]),
    ]
    for runs, touched in writes:
        for each in runs:
            if each.run.uuid in {run.uuid for run in store.runs()}:
                each = RunResults(each.run, each.samples[4:6])
            store.add(each)
        asked.clear()
        analysis = analysis_of(store, KEY, tracker)
        assert asked == {*map(frozenset, touched)}
        rebuilt = _costs(store, KEY, analysis.changes, Tracker(Config()), None)
        stored = store._document(KEY, "costs")
        assert zlib.decompress(stored) == _COSTS._json.dump_json([rebuilt])
    last = analysis.releases
    assert [at.kind for at in last.boundaries] == [*["rollout"] * 3, "rollback", "rollout", "sweep"]
    hit, rare = (last.boundaries[0].cells["enclave"][f"suite/{n}"] for n in ("hit", "rare"))
    assert hit.shifts[0].change == pytest.approx(-0.2, abs=0.01)
    assert rare.shifts[0].found
    assert rare.shifts != first.boundaries[0].cells["enclave"]["suite/rare"].shifts


@pytest.mark.parametrize(
    "other",
    [
        {"alerts": {"metrics": [], "rule": [{"alert": True}]}},
        {"alerts": {"metrics": [], "rule": [{}], "least_percent": 30}},
        {"alerts": {"metrics": [], "rule": [{}]}, "headline": [{"benchmark": "suite/still"}]},
    ],
)
def test_costs_on_other_terms_are_not_shown(store, other):
    usual = Tracker(Config.model_validate({"alerts": {"metrics": [], "rule": [{}]}}))
    analysis_of(store, KEY, usual)
    assert stored_analysis(store, KEY, usual, [])
    assert stored_analysis(store, KEY, Tracker(Config.model_validate(other)), []) is None


def test_a_comparer_notices_a_store_replaced_by_one_with_as_many_writes(tmp_path):
    comparer, verdicts = Comparer(Config()), []
    for slow in (0.8, 1):
        with Store.open(tmp_path / f"{slow}.db", create=True) as store:
            store.add_all([*nights(14, 20, A), *nights(20, 26, B, slow=slow)])
        with Store.open(shutil.copy(tmp_path / f"{slow}.db", tmp_path / "served.db")) as store:
            verdicts += [each.verdict for each in comparer.compare(store, A, B, None, 3)]
    assert verdicts == ["unsafe", "safe"]


def test_an_answer_is_kept_until_a_write_touches_what_it_read(store):
    tracker = Tracker(Config())

    def answers(comparer):
        return [comparer.compare(store, A, other, None, 2)[0] for other in (B, C)]

    analysis_of(store, KEY, tracker)
    for run, kept in ((night(20, C), [True, False]), (night(7.5, A), [False, False])):
        before = answers(tracker.comparer)
        store.add(run)
        analysis_of(store, KEY, tracker)
        after = answers(tracker.comparer)
        assert [old is new for old, new in zip(before, after, strict=True)] == kept
        assert after == answers(Comparer(Config()))


def test_an_answer_is_not_kept_when_a_run_of_it_gets_more_values(store):
    tracker = Tracker(Config())
    store.add(night(20, C, extra=["late"]))
    store.add(night(6.5, A, extra=["late"]))
    analysis_of(store, KEY, tracker)
    assert len(tracker.comparer.compare(store, A, B, None, 2)[0].outcome.only_a) == 4
    late = night(9, B, extra=["late"])
    store.add(RunResults(late.run, late.samples[4:6]))
    assert len(tracker.comparer.compare(store, A, B, None, 2)[0].outcome.only_a) == 2
