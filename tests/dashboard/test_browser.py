import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from sgxbench.definitions import load_catalogue
from sgxbench_dashboard.app import create_app
from sgxbench_dashboard.static_site import write_report

CATALOGUE = load_catalogue()
MARKUP = '<b>R&amp;D\'s</b> "lab" </script> {{ 1 }}'


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A phone in dark mode. A test fails on any console error, or request to another site."""
    page = browser.new_page(viewport={"width": 375, "height": 700}, color_scheme="dark")
    problems, requests = [], []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert problems == []
    assert all(url.startswith(("file:", "http://127.0.0.1:")) for url in requests)


def from_disk(db):
    return write_report(create_app(db, CATALOGUE), db.parent / "my report").as_uri()


def follow(page, title):
    page.get_by_role("navigation").get_by_role("link", name=title, exact=True).click()
    page.wait_for_load_state()


@pytest.mark.parametrize("served", [False, True], ids=["from disk", "served"])
def test_every_page_opens_fits_a_phone_and_draws_its_plots(page, store_of, serve, served):
    db = store_of({})
    page.goto(serve(db) if served else from_disk(db))
    suites = [suite.title for suite in CATALOGUE.suites.values()]
    for title in ("Overview", *suites, "Host", "Runs"):
        follow(page, title)
        expect(page.locator("[aria-current]")).to_have_text(title)
        plots = page.locator(".plot").all()
        assert bool(plots) == (title in suites)
        for plot in plots:
            expect(plot.locator(".cartesianlayer .point").first).to_be_attached()
        assert page.locator("html").evaluate("e => e.scrollWidth <= e.clientWidth")


def test_text_from_the_store_stays_text(page, store_of):
    fields = {"environment": {MARKUP: MARKUP}, "warnings": (MARKUP,), "settings": [MARKUP]}
    page.goto(from_disk(store_of({"host": MARKUP, "reason": MARKUP, **fields})))
    for title in ("Overview", "Host", "NUMA"):
        follow(page, title)
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("main b")).to_have_count(0)
    expect(page.locator(".legendtext").last).to_have_text(MARKUP)
