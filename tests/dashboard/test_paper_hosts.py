"""Which of a host's runs each verdict and figure comes from."""

import json
import re
from dataclasses import replace
from datetime import datetime, timezone
from uuid import UUID

import pytest

from sgxbench.analysis.claims import judge
from sgxbench.definitions import load_catalogue
from sgxbench.records import Case, Params, Run, RunResults, Samples, Series
from sgxbench.services._paper import readings
from sgxbench.store import Store
from sgxbench_dashboard._released.views import PaperView
from sgxbench_dashboard.app import create_app
from sgxbench_dashboard.export._figure_files import figures

CATALOGUE = load_catalogue()


@pytest.fixture
def full(store_of):
    """A store with a run of every experiment."""
    return store_of({"warnings": ("turbo is on",)})


def add(db, day, keep=lambda case: True, **fields):
    """Repeats some cases of the first run on a later day."""
    with Store.open(db) as store:
        first = store.results(str(UUID(int=1)))
        time = datetime(2025, 1, day, tzinfo=timezone.utc)
        run = replace(first.run, uuid=str(UUID(int=day)), time=time, warnings=(), **fields)
        samples = tuple(
            replace(each, series=replace(each.series, host=run.host))
            for each in first.samples
            if keep(each.series.case)
        )
        store.add(RunResults(run, samples, tuple(gap for gap in first.gaps if keep(gap.case))))


def days(db):
    with Store.open(db) as store:
        view = PaperView(readings(store, store.runs(), CATALOGUE), CATALOGUE)
    drawn = {name: each.reading.run.time.day for name, each in view.figures.items() if each.chart}
    return drawn, {name: each.run.time.day for name, each in view.verdicts.items() if each.estimate}


def test_a_smoke_run_replaces_nothing_and_a_full_one_everything(full):
    before = days(full)
    assert all(before)
    add(full, 2, profile="smoke")
    assert days(full) == before
    add(full, 3)
    assert days(full) == tuple(dict.fromkeys(each, 3) for each in before)


def test_a_run_of_one_experiment_replaces_its_figure_alone_and_both_runs_are_named(full):
    client = create_app(full, CATALOGUE).test_client()
    drawn, judged = days(full)
    assert "2025-01-02" not in client.get("/paper/").text
    add(full, 2, lambda case: case.experiment == "tpch-queries")
    assert days(full) == (drawn | {"tpch-queries": 2}, judged)
    page = client.get("/paper/").text
    for part in ("turbo is on", "1 NUMA node", f"/runs/{UUID(int=1)}/", f"/runs/{UUID(int=2)}/"):
        assert part in page
    tpch = client.get(re.search(r'href="([^"]*/tpch.html)"', page)[1]).text
    assert f"/runs/{UUID(int=2)}/" in tpch
    assert f"/runs/{UUID(int=1)}/" not in tpch
    assert "Naive histogram" in page


def test_part_of_a_figure_does_not_replace_the_whole_and_no_ratio_spans_two_runs(full):
    before = days(full)
    add(full, 2, lambda case: case.setting == "plain")
    after = days(full)
    assert after[1] == before[1] | {"mutex-plain": 2, "preload-sequential": 2}
    assert after[0]["tpch-queries"] == after[0]["histogram-bins"] == 1


def test_runs_that_repeat_a_newer_ones_cases_are_not_read_and_the_verdicts_are_the_same(full):
    for day in (2, 3):
        add(full, day)
    add(full, 4, lambda case: case.experiment == "tpch-queries")
    with Store.open(full) as store:
        runs = store.runs()[::-1]
        read = store.distinct_results(runs, CATALOGUE.experiments)
        everything = [store.results(run.uuid) for run in runs]
    assert [each.run.time.day for each in read] == [4, 3]
    assert sum(len(each.samples) for each in read) == len(everything[-1].samples)
    assert judge(CATALOGUE, read) == judge(CATALOGUE, everything)


def test_any_host_can_be_chosen(full):
    add(full, 2, host="<b>newer")
    client = create_app(full, CATALOGUE).test_client()
    page = client.get("/paper/").text
    assert "<title>&lt;b&gt;newer" in page
    assert "<b>" not in page
    assert "<title>lab" in client.get(re.search(r'href="(/paper/[^"]*)">lab<', page)[1]).text


def test_only_panels_of_one_size_stand_side_by_side(tmp_path):
    def tpch(day, host, scales, **details):
        time = datetime(2025, 1, day, tzinfo=timezone.utc)
        run = Run(str(UUID(int=day)), host, time, "synthetic", {}, details=details)
        params = (Params({"scale": scale, "variant": "naive", "threads": 2}) for scale in scales)
        cases = (Case("tpch-queries", "tpch/q3", each, "plain") for each in params)
        series = (Series(host, run.source, case, "join", "s", "lower") for case in cases)
        return RunResults(run, tuple(Samples(each, {0: 1.0}) for each in series))

    with Store.open(tmp_path / "results.db", create=True) as store:
        store.add_all([tpch(1, "lab", [1, 10]), tpch(2, "theirs", [10, 100], paper="edbt")])
    client = create_app(tmp_path / "results.db", CATALOGUE).test_client()
    rows = client.get(
        re.search(r'href="([^"]*/tpch.html)"', client.get("/paper/").text)[1]
    ).text.split('panels">')[1:]
    assert [re.findall(r"<h3>(\w+).*?: scale=(\d+)", row) for row in rows] == [
        [("lab", "10"), ("The", "10")],
        [("lab", "1")],
        [("The", "100")],
    ]


def test_our_figure_and_the_authors_have_the_same_axes(tmp_path):
    def tpch(day, host, queries, seconds, **details):
        time = datetime(2025, 1, day, tzinfo=timezone.utc)
        run = Run(str(UUID(int=day)), host, time, "imported", {}, details=details)
        params = Params({"scale": 10, "variant": "naive", "threads": 2})
        cases = (Case("tpch-queries", f"tpch/{each}", params, "plain") for each in queries)
        series = (Series(host, run.source, case, "join", "s", "lower") for case in cases)
        return RunResults(run, tuple(Samples(each, {0: seconds}) for each in series))

    with Store.open(tmp_path / "results.db", create=True) as store:
        store.add_all([tpch(1, "lab", ["q10"], 4.0), tpch(2, "theirs", ["q3"], 0.25, paper="edbt")])
    client = create_app(tmp_path / "results.db", CATALOGUE).test_client()
    page = client.get(re.search(r'href="([^"]*/tpch.html)"', client.get("/paper/").text)[1]).text
    ours, theirs = map(json.loads, re.findall(r"data-plot='([^']*)'", page))
    assert ours["layout"] == theirs["layout"]
    drawn = [(plot["data"][0]["x"], plot["data"][0]["y"]) for plot in (ours, theirs)]
    assert drawn == [([1], [4]), ([0], [0.25])]
    assert re.search(r"<h3>The authors&#39; results.*>imported<", page)


def test_the_commands_keep_a_full_runs_results_after_smaller_runs(
    sgxbench, full, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        "sgxbench_dashboard.plotting._print_plots.save", lambda *args, **kwargs: None
    )
    drawn, judged = days(full)
    add(full, 2, lambda case: case.experiment == "tpch-queries")
    add(full, 3, profile="smoke")
    figures.callback(out=tmp_path / "a", host=None, db=full)
    assert {path.stem for path in (tmp_path / "a").glob("*.csv")} == set(drawn)
    assert str(UUID(int=2)) in (tmp_path / "a/tpch-queries.csv").read_text()
    claims = json.loads(sgxbench("claims", "--json", "--db", full).stdout)
    runs = {each["id"]: each["run"] for each in claims if each["run"]}
    assert runs == dict.fromkeys(judged, str(UUID(int=1)))
