import csv
import html
import io
import json
import random
import re
import shlex
from datetime import datetime, timedelta, timezone
from urllib.parse import urljoin
from uuid import UUID

import plotly.graph_objects as go
import pytest

from sgxbench.cli.run import run as run_cli
from sgxbench.definitions import load_catalogue
from sgxbench.records import Case, Gap, Params, Run, RunResults, Samples, Series
from sgxbench.running.planning._request import Request, pack
from sgxbench.services._lab import origin_id, series_id
from sgxbench.services._repeating import measure_command, run_command
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app, explain_errors
from sgxbench_dashboard.export._static_site import write_report
from sgxbench_dashboard.server._site import lab

CATALOGUE = load_catalogue()
HOST = "=lab <b>%{x} 'one'"
START = datetime(2025, 1, 1, tzinfo=timezone.utc)


def series_in(setting):
    case = Case("joins", "join/rho", Params({"threads": 2}), setting)
    return Series(HOST, "synthetic", case, "throughput", "rows/s", "higher")


SGX, PLAIN, SIM = map(series_in, ("sgx", "plain", "sim"))
SERIES = f"/series/{series_id(SGX)}/"


def night(day):
    """The kernel changes on day 6, sgx loses 20% to microcode on day 12, and day 18 is a sweep."""
    noise = random.Random(day)
    slow = day >= 12 and day != 18
    facts = {"microcode": "0xb" if slow else "0xa", "kernel": "<i>6.8" if day >= 6 else "6.5"}
    time, tag = START + timedelta(days=day), "sweep" if day == 18 else None
    run = Run(str(UUID(int=day)), HOST, time, "synthetic", facts, tag=tag, warnings=("turbo",))
    levels = {SGX: 8e7 if slow else 1e8, PLAIN: 2e8} | ({SIM: 1e8} if day == 0 else {})
    samples = [
        Samples(series, {n: level * noise.gauss(1, 0.002) for n in range(3)})
        for series, level in levels.items()
    ]
    gaps = (Gap(series_in("ssbd").case, "failed", "a wrong answer"),) if day == 23 else ()
    return RunResults(run, tuple(samples), gaps)


def run_url(day):
    return f"/runs/{UUID(int=day)}/"


def client_of(db, static=False):
    app = create_app(db, CATALOGUE)
    app.extensions["sgxbench"].static = static
    explain_errors(app)
    return app.test_client()


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    path = tmp_path_factory.mktemp("history") / "results.db"
    with Store.open(path, create=True) as store:
        store.add_all(map(night, range(24)))
    return path


@pytest.fixture(scope="module")
def client(db):
    return client_of(db)


def text(client, url):
    response = client.get(url)
    assert response.status_code == 200
    main = response.text.partition("<main")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", main)).split())


def described(client, url):
    return json.loads(re.search(r"data-history='([^']*)'", client.get(url).text)[1])


def rows(client, url):
    return list(csv.DictReader(io.StringIO(client.get(url).data.decode("utf-8-sig"))))


@pytest.mark.parametrize(
    ("query", "settings"),
    [
        ("", ["sgx", "plain", "sim"]),
        ("changed=yes", ["sgx"]),
        ("changed=no&benchmark=join", ["plain", "sim"]),
        ("q=PLAIN+threads%3D2", ["plain"]),
        (f"host={origin_id(SGX)}&setting=sim&metric=throughput", ["sim"]),
        ("q=scan", []),
    ],
)
def test_series_are_filtered_with_the_changed_ones_first(client, query, settings):
    assert re.findall(r"throughput in (\w+)", text(client, f"/series/?{query}")) == settings


DRAWN = "Object.fromEntries(document.querySelector('.history').data.map(t => [t.name, t]))"


@pytest.mark.parametrize("static", [False, True])
def test_the_plot_has_each_runs_median_and_each_change(page, db, serve, tmp_path, static):
    if static:
        out = write_report(create_app(db, CATALOGUE), tmp_path / "report").parent
        page.goto(f"{out.as_uri()}{SERIES}index.html")
    else:
        page.goto(f"{serve(db)}{SERIES[1:]}?with={series_id(PLAIN)}")
    drawn = page.evaluate(DRAWN)
    least, medians, most = (
        [sorted(night(day).samples[0].values.values())[rank] / 1e6 for day in range(24)]
        for rank in range(3)
    )
    assert page.locator(".ytitle").text_content() == "throughput (M rows/s)"
    swept = drawn["sgx, synthetic, tagged"]
    assert (swept["x"], swept["text"]) == (["2025-01-19 00:00:00"], ["sweep, microcode 0xa"])
    assert swept["error_y"]["array"] == pytest.approx([most.pop(18) - medians[18]], abs=2e-4)
    assert swept["y"] == pytest.approx([medians.pop(18)], rel=1e-5)
    assert drawn["sgx, synthetic"]["y"] == pytest.approx(medians, rel=1e-5)
    assert drawn["plain, synthetic"]["y"] == pytest.approx([200] * 23, rel=0.01)
    del least[18]
    shade = page.evaluate("document.querySelector('.history').data[0].y")
    assert shade == pytest.approx(most + least[::-1], rel=1e-5)

    # A sweep starts no band, and other facts than microcode are ticks.
    labels = page.evaluate("document.querySelector('.history').layout.annotations")
    bands = [(label["text"], label["x"][:10]) for label in labels]
    assert bands == [("0xa", "2025-01-01"), ("0xb", "2025-01-13")]
    assert drawn["environment changed"]["hovertext"] == ["kernel: 6.5 → &lt;i&gt;6.8"]

    levels, mark = page.evaluate("document.querySelector('.history').data.slice(-3, -1)")
    assert levels["y"] == pytest.approx([100, 100, 80, 80], rel=0.01)
    assert [x[:10] for x in levels["x"]] == ["2025-01-01", "2025-01-13", "2025-01-13", "2025-01-24"]
    assert re.match(
        r"−\d\d\.\d%, worse: (100|99)[.\d]* → (80|79)[.\d]* M rows/s", mark["hovertext"][0]
    )
    page.goto(urljoin(page.url, mark["customdata"][0]))
    assert "1 series got worse" in page.inner_text("h1")

    page.goto(urljoin(page.url, drawn["sgx, synthetic"]["customdata"][12]))
    assert run_url(12) in page.url
    if not static:
        shown = page.inner_text("main").replace("\xa0", " ").partition("1 of 2 series")[2]
        assert f"{night(12).samples[0].values[2] / 1e6:.4g} M rows/s" in shown
        assert "sgxbench measure join/rho threads=2 --setting sgx" in shown
        assert "in plain" not in shown


def test_overlays_are_in_the_url_and_a_report_has_the_other_settings(client, db):
    def names(client, url):
        return [line["name"] for line in described(client, url)["lines"]]

    assert names(client, SERIES) == ["sgx, synthetic"]
    assert names(client, f"{SERIES}?with={series_id(SIM)}")[1:] == ["sim (simulated), synthetic"]
    assert names(client_of(db, static=True), SERIES)[1:] == ["plain, synthetic"]


def test_the_released_plot_is_still_a_whole_figure(db):
    with pytest.deprecated_call():
        from sgxbench_dashboard.history_plot import Line, history_plot
        from sgxbench_dashboard.timeline import timeline_of
    with create_app(db, CATALOGUE).test_request_context(), Store.open(db) as store:
        line = Line(SGX, list(zip(store.runs(), store.summaries(SGX), strict=True)))
        timeline = timeline_of(lab().origins[origin_id(SGX)])
        drawn = go.Figure(history_plot(line, [], lab().changes_of[SGX], timeline))
    assert drawn.data[1].y == pytest.approx([100] * 12 + [80] * 11, rel=0.01)


def test_a_long_historys_report_says_what_it_leaves_out_and_every_link_leads_somewhere(tmp_path):
    with Store.open(tmp_path / "long.db", create=True) as store:
        store.add_all(map(night, range(60)))
    app = create_app(tmp_path / "long.db", CATALOGUE)
    app.test_client().get(SERIES)
    out = write_report(app, tmp_path / "report").parent
    pages = {UUID(path.name).int for path in out.glob("runs/*/") if path.is_dir()}
    assert pages >= {0, 6, 12, 18, *range(30, 60)}
    assert not pages & {2, 3}
    series, host = out / SERIES[1:] / "index.html", out / f"hosts/{origin_id(SGX)}/index.html"
    assert 'the last 10. <code class="shell">sgxbench serve --db ' in series.read_text()
    assert "has only its row" in host.read_text()
    links = [(f, re.findall('(?:href|src)="([^"]+)', f.read_text())) for f in out.rglob("*.html")]
    plotted = re.findall(r'"(\.\./[^"]+)', (out / f"data/{origin_id(SGX)}.js").read_text())
    assert len(plotted) == 60
    for file, own in [*links, (series, plotted)]:
        for path, _, anchor in (link.partition("#") for link in own):
            assert (file.parent / (path or file.name)).is_file(), (file, path)
            if path.startswith("../../hosts") and anchor:
                assert f'id="{anchor}"' in host.read_text()


def test_a_report_leaves_out_series_without_a_history_and_old_runs_samples(db):
    static = client_of(db, static=True)
    for url in ("/series/", SERIES, run_url(0), run_url(23)):
        page = static.get(url).text
        assert f"/series/{series_id(SIM)}" not in page
        assert "<form" not in page
    assert "samples.csv" in static.get(run_url(23)).text
    assert "samples.csv" not in static.get(run_url(22)).text


def test_downloads_have_every_sample_and_no_formula(client):
    table = rows(client, f"{SERIES}samples.csv")
    stored = [value for day in range(24) for value in night(day).samples[0].values.values()]
    assert [float(row["value"]) for row in table] == stored
    assert {(row["host"], row["source"]) for row in table} == {(f"'{HOST}", "synthetic")}
    assert [row["setting"] for row in rows(client, f"{run_url(3)}samples.csv?q=sgx")] == ["sgx"] * 3


def test_a_run_says_what_changed_since_the_routine_run_before_it(client):
    assert "microcode changed. 1 finding begins here" in text(client, run_url(12))
    assert "No recorded fact changed" in text(client, run_url(19))
    assert "Failed 1 case of join/rho: a wrong answer" in text(client, run_url(23))


def test_the_host_page_has_its_findings_and_changes_of_environment(client):
    page = text(client, f"/hosts/{origin_id(SGX)}/")
    assert "It has stopped reporting. It has 1 open finding." in page
    assert "2025-01-13microcode 0xa → 0xb 2025-01-07kernel 6.5 → <i>6.8 Current" in page


def test_runs_are_filtered(client):
    assert "1 of 24 runs match" in text(client, "/runs/?tag=sweep")
    assert "11 of 24 runs match" in text(client, "/runs/?q=0XB")


def test_names_and_facts_stay_text(client):
    for url in ("/series/", SERIES, "/runs/", run_url(6), f"/hosts/{origin_id(SGX)}/"):
        assert HOST in text(client, url)
        assert not re.search("<[bi]>", client.get(url).text)


@pytest.mark.parametrize(
    ("url", "status"),
    [
        ("/series/?changed=maybe", 400),
        (f"{SERIES}?with=nothing", 400),
        (f"{run_url(1)}?series=nothing", 404),
        ("/series/nothing/", 404),
        ("/runs/nothing/samples.csv", 404),
        ("/hosts/nothing/", 404),
    ],
)
def test_a_bad_url_is_refused(client, url, status):
    assert client.get(url).status_code == status


def test_an_empty_store_says_how_to_fill_it(store_of):
    client = client_of(store_of())
    assert all("sgxbench import" in text(client, url) for url in ("/series/", "/runs/"))


def test_an_undated_series_has_its_values_and_no_plot(tmp_path):
    run = Run(str(UUID(int=1)), HOST, None, "synthetic", {})
    with Store.open(tmp_path / "undated.db", create=True) as store:
        store.add(RunResults(run, (Samples(SGX, {0: 5e6}),)))
    client = client_of(tmp_path / "undated.db")
    assert "Its latest median is 5 M rows/s (synthetic)" in text(client, SERIES)
    assert "data-history" not in client.get(SERIES).text
    assert "is undated" in text(client, f"/hosts/{origin_id(run)}/")


def test_the_command_parses_back_to_the_request(tmp_path):
    request = Request(
        suites=("-odd", "join"), experiments=("a b",), profile="paper", settings=("plain", "sgx"),
        blocks=3, cpus="0-3,8", memory_bytes=2**32 + 1, level="avx2", debug_enclave=True,
        timeout_seconds=1.5, tag="trial", temporary_folder=str(tmp_path), counters=True,
        facts={"commit": "abc123", "build": "with LTO"},
    )  # fmt: skip
    assert request.model_fields_set == set(Request.model_fields) - {"cases"}
    run = Run("u", HOST, START, "measured", {}, details={"request": request.model_dump_json()})
    given = run_cli.make_context("run", shlex.split(run_command(run))[2:]).params
    assert (Request(**given), given["host"]) == (request, HOST)
    assert measure_command(SGX.case, run, CATALOGUE).endswith("avx2 --counters --debug-enclave")


def test_a_run_of_chosen_cases_is_not_offered_as_a_whole_one():
    details = {"request": Request(cases=pack([SGX.case])).model_dump_json()}
    assert run_command(Run("u", HOST, START, "measured", {}, details=details)) is None


def test_no_command_is_made_up():
    run = Run("u", HOST, START, "imported", {}, details={"request": "{"})
    case = Case("joins", "join/rho", Params({"unheard_of": 1}), "sgx")
    assert (run_command(run), measure_command(case, run, CATALOGUE)) == (None, None)


@pytest.mark.parametrize("status", ["running", "interrupted", "complete"])
def test_an_unfinished_run_is_marked(store_of, status):
    client = client_of(store_of({"status": status}))
    host = re.search(r"/hosts/\w+/", client.get("/runs/").text)[0]
    for url in ("/runs/", run_url(1), host, "/series/"):
        assert (" unfinished" in text(client, url)) == (status != "complete")


def test_a_run_has_each_settings_proofs_and_answers(store_of):
    client = client_of(store_of({"settings": ["plain", "sgx", "sim"]}))
    page = text(client, run_url(1))
    assert re.search(r"sgx, \d+ cases debug no heap static in \d+grown in 1 mrenclave", page)
    assert re.search(r"sim \(simulated\), \d+ cases debug no", page)
    assert "xfrm 0xe7" in page
    page = text(client, f"{run_url(1)}evidence.html")
    assert b"scan-size".hex() in page
    assert "4242" * 3 in page.partition("Checked answers")[2]
