"""The overview, findings, triage, feed and download."""

import csv
import html
import io
import re
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from uuid import UUID
from xml.etree import ElementTree

import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.records import Case, Params, Run, RunResults, Samples, Series
from sgxbench.services import _analysis
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app, explain_errors

CATALOGUE = load_catalogue()
MARKUP = "=<b>R&D's</b> \x01 {{ 1 }}"
NOW = datetime.now(timezone.utc)


def night(number, host="lab", days_ago=0, values=None):
    """Of twenty. The last ten have new microcode, on which the join is 20% slower."""
    time = NOW - timedelta(days=days_ago + 19 - number)
    environment = {"microcode": "0xd0003a5" if number >= 10 else "0xd000390"}
    run = Run(str(UUID(int=number + 100 * abs(days_ago))), host, time, "synthetic", environment)
    values = values or {"join/rho": 1.2 if number >= 10 else 1.0, "scan/range": 1.0}
    series = (
        Series(host, "synthetic", Case("e", b, Params(), "sgx"), "time", "s", "lower")
        for b in values
    )
    return RunResults(run, tuple(Samples(s, {0: values[s.case.benchmark]}) for s in series))


@pytest.fixture
def client_of(tmp_path):
    def make(runs, token="secret"):
        with Store.open(tmp_path / "lab.db", create=True) as store:
            store.add_all(runs)
        app = create_app(tmp_path / "lab.db", CATALOGUE, token=token)
        explain_errors(app)
        return app.test_client()

    return make


def text(response):
    main = response.text.partition("<main")[2].partition(">")[2]
    return " ".join(html.unescape(re.sub("<[^>]+>", "", main)).split())


def finding_url(client):
    return re.search(r'href="(/findings/\w+/)"', client.get("/findings/").text)[1]


def rule(client, **fields):
    url = finding_url(client)
    csrf = re.search(r'name="csrf_token" value="([^"]+)"', client.get(url).text)[1]
    return client.post(url, data={"csrf_token": csrf, "state": "expected", **fields})


def test_the_overview_opens_with_what_got_slower_and_why(client_of):
    page = text(client_of(map(night, range(20))).get("/"))
    assert page.startswith(
        "1 finding is open. The largest is +20.0% in the time of join/rho on lab synthetic"
    )
    assert "microcode 0xd000390 → 0xd0003a5 (release 20230808)" in page
    assert "stopped" not in page


def test_a_host_or_series_that_stopped_stands_out(client_of):
    runs = [
        night(n, values={"join/rho": 1} if n > 15 else {"join/rho": 1, "join/gone": 1})
        for n in range(20)
    ]
    page = text(client_of([*runs, *(night(n, "old", 5, {"a": 1}) for n in range(20))]).get("/"))
    assert page.startswith(
        "1 finding is open, and 1 host stopped reporting: old. On lab synthetic, "
        "the time of join/gone in sgx has given no value since"
    )
    assert "1 series stopped on lab join/gone time in sgx" in page


def test_an_empty_store_says_how_to_fill_it(client_of):
    assert "sgxbench demo" in text(client_of([]).get("/"))


def test_triage_needs_the_token_once_and_a_form_of_this_site(client_of):
    client = client_of(map(night, range(20)))

    assert (
        client.post(finding_url(client), data={"state": "expected", "token": "secret"}).status_code
        == 400
    )
    assert [rule(client, token=t).status_code for t in ("", "wrong", "sécret")] == [401] * 3
    assert text(client.get("/")).startswith("1 finding is open")
    assert rule(client, token="secret", note="known").status_code == 303
    assert text(client.get("/")).startswith("No regression is open")
    assert [rule(client, **bad).status_code for bad in ({"state": "x"}, {"note": "x" * 2001})] == [
        400
    ] * 2
    assert rule(client, state="open").status_code == 303
    assert text(client.get("/")).startswith("1 finding is open")


def test_without_a_token_writes_are_off(client_of):
    client = client_of(map(night, range(20)), token=None)
    client.application.config["WTF_CSRF_ENABLED"] = False
    assert "<form" not in client.get(finding_url(client)).text
    assert (
        client.post(finding_url(client), data={"state": "expected", "token": ""}).status_code == 403
    )


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("q=JOIN+20230808", 1),
        ("q=scan", 0),
        ("q=time+rho", 1),
        ("status=open", 1),
        ("cause=confounded", 0),
        ("host=lab", 1),
        ("page=x", 1),
    ],
)
def test_the_filters_hold_for_the_list_the_feed_and_the_download(client_of, query, count):
    client = client_of(map(night, range(20)))
    assert client.get(f"/findings/?{query}").text.count("<article") == count
    assert client.get(f"/findings.atom?{query}").text.count("<entry>") == count
    assert len(client.get(f"/findings.csv?{query}").text.splitlines()) == 1 + count


def test_names_and_notes_stay_text(client_of):
    client = client_of(night(n, MARKUP) for n in range(20))
    rule(client, token="secret", note=MARKUP)

    for url in ("/", "/findings/", finding_url(client)):
        assert "<b>" not in client.get(url).text
        assert MARKUP in text(client.get(url))
    entry = ElementTree.fromstring(client.get("/findings.atom").data).find("{*}entry")
    assert entry.find("{*}title").text.startswith(MARKUP.replace("\x01", "�") + " (synthetic)")
    [row] = csv.DictReader(io.StringIO(client.get("/findings.csv").data.decode("utf-8-sig")))
    assert (row["host"], row["note"], row["source"]) == (f"'{MARKUP}", f"'{MARKUP}", "synthetic")


def test_a_large_history_is_analysed_behind_the_pages(client_of, tmp_path, monkeypatch, until):
    monkeypatch.setattr(_analysis, "_VALUES_AT_ONCE", 0)
    client = client_of(map(night, range(10)))
    first = text(client.get("/"))
    assert "The findings of lab are awaited" in first
    assert "No regression is open" not in first
    until(lambda: text(client.get("/")).startswith("No regression is open, and"))

    with Store.open(tmp_path / "lab.db") as store:
        store.add_all(map(night, range(10, 20)))
    assert text(client.get("/")).startswith("New runs have arrived")
    until(lambda: text(client.get("/")).startswith("1 finding is open"))


def changed(results, **fields):
    return replace(results, run=replace(results.run, **fields))


def test_the_first_night_of_slow_microcode_is_shown_but_is_no_finding(client_of):
    client = client_of(night(n, days_ago=-9) for n in range(11))
    assert text(client.get("/")).startswith(
        "No regression is open, but new microcode looks slower."
    )
    for url in ("/", "/microcode/"):
        assert "the time of join/rho in sgx is +20.0%" in text(client.get(url))


def test_hidden_microcode_is_not_said_to_have_stayed_the_same(client_of):
    facts = [{"microcode": "0x1000065", "kernel": str(n // 10)} for n in range(20)]
    client = client_of(changed(night(n), environment=facts[n], profile="smoke") for n in range(20))
    assert "microcode is not known, but kernel changed" in text(client.get(finding_url(client)))
    assert "is not known" in text(client.get("/microcode/"))
    assert "smoke: too small to quote" in text(client.get("/"))


def test_a_regression_that_was_undone_says_so(client_of):
    runs = (night(n, values={"join/rho": 1.2 if 5 <= n < 15 else 1}) for n in range(20))
    assert text(client_of(runs).get("/")).count("The largest recovered on") == 1


def test_runs_that_are_cut_short_are_no_sign_of_life(client_of):
    runs = (changed(night(n), status="complete" if n < 9 else "interrupted") for n in range(20))
    assert "1 host stopped reporting" in text(client_of(runs).get("/"))


def test_a_ruling_on_a_series_that_is_gone_is_refused(client_of):
    assert rule(client_of(map(night, range(20))), token="secret", series="gone").status_code == 409
