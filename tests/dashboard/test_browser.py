import re
from datetime import datetime, timezone
from urllib.parse import unquote
from uuid import UUID

import pytest
from playwright.sync_api import expect

from sgxbench.definitions import load_catalogue
from sgxbench.records import Case, Params, Run, RunResults, Samples, Series
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app
from sgxbench_dashboard.export._static_site import write_report

CATALOGUE = load_catalogue()
MARKUP = '<i>R&amp;D\'s</i> "lab" </script> {{ 1 }}'


def from_disk(db):
    """The report's address, once every link in it has been seen to lead to a file."""
    index = write_report(create_app(db, CATALOGUE), db.parent / "my report")
    for file in index.parent.rglob("*.html"):
        for link in re.findall(r'(?:href|src)="([^"#]+)', file.read_text()):
            assert (file.parent / unquote(link)).is_file(), f"{file} links to {link}"
    return index.as_uri()


def follow(page, title):
    page.get_by_role("link", name=title, exact=True).first.click()
    page.wait_for_load_state()
    assert page.locator("html").evaluate("e => e.scrollWidth <= e.clientWidth"), title


@pytest.fixture
def lab(store_of):
    """Eight nights of a host whose name is markup. The last four have slower microcode."""
    db = store_of()
    with Store.open(db) as store:
        for night in range(8):
            facts = {"microcode": "0xd0003a5" if night >= 4 else "0xd000390", MARKUP: MARKUP}
            time = datetime(2025, 1, 1 + night, tzinfo=timezone.utc)
            run = Run(str(UUID(int=night)), MARKUP, time, "synthetic", facts)
            samples = []
            for setting, seconds in (("plain", 1.0), ("sgx", 1.5 if night >= 4 else 1.2)):
                case = Case("e", "join/rho", Params({"note": MARKUP}), setting)
                series = Series(MARKUP, "synthetic", case, "time", "s", "lower")
                samples.append(Samples(series, {0: seconds * 0.99, 1: seconds, 2: seconds * 1.01}))
            store.add(RunResults(run, tuple(samples)))
    return db


def walk_from_the_overview_to_a_run(page):
    expect(page.locator("h1")).to_contain_text("1 finding is open")
    page.get_by_role("link", name="1 series got worse").click()
    expect(page.locator(".lead")).to_contain_text("release 20230808")
    finding = page.url
    follow(page, "join/rho time in sgx")
    points = page.locator(".plot.history .point")
    expect(points.first).to_be_attached()
    expect(page.locator("main i")).to_have_count(0)
    points.nth(2).scroll_into_view_if_needed()
    with page.expect_navigation():
        points.nth(2).click(force=True)
    assert f"/runs/{UUID(int=2)}/" in page.url
    expect(page.locator("main")).to_contain_text(MARKUP)
    for title in ("Findings", "Microcode", "Series", "Compare", "Runs", "Paper", "Overview"):
        follow(page, title)
        expect(page.locator("nav [aria-current]")).to_have_text(title)
        expect(page.locator("main i")).to_have_count(0)
    return finding


def test_an_engineer_walks_to_a_run_and_triages_by_keyboard(page, lab, serve, monkeypatch):
    monkeypatch.setenv("SGXBENCH_TOKEN", "a secret")
    page.goto(serve(lab))
    page.goto(walk_from_the_overview_to_a_run(page))

    page.get_by_label("Ruling").focus()
    for text in ("expected", MARKUP):
        page.keyboard.type(text)
        page.keyboard.press("Tab")
    page.keyboard.type("a secret")
    with page.expect_navigation():
        page.keyboard.press("Enter")

    follow(page, "Overview")
    expect(page.locator("h1")).to_contain_text("No regression is open")
    expect(page.locator(".finding .tag").first).to_have_text("expected")
    expect(page.locator(".aside")).to_have_text(MARKUP)


def test_the_same_walk_works_from_disk(page, lab):
    page.goto(from_disk(lab))
    page.goto(walk_from_the_overview_to_a_run(page))
    expect(page.locator("form")).to_have_count(0)


def test_one_runs_report_draws_every_suites_plots_from_disk(page, store_of):
    page.goto(from_disk(store_of({})))
    expect(page.locator(".lead").first).to_contain_text("This host has no SGX")
    for suite in CATALOGUE.suites.values():
        follow(page, suite.title)
        plots = page.locator(".plot").all()
        assert plots
        for plot in plots:
            expect(plot.locator(".cartesianlayer .point").first).to_be_attached(timeout=30_000)


def test_text_from_the_store_stays_text_in_figures(page, store_of):
    fields = {"warnings": (MARKUP,), "settings": [MARKUP]}
    page.goto(from_disk(store_of({"host": MARKUP, "reason": MARKUP, **fields})))
    follow(page, "NUMA")
    expect(page.locator("main")).to_contain_text(MARKUP)
    expect(page.locator("main i")).to_have_count(0)
    expect(page.locator(".legendtext").first).to_contain_text(MARKUP)
