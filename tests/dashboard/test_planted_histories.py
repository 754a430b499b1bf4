"""What the map, a release's page and the pages on series say of histories with a known truth."""

import csv
import html
import io
import json
import random
import re
from base64 import b64decode
from datetime import datetime, timedelta, timezone
from itertools import chain
from uuid import UUID
from xml.etree import ElementTree

import numpy as np
import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.definitions._headline_marks import HeadlineRule
from sgxbench.definitions.config import Config
from sgxbench.records import Case, Gap, Params, Run, RunResults, Samples, Series
from sgxbench.services._lab import series_id
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app
from sgxbench_dashboard.export._static_site import write_report

CATALOGUE = load_catalogue()
OLDER, A, B, C = "0xd0003a5", "0xd0003b9", "0xd0003d1", "0xd0003e7"
RELEASE = "/microcode/releases/20240312/"
START = datetime(2025, 1, 1, tzinfo=timezone.utc)
FAILS = "fails"


def series(benchmark, size, setting="sgx"):
    case = Case("e", f"own/{benchmark}", Params({"size": size}), setting)
    return Series("lab", "synthetic", case, "throughput", "rows/s", "higher")


HIT, QUIET, OTHER = series("join", 1), series("join", 2), series("scan", 1)
PLAIN = series("join", 1, "plain")
HISTORY = f"/series/{series_id(HIT)}/"


def stay(nights, revision, level=100, tag=None, status="complete", **facts):
    """`level` is that of HIT: a number, a function of the day, None for no value, or FAILS."""
    return [(level, {"microcode": revision, "kernel": "6.5", **facts}, tag, status)] * nights


def night(day, level, facts, tag, status):
    noise, time = random.Random(day), START + timedelta(days=day)
    run = Run(str(UUID(int=day)), "lab", time, "synthetic", facts, tag=tag, status=status)
    levels = {QUIET: 100, OTHER: 100, PLAIN: 100}
    if level not in (None, FAILS):
        levels[HIT] = level(day) if callable(level) else level
    samples = (Samples(s, {0: value * noise.gauss(1, 0.001)}) for s, value in levels.items())
    gaps = (Gap(HIT.case, "failed", "a <b>wrong</b> answer"),) if level == FAILS else ()
    return RunResults(run, tuple(samples), gaps)


def words(markup):
    return " ".join(html.unescape(re.sub(r"</?(?:a|b|span|time)\b[^>]*>", "", markup)).split())


def bare(markup):
    return " ".join(re.sub(r"<[^>]+>", " ", words(markup)).split())


class Pages:
    def __init__(self, app):
        self.app, self.client = app, app.test_client()

    def markup(self, url):
        response = self.client.get(url)
        assert response.status_code == 200, url
        return response.text

    def text(self, url):
        return bare(self.markup(url).partition('id="main">')[2])

    def lead(self, url):
        return bare(re.search(r'class="lead">(.*?)</p>', self.markup(url), re.S)[1])

    def columns(self):
        section = self.markup("/microcode/").partition('id="enclave"')[2].partition("</tr>")[0]
        return [*map(bare, re.findall(r"<th .*?</th>", section, re.S))][1:]

    def raw_cells(self, section="enclave"):
        pattern = rf'id="{section}".*?"row">own/join</th>(.*?)</tr>'
        row = re.search(pattern, self.markup("/microcode/"), re.S)[1]
        return re.findall(r"<td.*?</td>", row, re.S)

    def cells(self, section="enclave"):
        """Newest first, with sizes in whole percent."""
        texts = map(bare, self.raw_cells(section))
        return [re.sub(r"(\d+\.\d)%", lambda m: f"{float(m[1]):.0f}%", text) for text in texts]

    def table(self, url):
        return list(csv.DictReader(io.StringIO(self.client.get(url).data.decode("utf-8-sig"))))

    def plotted(self):
        """The plot of the history, its host's data, and its points."""
        found = re.search("data-history='([^']*)' data-shared='([^']*)'", self.markup(HISTORY))
        plot, shared = map(json.loads, found.groups())
        return plot, shared[plot["lines"][0]["host"]], shared[plot["lines"][0]["id"]]


@pytest.fixture
def plant(tmp_path):
    def make(*stays, config=None):
        with Store.open(tmp_path / "s.db", create=True) as store:
            store.add_all(night(day, *each) for day, each in enumerate(chain(*stays)))
        return Pages(create_app(tmp_path / "s.db", CATALOGUE, config))

    return make


def test_each_column_has_its_own_dates_numbers_and_its_own_direction(plant):
    pages = plant(stay(8, A), stay(8, B, 80), stay(8, A), stay(8, B, 90))
    assert pages.columns() == [
        "20240312 from 20231114 on 2025-01-25",
        "back to 20231114 from 20240312 on 2025-01-17 rollback",
        "20240312 from 20231114 on 2025-01-09",
    ]
    sizes = ["10% worse", "25% better", "20% worse"]
    assert pages.cells() == [f"{size} 1 of 2 series" for size in sizes]
    for cell, ratio in zip(pages.raw_cells(), (0.9, 1.25, 0.8), strict=True):
        path = re.search(r'href="([^"?]+)', cell)[1]
        assert float(pages.table(f"{path}comparison.csv?q=size%3D1+join+sgx")[0]["ratio"]) == (
            pytest.approx(ratio, abs=0.005)
        )
        assert ("rules on going back" in pages.text(path)) == (ratio > 1)


def test_a_kernel_in_between_lends_no_column_its_numbers(plant):
    new = {"kernel": "6.8"}
    pages = plant(
        stay(8, A), stay(8, B), stay(8, B, 70, **new), stay(8, A, 70, **new), stay(8, B, 63, **new)
    )
    assert [cell.split(" within")[0] for cell in pages.cells()] == [
        "10% worse 1 of 2 series",
        "no change",
        "no change",
    ]


def test_the_verdict_is_over_all_meetings_though_the_last_is_harmless(plant):
    pages = plant(stay(8, A), stay(8, B, 80), stay(8, A, 80), stay(8, B, 80))
    assert "it is undecided (the meetings disagree) on lab" in pages.lead(RELEASE)
    assert "20240312 undecided (the meetings disagree) 20231114" in pages.text("/microcode/")
    assert "undecided (the meetings disagree) (3 meetings" in pages.text("/compare/")
    meetings = re.findall(r"(roll\w+) of \S+ (\w*safe)", pages.text(RELEASE))
    assert meetings == [("rollout", "unsafe"), ("rollback", "safe"), ("rollout", "safe")]
    assert "That is no verdict on 20240312" in pages.text("/microcode/releases/20231114/")


@pytest.mark.parametrize("order", [(A, B, B, A), (B, A, A, B)])
@pytest.mark.parametrize(("level", "size"), [(75, "25% worse"), (125, "25% better")])
def test_a_sweep_shows_the_newer_release_against_the_older(plant, order, level, size):
    pages = plant(*(stay(1, each, level if each == B else 100, "sweep") for each in order))
    assert pages.cells() == [f"{size} 1 of 2 series"]
    assert ("it is unsafe on" in pages.lead(RELEASE)) == (level < 100)
    assert f"{size.split()[1]} in the sweep of 20240312" in pages.text("/series/")


def test_a_change_in_a_gap_over_two_releases_is_blamed_on_neither(plant):
    pages = plant(stay(10, A), stay(5, B, None), stay(5, C, None), stay(10, C, 80))
    assert all("cannot be placed" in cell for cell in pages.cells())
    assert "most of all" not in pages.lead("/microcode/")
    for url in (RELEASE, "/microcode/releases/20240813/"):
        assert "beside a change that cannot be placed" in pages.lead(url)
        assert f"changed with one of {B}, {C}" in pages.text(url)


def test_a_skipped_release_shares_the_blame(plant):
    pages = plant(stay(6, OLDER, cpu="Xeon"), stay(6, B, 80, cpu="Xeon"))
    assert pages.columns() == ["20240312 from 20230808 on 2025-01-07 skips 1"]
    assert "at 20240312 or a release that was skipped" in pages.lead("/microcode/")
    page = pages.text(RELEASE)
    assert "baseline A is 0xd0003a5 (release 20230808). CPU: Xeon." in page
    assert "Skipped between them: 20231114." in page
    assert "sgxbench sweep 20230808 20231114 20240312" in page


@pytest.mark.parametrize("good_nights", [0, 5, 20])
@pytest.mark.parametrize(("level", "word"), [(None, "stopped"), (FAILS, "fails")])
def test_no_change_never_hides_a_series_without_values(plant, good_nights, level, word):
    pages = plant(stay(8, A), stay(good_nights, B), stay(6, B, level))
    assert pages.cells() == [f"{word} 1 of 2 series"]
    assert "stopped" in pages.cells("overhead")[0]
    assert "it is undecided" in pages.lead(RELEASE)


def test_a_series_that_is_missing_or_changed_before_it_stopped_shows_too(plant):
    pages = plant(stay(8, OLDER), stay(8, A, 80), stay(8, A, None), stay(8, B), stay(1, C, None))
    assert pages.cells()[0] == "too few runs 1 missing"
    assert pages.cells()[2] == "20% worse 1 of 2 series 1 stopped"


@pytest.mark.parametrize(("old", "new"), [(1, 1), (2, 2), (8, 1), (8, 2)])
@pytest.mark.parametrize("level", [100, 80])
def test_every_page_says_when_there_are_too_few_runs(plant, old, new, level):
    pages = plant(stay(old, A), stay(new, B, level))
    assert pages.columns()[0].endswith("too few runs")
    for url in (RELEASE, f"/compare/?a={A}&b={B}"):
        assert "so far, on too few runs" in pages.lead(url)
    assert "so far, on too few runs" in pages.text("/microcode/")
    assert "too few runs" in pages.text("/series/").lower()
    assert "none found" not in pages.text("/series/")
    assert "No change was found in" not in pages.text(f"/series/{series_id(OTHER)}/")


def test_a_young_series_on_an_old_host_has_too_few_runs(plant):
    pages = plant(stay(8, A, None), stay(2, A))
    assert re.findall("none found|too few runs", pages.text("/series/?setting=sgx&q=join")) == [
        "none found",
        "too few runs",
    ]


def test_the_newest_release_is_in_view_on_a_phone(plant, page, on_loopback):
    pages = plant(*(stay(3, hex(0x100 + number)) for number in range(12)))
    page.goto(f"{on_loopback(pages.app)}/microcode/")
    box = page.locator("#enclave th").get_by_role("link", name="0x10b").bounding_box()
    assert 0 < box["x"] < box["x"] + box["width"] < 375
    assert page.locator("html").evaluate("e => e.scrollWidth <= e.clientWidth")


@pytest.mark.parametrize("stated", [True, False])
def test_a_swapped_cpu_is_no_rollback(plant, stated):
    old, new = ({"cpu": name} if stated else {} for name in ("Sapphire", "Ice"))
    pages = plant(stay(6, "0x2b000590", **old), stay(6, B, 80, **new))
    assert pages.columns()[0].endswith("new CPU confounded")
    assert "at the change of CPU" in pages.lead("/microcode/")
    assert "unsafe, but confounded" in pages.lead(RELEASE)
    assert "Draw no conclusion on the microcode" in pages.text(RELEASE)
    assert "rollback" not in pages.text(RELEASE)


def test_a_release_opens_by_any_spelling_of_its_revision(plant):
    pages = plant(stay(6, A), stay(6, "0XD0003D1", 80))
    for name in (B, "0XD0003D1", "d0003d1", "0x0d0003d1", "d0003d1h", str(int(B, 16))):
        url = f"/microcode/releases/{name}/"
        assert pages.lead(url) == pages.lead(RELEASE)
        assert "It came with release 20240312, of 2024-03-12" in pages.text(url)
        assert "No known release" not in pages.text(url)
    assert "the baseline for 20240312" in pages.text(f"/microcode/releases/{A}/")
    assert "It came with release 20240813" in pages.text(f"/microcode/releases/{C}/")


def test_a_release_opens_with_the_verdict_the_worst_and_the_next_step(plant):
    config = Config(headline=[HeadlineRule(benchmark="own/scan")])
    pages = plant(stay(8, A), stay(8, B, 80), config=config)
    shown = bare(re.sub("<details>.*?</details>", "", pages.markup(RELEASE), flags=re.S))
    assert re.search(r"unsafe Worst own/join throughput size=1 \(sgx\) −20.*Next Hold B", shown)
    assert "The headline (1 series): safe." in shown
    assert "Enclave overhead" not in shown
    assert re.search(r"−(19\.9|20\.\d)% worse [^+]* \+2[45]\.\d%", pages.text(RELEASE))
    assert "At a tolerance of 25%, in made-up data, it is safe" in pages.lead(
        f"{RELEASE}?tolerance=25"
    )
    assert "on the headline, in made-up data, it is safe" in pages.lead(f"{RELEASE}?headline=true")
    api = f"/api/v1/compare?a={A}&b={B}&headline="
    assert pages.client.get(f"{api}true").json["items"][0]["verdict"] == "safe"
    assert pages.client.get(f"{api}false&tolerance=1").json["items"][0]["verdict"] == "unsafe"
    assert "'maybe'" in pages.client.get(f"{api}maybe").json["error"]


def test_each_kind_of_change_is_filtered_downloaded_and_fed(plant, tmp_path):
    pages = plant(
        stay(40, A, lambda day: 100 - day / 2),
        stay(10, A, 80),
        stay(10, B, 60),
        stay(10, A, 80),
        stay(4, A, FAILS),
    )
    queries = {"kind=drift": "drift", "kind=failing": "failing", "status=ended": "step"}
    rows = {}
    for query, kind in queries.items():
        (rows[kind],) = pages.table(f"/findings.csv?{query}")
        assert rows[kind]["kind"] == kind
        assert pages.markup(f"/findings/?{query}").count("<article") == 1
        assert "<b>wrong" not in pages.markup(f"/findings/{rows[kind]['finding']}/")
    assert rows["step"]["ended"].startswith("2025-03-02")
    assert float(rows["drift"]["difference"]) == pytest.approx(-20, abs=1)
    assert (rows["failing"]["after"], rows["failing"]["reason"]) == ("", "a <b>wrong</b> answer")
    feed = ElementTree.fromstring(pages.client.get("/findings.atom").data)
    summaries = " ".join(each.text for each in feed.iterfind("{*}entry/{*}summary"))
    for said in ("There is no value for", "It ended on 2025-03-02", "The largest drift is −"):
        assert said in summaries
    assert "own/join in sgx has failed since 2025-03-12" in pages.lead("/")
    assert "It began to fail on 2025-03-12" in pages.lead(HISTORY)
    assert "nan" not in pages.text(HISTORY).split()
    assert write_report(pages.app, tmp_path / "report").is_file()


def test_a_drift_is_drawn_as_a_slope_that_a_step_breaks(plant):
    pages = plant(stay(30, A, lambda d: 100 * 0.996**d), stay(30, B, lambda d: 90 * 0.996**d))
    plot = pages.plotted()[0]
    slope, riser = (mark["path"] for mark in plot["marks"])
    assert [x[5:10] for x, _ in slope] == ["01-01", "01-31", "01-31", "03-01"]
    truth = [100, 100 * 0.996**30, 90 * 0.996**30, 90 * 0.996**59]
    assert [y / plot["scale"] for _, y in slope] == pytest.approx(truth, rel=0.005)
    assert len({x for x, _ in riser}) == 1


def test_an_interrupted_run_is_drawn_but_is_no_night(plant):
    pages = plant(stay(6, A), stay(1, B, 50, status="interrupted"))
    _, host, points = pages.plotted()
    assert [kind for _, kind, *_ in host["runs"]] == ["night"] * 6 + ["unfinished"]
    medians = np.frombuffer(b64decode(points["values"]), "<f4")[::3] * points["top"]
    assert medians[6] / medians[0] == pytest.approx(0.5, rel=0.02)
    assert "Open circles are unfinished runs" in pages.text(HISTORY)
    assert "No change was found in 6 runs" in pages.lead(HISTORY)
    assert "show no change of microcode" in pages.lead("/microcode/")
    assert "unfinished" in pages.text("/")
    assert "2025-01-07" not in pages.text("/series/")


def test_the_suites_digests_are_folded_and_mark_only_their_own_series(plant):
    def codes(*edited):
        return {f"suite_code.{s}": f"{s in edited:d}" * 8 for s in ("own", *CATALOGUE.suites)}

    pages = plant(
        stay(4, A, **codes()),
        stay(4, A, **codes(*CATALOGUE.suites)),
        stay(4, A, **codes("own", *CATALOGUE.suites)),
    )
    plot, shared, _ = pages.plotted()
    assert [x[:10] for x, _ in shared["ticks"][plot["suite"]]] == ["2025-01-09"]
    run = f"/runs/{UUID(int=4)}/"
    assert f"the code of {len(CATALOGUE.suites)} suites changed" in pages.lead(run)
    host = pages.markup(re.search('href="(/hosts/[^"]+)', pages.markup(run))[1])
    assert "suite_code" in host
    assert "suite_code" not in re.sub("<details>.*?</details>", "", host, flags=re.S)
