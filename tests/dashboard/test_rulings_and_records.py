"""What the command, the pages, the API and the feed say of rulings and of a host's records."""

import re
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from uuid import UUID
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from sgxbench.cli.main import main
from sgxbench.definitions import load_catalogue
from sgxbench.records import Case, Params, Run, RunResults, Samples, Series
from sgxbench.services._lab import origin_id, series_id
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app, explain_errors
from sgxbench_dashboard.export._static_site import write_report
from sgxbench_dashboard.pages import findings

CATALOGUE = load_catalogue()
START = datetime(2025, 1, 1, tzinfo=timezone.utc)


def nights(host="lab", benchmarks=(0,), step=4, length=8):
    for night in range(length):
        uuid = str(UUID(bytes=f"{night:02}{host:14}".encode()))
        facts = {"microcode": "0xd0003a5" if night >= step else "0xd000390"}
        run = Run(uuid, host, START + timedelta(days=night), "synthetic", facts)
        cases = (Case("e", f"own/b{n}", Params(), "sgx") for n in benchmarks)
        own = (Series(host, "synthetic", case, "time", "s", "lower") for case in cases)
        yield RunResults(run, tuple(Samples(s, {0: 1.2 if night >= step else 1.0}) for s in own))


class Lab:
    def __init__(self, db):
        self.db, self.app = db, create_app(db, CATALOGUE, token="secret")
        explain_errors(self.app)
        self.client = self.app.test_client()
        self.get = self.client.get

    def add(self, runs):
        with Store.open(self.db, create=True) as store:
            store.add_all(runs)

    def command(self, *words, status=0):
        done = CliRunner().invoke(main, [*words, "--db", str(self.db)])
        assert done.exit_code == status, done.output
        return done.output

    def post(self, url, **fields):
        page = self.get(url, follow_redirects=True).text
        key = re.search(r'name="csrf_token" value="([^"]+)"', page)[1]
        return self.client.post(url, data={"csrf_token": key, "token": "secret", **fields})

    def finding(self):
        name = self.get("/api/v1/findings").json["items"][0]["id"]
        return self.get(f"/api/v1/findings/{name}").json

    def feed(self, url="/findings.atom"):
        return ElementTree.fromstring(self.get(url).data)


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path / "lab.db")


def test_one_series_that_joins_seventeen_ruled_ones_is_told_apart_everywhere(lab):
    lab.add(nights(benchmarks=range(17)))
    name = lab.finding()["id"]
    url = f"/findings/{name}/"
    shown = re.search(r'name="which" value="([^"]+)"', lab.get(url).text)[1]
    lab.add(nights(benchmarks=[17]))
    lab.post(url, which=shown, seen="", state="expected", note="Known")

    found, what = lab.finding(), "18 series got worse (1 open, 17 expected)"
    assert (found["what"], found["states"]) == (what, {"open": 1, "expected": 17})
    pages = ("/", url, "/findings.atom", "/findings/?status=open", "/findings/?status=expected")
    for text in (lab.command("regressions"), *(lab.get(each).text for each in pages)):
        assert what in text
        assert "Known" in text
    assert what not in lab.get("/findings/?status=acknowledged").text
    assert "--only-open" in lab.command("regressions", "--fail", status=1)

    only_open = "triage", name, "--as", "acknowledged", "--only-open"
    assert lab.command(*only_open) == f"{name}: 1 series acknowledged\n"
    assert "no open series" in lab.command(*only_open, status=2)
    lab.command("triage", name, "--as", "open", "--benchmark", "own/b0")
    said = [(each["state"], each["series"], each["holds"]) for each in lab.finding()["rulings"]]
    assert said == [("open", 1, 1), ("acknowledged", 1, 1), ("expected", 17, 16)]


def test_a_program_posts_the_form_as_it_was_released(lab):
    lab.add(nights(benchmarks=range(2)))
    url = f"/findings/{lab.finding()['id']}/"
    key = re.search(r'name="csrf_token" value="([^"]+)"', lab.get(url).text)[1]

    assert lab.post(url, csrf_token=key, state="expected").location == url
    assert lab.post(url, csrf_token=key, token="", state="false-alarm").status_code == 303
    assert lab.post(url, csrf_token="guess", token="", state="open").status_code == 401
    assert lab.finding()["states"] == {"false-alarm": 2}


def test_a_form_that_is_too_large_gets_a_page(lab):
    lab.add(nights())
    url = f"/findings/{lab.finding()['id']}/"
    lab.app.config["MAX_CONTENT_LENGTH"] = 1000
    refused = lab.post(url, state="expected", note="x" * 2000)
    assert (refused.status_code, "Not saved" in refused.text) == (413, True)


def test_the_feed_dates_a_finding_when_it_was_noticed_and_leads_to_the_rest(lab, monkeypatch):
    monkeypatch.setattr(findings, "_IN_THE_FEED", 2)
    lab.add([*nights("first", step=5), *nights("second", step=5, length=9)])
    lab.feed()
    lab.add([*nights("late", length=20), *nights("first", step=5, length=30)])

    entries, ids, url = [], set(), "/findings.atom?status=open"
    while url:
        feed = lab.feed(url)
        entries += feed.findall("{*}entry")
        ids.add(feed.findtext("{*}id"))
        url = next((each.get("href") for each in feed.iterfind("{*}link[@rel='next']")), None)
    assert ids == {"http://localhost/findings.atom?status=open"}
    assert feed.findtext("{*}subtitle").startswith("3 findings, of which this is page 2 of 2")
    told = [
        (each.findtext("{*}title").split()[0], each.findtext(f"{{*}}{date}")[:10])
        for date in ("published", "updated")
        for each in entries
    ]
    assert told == [("late", "2025-01-20"), ("second", "2025-01-09"), ("first", "2025-01-08")] * 2


def test_behind_a_proxy_the_feed_links_to_the_dashboards_own_url(lab, monkeypatch):
    monkeypatch.setenv("SGXBENCH_URL", "https://lab.example/")
    lab.add(nights())
    links = [each.get("href") for each in lab.feed("/findings.atom?q=own").iterfind(".//{*}link")]
    paths = "findings.atom?q=own", "findings/", f"findings/{lab.finding()['id']}/"
    assert links == [f"https://lab.example/{path}" for path in paths]


def test_the_urls_of_a_former_name_lead_to_the_present_one(lab):
    runs = list(nights())
    lab.add(runs)
    old = runs[0].samples[0].series
    new = replace(old, host="rack")
    records = f"/hosts/{origin_id(old)}/records/"
    lab.post(records, action="rename", host="lab", name="rack")

    for url, name in (
        ("/hosts/{}/?page=2", origin_id),
        ("/series/{}/", series_id),
    ):
        assert lab.get(url.format(name(old))).location == url.format(name(new))
        assert lab.get(url.format(name(new))).status_code == 200
    assert lab.get(f"/findings/?host={origin_id(old)}").text.count("<article") == 1
    stale = lab.post(lab.post(records).location, action="rename", host="lab", name="other")
    assert (stale.status_code, "is now named" in stale.text) == (400, True)


def test_excluded_runs_keep_their_pages_and_the_report_has_no_form(lab, tmp_path):
    kept, gone = list(nights()), next(nights("gone"))
    lab.add([*kept, gone])
    for results in (kept[1], gone):
        lab.post(f"/runs/{results.run.uuid}/", action="exclude", note="A <hot> night")

    listed = lab.get("/runs/?status=excluded").text
    assert "2 of 9 runs match" in listed
    assert lab.get("/runs/?q=gone").text.count(">excluded</span>") == 1
    assert "Every synthetic run of it is excluded" in lab.get(f"/hosts/{origin_id(gone.run)}/").text
    assert "own/b0" in lab.get(f"/runs/{gone.run.uuid}/samples.csv").text

    report = write_report(create_app(lab.db, CATALOGUE, token="secret"), tmp_path / "out").parent
    for run in (kept[1].run, gone.run):
        for page in (f"runs/{run.uuid}", f"hosts/{origin_id(run)}/records"):
            assert "A &lt;hot&gt; night" in (report / page / "index.html").read_text()
    assert not any("<form" in each.read_text() for each in report.rglob("*.html"))

    lab.post(f"/runs/{gone.run.uuid}/", action="include")
    assert "1 of 9 runs match" in lab.get("/runs/?status=excluded").text


def test_every_form_needs_the_token(lab):
    lab.add(runs := list(nights()))
    run = runs[0].run
    posts = {f"/runs/{run.uuid}/": "exclude", f"/hosts/{origin_id(run)}/records/": "retire"}
    posts = {f"/findings/{lab.finding()['id']}/": "", **posts}
    rules = (each for each in lab.app.url_map.iter_rules() if "POST" in each.methods)
    assert sum(not each.rule.startswith("/api/") for each in rules) == len(posts)
    for url, action in posts.items():
        assert lab.post(url, action=action, token="wrong").status_code == 401
        assert lab.post(url, action=action, csrf_token="").status_code == 400
    assert "0 records" in lab.get(url).text
