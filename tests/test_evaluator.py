"""An evaluator's journey: `make artifact`, the authors' files, reruns, and the report."""

import csv
import html
import json
import os
import re
import subprocess
from collections import defaultdict
from pathlib import Path
from statistics import fmean, geometric_mean
from types import SimpleNamespace
from urllib.parse import unquote

import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.quantities import format_quantity
from sgxbench.store import Store
from sgxbench_dashboard.pages._wording import number

ROOT = Path(__file__).parents[1]
AUTHORS = ROOT.parent / "shared/data/edbt-2025"
CATALOGUE = load_catalogue()
MADE_UP = (
    "mode,flags,alg,materialize,threads,size_r,size_s,init_core,dynamic_enclave,mitigation,"
    "measurement,value\n"
) + "".join(
    f"{mode},FORCE_2_PHASES,RHO,False,1,13107200.0,52428800.0,0,False,False,{name},{value + n}\n"
    for mode, speed in (("native", 100), ("sgx", 46))
    for name, value in (("throughput", speed), ("partition_r", 10**11 // speed))
    for n in range(3)
)

pytestmark = pytest.mark.xdist_group("evaluator")


def shell(line, *arguments):
    """In the checkout, with nothing of it on the PATH, and outside any other make."""
    kept = {name: text for name, text in os.environ.items() if not name.startswith("MAKE")}
    folders = [each for each in kept["PATH"].split(":") if not Path(each, "sgxbench").exists()]
    done = subprocess.run(
        ["sh", "-c", line, "sh", *map(str, arguments)],
        cwd=ROOT,
        env=kept | {"PATH": ":".join(folders)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def journey(tmp_path_factory):
    out = tmp_path_factory.mktemp("an evaluation")
    db, authors = out / "results.db", AUTHORS
    if not authors.is_dir():
        (authors := out / "RHO-phases.csv").write_text(MADE_UP)

    def sgxbench(words, *more):
        return shell(f'.venv/bin/sgxbench {words} "$@"', *more, "--db", db)

    # The other tests are using the build.
    as_built = "make --assume-old=build-for-host"
    shell('make artifact PROFILE=smoke RUNTIME=host OUT="$1" MAKE="$2"', out, as_built)
    with Store.open(db) as store:
        smoke = {run.source: store.results(run.uuid) for run in store.runs()}
    sgxbench("import", authors)
    queue = "run --experiment queue-contention --setting plain --profile"
    sgxbench(f"{queue} claims --blocks 3 --experiment preload-schemes")
    for rerun in ("claims --blocks 2", "smoke --blocks 1", "smoke --blocks 1"):
        sgxbench(f"{queue} {rerun}")
    sgxbench("report --out", out / "report")
    claims = json.loads(sgxbench("claims --json"))
    return SimpleNamespace(db=db, index=out / "report/index.html", claims=claims, smoke=smoke)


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
    [uuid] = re.findall(r"^run (\S+): [\d,]+ modelled samples", shell(html.unescape(line)))
    with Store.open(journey.db) as store:
        assert store.results(uuid).samples == journey.smoke["modelled"].samples
