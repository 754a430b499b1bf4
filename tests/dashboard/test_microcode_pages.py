import csv
import html
import io
import json
import random
import re
import shlex
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from uuid import NAMESPACE_DNS, uuid5

import pytest
from click.testing import CliRunner

from sgxbench.analysis.comparison._comparisons import Terms
from sgxbench.cli.compare import compare
from sgxbench.definitions import load_catalogue
from sgxbench.records import Case, Params, Run, RunResults, Samples, Series
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app
from sgxbench_dashboard.export._static_site import write_report

OLD, NEW, ODD = "0xd0003b9", "0xd0003d1", "../<b>x</b> '=1"
CATALOGUE = load_catalogue()


def add_night(store, night, revision, settings=("plain", "sgx"), **facts):
    """NEW slows one of `one`'s four cases in the enclave, and `both` everywhere. `gone` stops."""
    noise = random.Random(night)
    time = datetime(2025, 1, 1, tzinfo=timezone.utc) + timedelta(days=night)
    uuid = str(uuid5(NAMESPACE_DNS, str(night)))
    run = Run(uuid, "lab", time, "synthetic", {"microcode": revision, "kernel": "6.5", **facts})
    samples = []
    for name in ("one", "both", "still", *(["gone"] if night < 8 else [])):
        for setting in settings:
            for size in range(4):
                hit = name == "both" or (name, setting, size) == ("one", "sgx", 0)
                level = 80 if hit and revision == NEW else 100
                case = Case("=e", name, Params({"size": size}), setting)
                series = Series("lab", "synthetic", case, "throughput", "rows/s", "higher")
                samples.append(Samples(series, {0: level * noise.gauss(1, 0.002)}))
    store.add(RunResults(run, tuple(samples)))


@pytest.fixture
def app_of(tmp_path):
    def make(*periods):
        with Store.open(tmp_path / "s.db", create=True) as store:
            nights = [(rev, more) for rev, count, more in periods for _ in range(count)]
            for night, (revision, more) in enumerate(nights):
                add_night(store, night, revision, **more)
        return create_app(tmp_path / "s.db", CATALOGUE)

    return make


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


def cells(page, section, benchmark):
    """Oldest first."""
    row = re.search(rf'id="{section}".*?"row">{benchmark}</th>(.*?)</tr>', page, re.S)[1]
    return [words(cell) for cell in reversed(re.findall(r"<td.*?</td>", row, re.S))]


def test_the_maps_tell_every_state_apart(app_of):
    app = app_of((OLD, 8, {}), (NEW, 8, {}), (ODD, 1, {"kernel": "6.8"}))
    page = app.test_client().get("/microcode/").text
    assert re.fullmatch(r"(19|20)\.\d% worse 1 of 4 series", cells(page, "enclave", "one")[0])
    assert cells(page, "overhead", "one")[0].endswith("worse 1 of 4 series")
    assert cells(page, "enclave", "both")[0].endswith("worse 4 of 4 series")
    assert cells(page, "overhead", "both")[0].startswith("no change")
    assert cells(page, "enclave", "still")[0].startswith("no change")
    assert cells(page, "enclave", "still")[1] == "too few runs"
    assert cells(page, "enclave", "gone") == ["stopped 4 of 4 series", "not measured"]
    assert 'title="with kernel">confounded' in page
    assert "<b>x</b>" not in page


def test_a_host_without_sgx_shows_no_enclave_and_a_rollback_is_a_gain(app_of):
    native = {"settings": ("plain", "ssbd"), "sgx": "no"}
    client = app_of((OLD, 5, native), (NEW, 5, native), (OLD, 5, native)).test_client()
    page = client.get("/microcode/").text
    assert "This host has no SGX" in page
    assert "Enclave speed" not in page
    assert "Enclave overhead" not in page
    assert [cell.split()[1] for cell in cells(page, "ssbd", "both")] == ["worse", "better"]
    assert "the rollback to it is safe" in words(client.get("/microcode/releases/20231114/").text)


@pytest.mark.parametrize(("query", "verdict"), [("", "unsafe"), ("?tolerance=30%25", "undecided")])
def test_a_release_page_says_what_its_command_says(app_of, tmp_path, query, verdict):
    client = app_of((OLD, 8, {}), (NEW, 8, {})).test_client()
    page = client.get(f"/microcode/releases/20240312/{query}").text
    command = shlex.split(html.unescape(re.search(r"sgxbench compare ([^<]+)", page)[1]))
    output = CliRunner().invoke(compare, [*command, "--json", "--db", tmp_path / "s.db"]).output
    (answer,) = json.loads(output)
    assert answer["verdict"] == verdict
    assert answer["reason"] in words(page)
    assert "INTEL-SA-" in page
    assert "made up" in page


def test_a_comparison_is_searched_downloaded_and_redone_after_a_write(app_of, tmp_path):
    client = app_of((OLD, 8, {}), (NEW, 2, {})).test_client()
    query = f"a={OLD}&b=2024-03-12&q=ONE+unsafe"

    def downloaded():
        text = client.get(f"/compare/comparison.csv?{query}").data.decode("utf-8-sig")
        (row,) = csv.DictReader(io.StringIO(text))
        return row

    assert "1 of 24 series" in client.get(f"/compare/?{query}").text
    row = downloaded()
    assert (row["experiment"], row["source_b"], row["runs_b"]) == ("'=e", "synthetic", "2")
    assert float(row["overhead_ratio"]) == pytest.approx(1.25, abs=0.02)
    with Store.open(tmp_path / "s.db") as store:
        add_night(store, 10, NEW)
    assert downloaded()["runs_b"] == "3"


def test_another_hosts_runs_do_not_sway_a_comparison(app_of, tmp_path):
    client = app_of((OLD, 20, {}), (NEW, 10, {}), (OLD, 1, {}), (NEW, 10, {})).test_client()
    url = f"/compare/comparison.csv?a={OLD}&b={NEW}"
    alone = client.get(url).data
    with Store.open(tmp_path / "s.db") as store:
        for minute in range(30):
            time = datetime(2025, 2, 1, 1, minute, tzinfo=timezone.utc)
            store.add(RunResults(Run(f"other-{minute}", "other", time, "synthetic", {}), ()))
    assert client.get(url).data == alone


def test_odd_revisions_and_runs_without_samples_break_nothing(app_of):
    names = ("latest", "x y", "x y ", " ", "unknown", "0", "..", NEW)
    client = app_of(*((name, 1, {"settings": ()}) for name in names)).test_client()
    links = re.findall(r'href="(/(?:microcode|compare)/[^"]+)"', client.get("/compare/").text)
    assert len(links) == 4
    mapped = re.findall(r'href="(/microcode/[^"]+)"', client.get("/microcode/").text)
    for url in (*links, *mapped):
        assert client.get(url).status_code == 200, url


def test_bad_queries_are_refused_and_an_empty_store_is_no_error(app_of):
    client = app_of().test_client()
    assert "sgxbench run" in client.get("/microcode/").text
    assert "sgxbench run" in client.get("/compare/").text
    for url, status in {
        "/compare/?a=x&b=y": 400,
        "/compare/?a=latest&b=latest&tolerance=nan": 400,
        "/compare/?a=x&b=y&host=z": 400,
        "/compare/comparison.csv": 400,
        "/compare/z/latest/": 404,
        "/microcode/?host=z": 400,
        "/microcode/releases/0x1/": 404,
    }.items():
        assert client.get(url).status_code == status, url


def test_a_report_has_each_boundary_under_a_safe_name(app_of, tmp_path):
    out = write_report(app_of((NEW, 4, {}), (ODD, 4, {})), tmp_path / "report").parent
    (odd,) = out.glob("microcode/releases/0-*/index.html")
    assert f"Revision {ODD}" in words(odd.read_text())
    assert len(list(out.glob("compare/*/*/index.html"))) == 2
    assert len(list(out.glob("compare/*/*/comparison.csv"))) == 2


def test_of_several_hosts_only_the_one_that_is_shown_is_compared_again(tmp_path, monkeypatch):
    with Store.open(tmp_path / "s.db", create=True) as store:
        for night in range(8):
            add_night(store, night, OLD if night < 4 else NEW)
        for each in [store.results(run.uuid) for run in store.runs()]:
            run = replace(each.run, host="calm", uuid=str(uuid5(NAMESPACE_DNS, each.run.uuid)))
            still = (s for s in each.samples if s.series.case.benchmark == "still")
            samples = (Samples(replace(s.series, host="calm"), s.values) for s in still)
            store.add(RunResults(run, tuple(samples)))
    create_app(tmp_path / "s.db", CATALOGUE).test_client().get("/microcode/")
    client = create_app(tmp_path / "s.db", CATALOGUE).test_client()
    compared, revisions = [], Terms.revisions

    def noted(self, ledger, chronicle, a, b):
        compared.append(a[0].host)
        return revisions(self, ledger, chronicle, a, b)

    def listed(query):
        page = client.get(f"/compare/?a={OLD}&b={NEW}{query}").text
        own = words(re.search("compared apart.*?</ul>", page, re.S)[0])
        return re.findall(r"(\w*safe|undecided) .*? on (\w+) \(synthetic\)( ?, shown)?", own)

    monkeypatch.setattr(Terms, "revisions", noted)
    assert listed("") == [("undecided", "calm", ""), ("unsafe", "lab", " , shown")]
    assert compared == ["lab"]
    assert listed("&pair=1") == [("undecided", "calm", " , shown"), ("unsafe", "lab", "")]
    assert listed("&tolerance=50") == [("safe", "calm", " , shown"), ("safe", "lab", "")]
    compared.clear()
    assert listed("&tolerance=50") == [("safe", "calm", " , shown"), ("safe", "lab", "")]
    assert compared == []
