"""Which run stands for a claim or a figure, and what would settle an inconclusive one."""

import json
import math
import random
import shlex
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from uuid import UUID

import pytest
from click.testing import CliRunner

from sgxbench.analysis.claims import by_precedence, judge
from sgxbench.cli.main import main
from sgxbench.definitions import load_catalogue
from sgxbench.records import Case, Params, Run, RunResults, Samples, Series
from sgxbench.services._claims import judged
from sgxbench.services._paper import PaperView, readings
from sgxbench.services._repeating import settling
from sgxbench.store import Store

CATALOGUE = load_catalogue()
[POINT] = (
    p
    for p in CATALOGUE.experiments["queue-contention"].points["claims"]
    if p.params["queue"] == "mutex"
)
START = datetime(2025, 1, 1, tzinfo=timezone.utc)


def visit(day, blocks, ratio=1.0, noise=0.01, threads=16, profile="claims", request=None, **facts):
    """A run that tests `mutex-plain`, which states a ratio of 1."""
    facts = CATALOGUE.papers["edbt"].host | {"suite_code.mutex": "a", "suite_code.io": "a"} | facts
    details = {"request": json.dumps(request or {})}
    time = START + timedelta(days=day)
    run = Run(str(UUID(int=day)), "lab", time, "measured", facts, profile=profile, details=details)
    ratios = [ratio * math.exp(noise * (-1) ** block) for block in range(blocks)]
    samples = []
    for queue, values in (("mutex", ratios), ("lock-free", [1.0] * blocks)):
        params = Params({**POINT.params, "queue": queue, "threads": threads})
        case = Case("queue-contention", POINT.benchmark, params, "plain")
        series = Series("lab", "measured", case, "throughput", "rows/s", "higher")
        samples.append(Samples(series, dict(enumerate(values))))
    return RunResults(run, tuple(samples))


def verdict(*oldest_first):
    return next(each for each in judge(CATALOGUE, oldest_first[::-1]) if each.id == "mutex-plain")


@pytest.mark.parametrize(
    ("older", "newer", "day", "why"),
    [
        ({}, {"blocks": 2}, 0, "it stands over a newer run of 2 blocks"),
        ({}, {"blocks": 7, "suite_code.io": "b"}, 0, "it stands over a newer run of 7 blocks"),
        ({}, {"blocks": 8}, 1, ""),
        ({}, {"blocks": 2, "day": 91}, 91, ""),
        ({"profile": "evaluation"}, {"blocks": 5, "profile": "evaluation"}, 1, ""),
        ({"profile": "smoke"}, {"blocks": 2}, 1, ""),
        (
            {},
            {"blocks": 2, "microcode": "0xd0003e7"},
            1,
            "it replaces an older run of 8 blocks, since microcode changed",
        ),
        (
            {},
            {"blocks": 2, "suite_code.mutex": "b"},
            1,
            "it replaces an older run of 8 blocks, since suite_code.mutex changed",
        ),
        (
            {},
            {"blocks": 30, "threads": 2},
            0,
            "it stands over a newer run of 30 blocks, further from the paper's sizes",
        ),
        ({"threads": 2}, {"blocks": 3}, 1, ""),
        (
            {"threads": 2},
            {"blocks": 2},
            0,
            "it stands over a newer run of 2 blocks, nearer to the paper's sizes",
        ),
    ],
)
def test_the_stronger_evidence_of_the_same_thing_stands_whatever_it_says(older, newer, day, why):
    for then, now in ((1, 0.5), (0.5, 1)):
        found = verdict(visit(0, 8, then, **older), visit(**{"day": 1, "ratio": now} | newer))
        assert (UUID(found.run.uuid).int, found.standing) == (day, why)


@pytest.mark.parametrize("seed", range(3))
def test_stored_verdicts_and_figures_are_those_of_a_reading_of_every_run(tmp_path, seed):
    luck = random.Random(seed)
    with Store.open(tmp_path / "s.db", create=True) as store:
        for day in luck.sample(range(0, 200, 20), 10):
            store.add(
                visit(day, luck.choice([2, 5, 8]), microcode=luck.choice(["0x1"] * 3 + ["0x2"]))
            )
            every = [store.results(run.uuid) for run in by_precedence(store.runs())]
            expected, stored = (
                judge(CATALOGUE, every),
                judged(store, ("lab", "measured"), CATALOGUE),
            )
            assert stored.judgements == expected
            view = PaperView(readings(store, stored.runs, CATALOGUE), CATALOGUE, expected)
            assert view.figures["queue-contention"].reading.run == view.verdicts["mutex-plain"].run


def test_the_command_for_an_inconclusive_claim_has_enough_blocks_and_the_runs_options():
    request = {"suites": ["mutex", "join"], "blocks": 4, "level": "avx2", "facts": {"rack": "a b"}}
    first = visit(0, 4, noise=0.15, request=request)
    step = settling(verdict(first), CATALOGUE)
    assert step.command == (
        "sgxbench run --profile claims --experiment queue-contention --setting plain --blocks 30 "
        "--fact 'rack=a b' --host lab --level avx2"
    )
    assert step.text == "30 blocks should settle it"
    settled = verdict(first, visit(1, 30, noise=0.15))
    assert (settled.verdict, settling(settled, CATALOGUE)) == ("reproduced", None)


@pytest.mark.parametrize(
    ("fields", "text", "blocks"),
    [
        ({"blocks": 1}, "10 blocks should settle it", "--blocks 10"),
        ({"ratio": 0.899, "noise": 0.2}, "so 50 blocks may not yet settle it", "--blocks 50"),
        ({"ratio": 0.5, "threads": 2}, "only a host with 16 cores a socket settles it", "plain"),
    ],
)
def test_the_advice_promises_no_more_than_blocks_can_give(fields, text, blocks):
    step = settling(verdict(visit(0, **{"blocks": 8} | fields)), CATALOGUE)
    assert step.text.endswith(text)
    assert step.command.removesuffix(" --host lab").endswith(blocks)


@pytest.mark.parametrize("sources", [["measured"], ["modelled"], ["measured", "modelled"]])
def test_the_command_counts_every_claim_once_and_prints_what_would_settle_one(tmp_path, sources):
    db, measured = tmp_path / "my store.db", visit(0, 4, noise=0.15)
    runs = {
        "measured": measured,
        "modelled": RunResults(replace(measured.run, uuid=str(UUID(int=9)), source="modelled"), ()),
    }
    with Store.open(db, create=True) as store:
        store.add_all(map(runs.get, sources))
    text, listed = (
        CliRunner().invoke(main, ["claims", "--db", str(db), *more]).stdout
        for more in ([], ["--json"])
    )
    assert sorted(each["id"] for each in json.loads(listed)) == sorted(CATALOGUE.claims)
    assert text.count(" claims: ") == text.count(f", {len(CATALOGUE.claims)} claims: ") == 1
    assert "\n31 of them are the main paper's: " in text
    commands = [each["command"] for each in json.loads(listed) if each["command"]]
    assert len(commands) == ("measured" in sources)
    assert all(f"{each} --db {shlex.quote(str(db))}\n" in text for each in commands)
