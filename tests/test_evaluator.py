"""An evaluator's journey: `make artifact`, the authors' files, reruns, and the report."""

import csv
import html
import json
import re
from collections import defaultdict
from statistics import fmean, geometric_mean
from types import SimpleNamespace
from urllib.parse import unquote

import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.quantities import format_quantity
from sgxbench.store import Store
from sgxbench_dashboard.pages._wording import number

from .terminal import AUTHORS, DATES, TUTORIALS, Terminal, assert_shown, commands_of

CATALOGUE = load_catalogue()

pytestmark = pytest.mark.xdist_group("evaluator")


@pytest.fixture(scope="module")
def journey(tmp_path_factory):
    terminal = Terminal(tmp_path_factory.mktemp("an evaluation"))
    tutorial = [(*each, terminal.type(each[0])) for each in commands_of(TUTORIALS / "artifact.md")]
    out = terminal.folder / "results"
    db, index = out / "results.db", out / "report/index.html"
    with Store.open(db) as store:
        smoke = {run.source: store.results(run.uuid) for run in store.runs() if run.host == "vm"}
    queue = ".venv/bin/sgxbench run --experiment queue-contention --setting plain --profile"
    terminal.type(f"{queue} claims --blocks 3 --experiment preload-schemes")
    for rerun in ("claims --blocks 2", "smoke --blocks 1", "smoke --blocks 1"):
        terminal.type(f"{queue} {rerun}")
    terminal.type(".venv/bin/sgxbench report --out results/report")
    claims = json.loads(terminal.type(".venv/bin/sgxbench claims --json"))
    return SimpleNamespace(
        terminal=terminal, tutorial=tutorial, db=db, index=index, claims=claims, smoke=smoke
    )


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def links(page, pattern):
    """The files that a page links to, of those whose address has the pattern."""
    found = re.findall(rf'href="([^"#]*{pattern}[^"#]*)', page.read_text())
    return sorted({(page.parent / unquote(each)).resolve() for each in found})


def series_in(file):
    """Each with its unit, and its values by repetition."""
    found = defaultdict(dict)
    with file.open(encoding="utf-8-sig") as lines:
        for row in csv.DictReader(lines):
            key = tuple(row[name] for name in ("unit", "benchmark", "params", "setting", "metric"))
            found[(*key, row["experiment"])][int(row["repetition"])] = float(row["value"])
    return found


def downloaded(page):
    """A page's own samples, which its runs' files must hold too."""
    [own] = links(page, rf"{page.stem}\.csv")
    held, whole = series_in(own), [series_in(each) for each in links(page, r"/samples\.csv")]
    assert held
    assert all(any(run.get(key) == values for run in whole) for key, values in held.items())
    return held


def worked_out(page, paired):
    """Each ratio on a page, from the downloaded series that its two columns show."""
    spelled = {
        tuple(format_quantity(value, key[0]) for value in values.values()): values
        for key, values in downloaded(page).items()
    }
    for table in re.findall(r'<table class="sides">(.*?)</table>', page.read_text(), re.DOTALL):
        rows = [re.findall("<td.*?>(.*?)</td>", row) for row in table.split("<tr>")[2:]]
        above, below = (spelled[tuple(row[n] for row in rows if row[n])] for n in (1, 2))
        if paired:
            yield geometric_mean(above[block] / below[block] for block in above)
        else:
            yield geometric_mean(above.values()) / geometric_mean(below.values())


def test_the_tutorial_prints_what_it_shows(journey):
    for command, shown, printed in journey.tutorial:
        if command == "make artifact":
            # The smoke profile decides nothing, so it has no table.
            frame = [line for line in shown if re.match(r"\w+ \(measured\)|Report:|Next:", line)]
            assert len(frame) == 3
            assert_shown(frame, printed, r"(?<=claims:).*|(?<=make artifact).*")
        elif AUTHORS.is_dir():
            assert_shown(shown, printed, DATES)
        elif shown:
            assert "edbt-2025-authors" in printed


def test_the_smoke_profile_measures_every_experiment(journey):
    results, models = journey.smoke["measured"], journey.smoke["modelled"]
    assert results.run.status == models.run.status == "complete"
    measured = {each.series.case.experiment for each in (*results.samples, *models.samples)}
    unable = {
        gap.case.experiment
        for gap in results.gaps
        if gap.case.benchmark == "oltp/create"
        or re.search("install the package|a container needs|userfaultfd is not", gap.reason)
    }
    assert measured | unable == set(CATALOGUE.experiments)
    for evidence in results.evidence:
        assert evidence.case.setting != "ssbd" or evidence.proofs["ssbd"] == "on"


def test_after_reruns_the_first_page_names_the_paper_and_keeps_the_stronger_verdict(journey):
    page = words(journey.index.read_text())
    assert CATALOGUE.papers["edbt"].citation in page
    assert re.search(rf" {len(CATALOGUE.claims)} claims: [\w ,-]+; 1 modelled ", page)
    assert "31 of them are the main paper's" in page
    assert "It stands over a newer run of 2 blocks." in page
    own = {each["id"]: each["n"] for each in journey.claims if each["source"] == "measured"}
    assert own["mutex-plain"] == 3


def test_every_verdict_leads_to_samples_that_give_its_number(journey):
    tested = {(each["id"], each["source"]): each for each in journey.claims if each["measured"]}
    assert {source for _, source in tested} == {"measured", "modelled", "imported"}
    assert not AUTHORS.is_dir() or sum(source == "imported" for _, source in tested) == 31
    for page in links(journey.index, "/claims/"):
        source = re.search(r"<h1>.*>(\w+)</span></h1>", page.read_text())[1]
        claim = tested.pop((page.stem, source))
        ratios = list(worked_out(page, paired=source != "imported"))
        combined = {"mean": fmean, "lowest": min}[CATALOGUE.claims[page.stem].combine](ratios)
        assert combined == pytest.approx(claim["measured"], rel=1e-9), page
        assert f"{claim['verdict']}: these samples give {number(combined)} " in words(
            page.read_text()
        )
        assert any(claim["run"] in str(each) for each in links(page, r"/samples\.csv"))
        assert (claim["verdict"] == "inconclusive") == bool(claim["command"])
        assert (claim["command"] or "") in words(page.read_text())
    assert tested == {}


def test_every_figure_leads_to_the_samples_that_it_draws(journey):
    sources = set()
    for suite in links(journey.index, r"paper/hosts/\w+/(?!index)\w+\.html"):
        for figure in suite.read_text().split("<figure")[1:]:
            tables = re.findall(r'href="([^"]*/figures/[^"]*)".*?</details>', figure, re.DOTALL)
            assert bool(tables) == ("data-plot" in figure)
            drawn = {
                y
                for plot in map(json.loads, re.findall(r"data-plot='([^']*)'", figure))
                for trace in plot["data"]
                for y in trace["y"]
                if y
            }
            held = [downloaded((suite.parent / each).resolve()) for each in tables]
            if "(ratio to " not in figure:
                means = {fmean(values.values()) for own in held for values in own.values()}
                units = (1, 1e-6, 1e-3, 1e6, 2**30)
                assert drawn <= {mean / unit for mean in means for unit in units}, tables
            sources |= {*re.findall(r"n = \d+, (\w+)", figure)}
    assert sources >= {"measured", "modelled", "imported"}


def test_no_interval_reaches_below_zero(journey):
    pages = "".join(each.read_text() for each in journey.index.parent.glob("paper/hosts/*/*.html"))
    lows = re.findall(r'<td class="number">(\S+) to \S+</td>', pages)
    assert len(lows) > 100
    assert [each for each in lows if each.startswith("−")] == []


def test_the_modelled_runs_command_works_when_pasted(journey):
    run = journey.smoke["modelled"].run
    page = journey.index.parent / f"runs/{run.uuid}/index.html"
    [line] = re.findall(r'<pre class="command"><code>(.*?)</code>', page.read_text())
    printed = journey.terminal.type(html.unescape(line))
    [uuid] = re.findall(r"^run (\S+): [\d,]+ modelled samples", printed)
    with Store.open(journey.db) as store:
        assert store.results(uuid).samples == journey.smoke["modelled"].samples
