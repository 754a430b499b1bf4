"""A small lab, as an operator sees it: on a phone, through searches, bad addresses and commands."""

import html
import json
import os
import re
import shlex
import subprocess
import sys
from datetime import datetime, timedelta, timezone
from pathlib import Path
from uuid import uuid4

import click
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from sgxbench.cli.main import main
from sgxbench.definitions import load_catalogue
from sgxbench.records import Case, Params, Run, RunResults, Samples, Series
from sgxbench.services import _curating
from sgxbench.services._lab import _name, origin_id, series_id
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app, explain_errors
from sgxbench_dashboard.commands import _app
from sgxbench_dashboard.export._static_site import write_report
from sgxbench_dashboard.pages import _commands

CATALOGUE = load_catalogue()
TODAY = datetime.now(timezone.utc).replace(hour=0, minute=0, second=0, microsecond=0)
SLOW, NOTE = "R&D's $lab", "Swapped <b>a DIMM</b> & %{y} </script>"
LAST_NIGHTS = {SLOW: 0, "steady": 0, "dead": 30, "sold": 900}
"""How many days ago each host last ran."""
COMPARE = "/compare/?a=20230512&b=20230808&host=" + _name(SLOW, "synthetic")

# What lies beyond either edge of the screen, but for the cells of a map, which scrolls.
OFF_THE_SCREEN = """() => [...document.querySelectorAll('main :is(td, p, h1, li, code, input)')]
    .filter(each => each.checkVisibility() && !each.closest('.heat'))
    .filter(each => each.getBoundingClientRect().right > innerWidth + 1)
    .map(each => each.outerHTML.slice(0, 80))"""


def series_of(host, setting="sgx", threads=16, metric="probe"):
    case = Case("join-intro", "join/rho", Params({"threads": threads}), setting)
    return Series(host, "synthetic", case, metric, "s", "lower")


def nights_of(host, last):
    """Ten. On SLOW, new microcode makes the enclave's probe on 16 threads a quarter slower."""
    for night in range(10):
        facts = {"microcode": "0xd0003a5" if night >= 5 else "0xd000390"}
        time = TODAY - timedelta(days=last + 9 - night)
        request = {"request": json.dumps({"suites": ["join"]})}
        run = Run(str(uuid4()), host, time, "synthetic", facts, details=request)
        samples = []
        for setting in ("plain", "sgx"):
            for threads, metric in ((16, "probe"), (1, "build")):
                series = series_of(host, setting, threads, metric)
                slower = 1.25 if series == series_of(SLOW) and night >= 5 else 1
                level = slower * (1 + night % 3 / 1000)
                samples.append(Samples(series, {0: level * 0.999, 1: level, 2: level * 1.001}))
        yield RunResults(run, tuple(samples))


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    path = tmp_path_factory.mktemp("an author's folder") / "my lab.db"
    with Store.open(path, create=True) as store:
        store.add_all(run for each in LAST_NIGHTS.items() for run in nights_of(*each))
        _curating.retire(store, "sold", "Went to the physicists")
        _curating.note(store, SLOW, TODAY - timedelta(days=700), "Bought")
        _curating.note(store, SLOW, TODAY - timedelta(days=3), NOTE)
    return path


@pytest.fixture(scope="module")
def client(db):
    explain_errors(app := create_app(db, CATALOGUE))
    return app.test_client()


@pytest.fixture(scope="module")
def url(db, dashboard):
    return dashboard(db).rstrip("/")


@pytest.fixture(scope="module")
def report(db):
    return write_report(create_app(db, CATALOGUE), db.parent / "report").parent


@pytest.fixture(scope="module")
def addresses(client):
    """Of one page of each kind."""
    (change,) = client.get("/api/v1/regressions").json
    run = client.get("/api/v1/runs").json["items"][-1]["uuid"]
    lists = ("", "findings/", "fleet/", "microcode/", "series/", "compare/", "runs/", "paper/")
    return [
        *(f"/{each}" for each in lists),
        COMPARE,
        "/microcode/releases/20230808/",
        f"/findings/{change['finding']}/",
        f"/series/{series_id(series_of(SLOW))}/",
        f"/hosts/{origin_id(series_of(SLOW))}/",
        f"/runs/{run}/",
    ]


def text(response):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", response.text.split("<main")[1])).split())


def test_nothing_is_off_the_screen_of_a_phone(page, url, addresses):
    for address in addresses:
        page.goto(url + address)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        expect(page.locator("h1, h2").first).to_be_visible()
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        assert page.evaluate(OFF_THE_SCREEN) == [], address


def test_a_table_is_a_labelled_list_only_while_it_does_not_fit(page, url):
    page.goto(url + COMPARE)
    ratio = page.locator(".ratios td.number").first
    label = "each => getComputedStyle(each, '::before').content"
    expect(ratio).to_contain_text("1.25")
    assert ratio.evaluate(label) == '"B ÷ A"'
    page.set_viewport_size({"width": 1280, "height": 700})
    expect(page.locator(".stacked")).to_have_count(0)
    assert ratio.evaluate(label) == "none"


def test_the_verdicts_numbers_fit_a_phone(page, dashboard, store_of, fits):
    page.goto(dashboard(store_of({})))
    numbers = page.locator(".claims").first.locator("td.number").all()
    assert len(numbers) > 3
    assert all(map(fits, numbers[:9]))
    assert page.evaluate(OFF_THE_SCREEN) == []


def test_a_stopped_host_is_named_and_a_retired_one_set_apart(page, url, fits):
    page.goto(url)
    expect(page.locator("h1")).to_have_text(
        "1 finding is open, and 1 host stopped reporting: dead."
    )
    assert fits(page.locator(".hosts tr", has_text="dead").get_by_text("stopped reporting"))
    expect(page.locator(".hosts")).not_to_contain_text("sold")
    page.locator("h1").get_by_role("link", name="dead").click()
    expect(page.locator(".lead")).to_contain_text("It has stopped reporting.")
    page.go_back()
    page.get_by_text("1 retired host").click()
    page.locator("#retired").get_by_role("link", name="sold").click()
    expect(page.locator(".lead")).to_contain_text("raises no alarm")
    expect(page.locator("main")).to_contain_text("Went to the physicists")
    expect(page.locator("main")).not_to_contain_text("stopped")


def test_overlaid_hosts_differ_in_colour(page, url):
    page.goto(f"{url}/series/{series_id(series_of(SLOW))}/")
    for box in page.locator(".peers input").all():
        box.check()
    page.get_by_role("button", name="Overlay").click()
    lines = page.locator(".legend .js-line")
    expect(lines).to_have_count(8)
    colours = lines.evaluate_all("all => all.map(each => each.style.stroke)")
    assert len(set(colours)) == 8
    assert colours[0] == "rgb(0, 158, 115)", "its own line keeps the colour of sgx"


@pytest.mark.parametrize("static", [False, True])
def test_a_hosts_notes_are_on_its_plots_as_text(page, url, report, static):
    address = f"series/{series_id(series_of(SLOW))}/"
    page.goto((report / address / "index.html").as_uri() if static else f"{url}/{address}")
    expect(page.locator(".notes li")).to_contain_text(["Bought", NOTE])
    # The first is two years before the runs, and would squeeze them.
    numbers = page.locator(".plot .annotation-text").filter(has_text=re.compile(r"^\d$"))
    expect(numbers).to_have_text(["2"])
    numbers.scroll_into_view_if_needed()
    numbers.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text("Swapped <b>a DIMM</b> & %{y}")


def test_a_tolerance_is_typed_with_a_comma_and_a_bad_one_can_be_mended(browser, url, fits):
    # Not the fixture `page`, which fails on the console's line about a 400.
    with browser.new_page(viewport={"width": 390, "height": 700}) as page:
        page.goto(url + COMPARE)
        field = page.get_by_label("Tolerance")
        field.fill("2;5")
        field.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("The tolerance '2;5' is not a percentage")
        assert fits(page.get_by_role("alert"))
        expect(field).to_have_value("2;5")
        expect(page.locator(".ratios")).to_have_count(0)
        field.fill("2,5")
        field.press("Enter")
        expect(page.locator(".grounds")).to_contain_text("unsafe at a tolerance of 2.5%")


@pytest.mark.parametrize("typed", ["2,5", "2.5%", " 2,50 % "])
def test_the_page_the_api_and_the_command_read_a_tolerance_alike(client, db, typed):
    query = {"a": "20230512", "b": "20230808", "host": SLOW, "tolerance": typed}
    words = ["compare", "20230512", "20230808", "--host", SLOW, "--tolerance", typed, "--json"]
    printed = json.loads(CliRunner().invoke(main, [*words, "--db", str(db)]).stdout)
    assert printed == client.get("/api/v1/compare", query_string=query).json["items"]
    assert "tolerance of 2.5%" in json.dumps(printed)
    assert "tolerance of 2.5%" in text(client.get("/compare/", query_string=query))


@pytest.mark.parametrize(
    ("address", "names"),
    [
        ("/series/?", "host benchmark setting metric changed page"),
        (f"/series/{series_id(series_of(SLOW))}/?", "with page"),
        ("/findings/?", "host status cause kind page"),
        ("/runs/?", "host status tag page"),
        (
            "/compare/?a=previous&b=latest&",
            "host tolerance headline pair meeting benchmark setting",
        ),
        ("/microcode/releases/20230808/?", "tolerance headline"),
    ],
)
def test_a_bad_value_is_quoted_on_the_page_with_its_form(client, address, names):
    for name in names.split():
        answer = client.get(f"{address}{name}=<i>x")
        assert (answer.status_code, "<form" in answer.text) == (400, True), name
        assert re.search(r"The \w+ '<i>x' is not", text(answer)), name
        assert "<i>" not in answer.text


def test_a_download_with_a_bad_filter_is_not_sent(client):
    for address in ("/findings.csv?cause=x", "/findings.atom?host=x"):
        answer = client.get(address)
        assert (answer.status_code, "'x' is not one of" in text(answer)) == (400, True)


def test_values_work_as_they_are_typed(client):
    for query, count in (("host=Steady", 4), ("changed=YES", 1), ("host=+&setting=SGX", 8)):
        assert f"{count} of 16 series match" in text(client.get(f"/series/?{query}"))


def test_a_filter_outlives_its_hosts_name(tmp_path):
    with Store.open(path := tmp_path / "a.db", create=True) as store:
        store.add_all((*nights_of("old", 0), *nights_of("other", 0)))
        _curating.rename(store, "old", "new")
    client = create_app(path, CATALOGUE).test_client()
    for host in ("old", origin_id(series_of("old"))):
        assert "4 of 8 series match" in text(client.get(f"/series/?host={host}"))


@pytest.mark.parametrize(
    ("words", "series", "findings"),
    [
        ("PROBE", 8, 1),
        ("build", 8, 0),
        ("threads=16 sgx", 4, 1),
        ("threads=1", 8, 0),
        ("probe threads=1", 0, 0),
        ("enclave-only", 1, 1),
        ("all-settings", 0, 0),
        ("(.*", 0, 0),
    ],
)
def test_the_pages_and_the_api_search_metrics_parameters_and_scopes(
    client, words, series, findings
):
    def get(address):
        return client.get(address, query_string={"q": words})

    assert get("/api/v1/series").json["total"] == get("/series/").text.count('"case"') == series
    assert get("/api/v1/findings").json["total"] == len(get("/api/v1/regressions").json) == findings
    assert get("/findings/").text.count("<article") == findings


def test_a_search_is_typed_on_a_phone(page, url):
    page.goto(f"{url}/findings/")
    for words, count in (("build", 0), ("probe threads=16 enclave-only", 1)):
        page.get_by_label("Search").fill(words)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        expect(page.locator("article")).to_have_count(count)


def test_a_first_import_is_described_with_what_comes_next(page, dashboard, tmp_path):
    rows = [f"lab1,2025-03-0{day}T03:00Z,own/join,plain,s,1.{day}" for day in (1, 2, 3)]
    table = tmp_path / "t.csv"
    table.write_text("\n".join(["host,time,benchmark,setting,unit,value", *rows]))
    CliRunner().invoke(main, ["import", str(table), "--db", str(tmp_path / "a.db")])
    page.goto(dashboard(tmp_path / "a.db"))
    expect(page.locator("h1")).to_have_text("There are too few runs to tell what changed.")
    expect(page.locator(".lead")).to_have_text(
        "lab1 imported has 3 runs, from 2025-03-01 to 2025-03-03, with 1 series of own/join."
    )
    expect(page.locator("main")).to_contain_text("so 1 more run.")
    expect(page.locator("main")).not_to_contain_text(re.compile("not-measured|stopped"))
    assert page.evaluate(OFF_THE_SCREEN) == []
    page.get_by_role("link", name="Compare the last two runs").click()
    expect(page.locator(".ratios")).to_contain_text("1.083")


def commands_in(page):
    found = re.findall(r'<code(?: class="shell")?>(sgxbench\s.*?)</code>', page, re.DOTALL)
    return set(map(html.unescape, found))


def options_of(line):
    """As the real command parses them."""
    command, (_, *words) = main, shlex.split(line)
    while isinstance(command, click.Group):
        command = command.get_command(None, words.pop(0))
    with command.make_context(command.name, words) as context:
        return context.params


def test_each_command_on_a_page_parses_and_names_the_store(db, addresses, tmp_path):
    (config := tmp_path / "my.toml").write_text("")
    client = _app(Path(os.path.relpath(db)), config).test_client()
    lines = set().union(*(commands_in(client.get(each).text) for each in addresses))
    assert {"compare", "sweep", "run", "measure", "triage"} <= {each.split()[1] for each in lines}
    for line in lines:
        options = options_of(line)
        assert options.get("db", db).samefile(db), line
        assert options.get("db", db).is_absolute(), line
        assert options.get("config", config) == config, line


def test_a_pasted_command_gives_the_pages_verdict_in_any_folder(client, tmp_path):
    (line,) = (each for each in commands_in(client.get(COMPARE).text) if " compare " in each)
    path = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
    printed = subprocess.check_output(["sh", "-c", line], cwd=tmp_path, env=path, text=True)
    assert printed.startswith("unsafe")


def test_a_report_names_the_store_without_its_authors_folder(report, db, monkeypatch):
    pages = [each.read_text() for each in report.rglob("*.html")]
    assert not any(db.parent.parent.name in each for each in pages)
    monkeypatch.chdir(db.parent)
    stores = {options_of(line).get("db") for each in pages for line in commands_in(each)}
    assert stores - {None} == {Path("my lab.db")}


def test_the_commands_of_an_empty_store_parse(store_of):
    client = create_app(empty := store_of(), CATALOGUE).test_client()
    pages = (client.get(each).text for each in ("/", "/microcode/", "/compare/", "/fleet/"))
    stores = {options_of(line).get("db") for each in pages for line in commands_in(each)}
    assert stores - {None} == {empty, Path("demo.db"), Path("ITS_STORE")}


def test_a_command_gets_just_the_options_that_it_has():
    for name in main.list_commands(None):
        command = main.get_command(None, name)
        for each in getattr(command, "commands", {name: command}).values():
            own = {option.name for option in each.params}
            assert (name in _commands._WITHOUT_DB) == ("db" not in own), name
            assert (name in _commands._WITHOUT_CONFIG) == ("config" not in own), name
