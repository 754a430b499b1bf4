"""A server whose store is written to, replaced, or has never been analysed."""

import os
import shutil
import subprocess
import sys
import threading
from datetime import datetime, timedelta, timezone
from uuid import uuid4

import pytest

from sgxbench.analysis.changes._names import first_name
from sgxbench.definitions import load_catalogue
from sgxbench.errors import WorkError
from sgxbench.formats._jsonl import encoded
from sgxbench.pushing.protocol import MEDIA_TYPE
from sgxbench.records import Case, Params, Run, RunResults, Samples, Series
from sgxbench.services import _analysis, _claims, _watching
from sgxbench.services._lab import origin_id, series_id
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app, explain_errors
from sgxbench_dashboard.export._static_site import write_report

CATALOGUE = load_catalogue()
UPLOAD = {"Authorization": "Bearer token", "Content-Type": MEDIA_TYPE}


def series_of(host):
    return Series(host, "synthetic", Case("e", "own/join", Params(), "plain"), "time", "s", "lower")


def nights(days, later=1.0, host="lab"):
    """From day 8 on, new microcode takes `later` seconds in place of 1."""
    for day in days:
        time = datetime(2025, 1, 1, tzinfo=timezone.utc) + timedelta(days=day)
        run = Run(str(uuid4()), host, time, "synthetic", {"microcode": "0xb" if day > 7 else "0xa"})
        level = (later if day > 7 else 1) * (1 + day % 3 / 1000)
        yield RunResults(run, (Samples(series_of(host), {0: level, 1: level}),))


def add(db, *runs):
    with Store.open(db, create=True) as store:
        store.add_all(each for own in runs for each in own)
    return db


def client_of(db):
    app = create_app(db, CATALOGUE, token="token")
    explain_errors(app)
    return app.test_client()


def changes(client):
    return [round(each["change"], 2) for each in client.get("/api/v1/regressions").json]


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(_analysis, "_VALUES_AT_ONCE", 0)


@pytest.fixture
def at_rest(until):
    """Waits for the analysis to close the store."""
    before = set(threading.enumerate())
    return lambda: until(lambda: set(threading.enumerate()) <= before)


@pytest.mark.parametrize("analysed", [False, True])
@pytest.mark.parametrize("replace", [os.replace, shutil.copyfile])
def test_a_replaced_store_is_noticed(tmp_path, large, at_rest, replace, analysed):
    """Both have had as many writes, so that no count tells them apart."""
    served = add(tmp_path / "a.db", nights(range(16), 1.2))
    other = add(tmp_path / "b.db", nights(range(16), 1.5))
    if analysed:
        assert changes(client_of(other)) == [0.5]
    client = client_of(served)
    assert changes(client) == [0.2]
    at_rest()
    replace(other, served)
    page = client.get("/").text
    assert "+20" not in page
    assert ("+50" if analysed else "are awaited") in page
    assert changes(client) == [0.5]


def test_every_page_answers_before_the_first_analysis(tmp_path, large, monkeypatch):
    released, analyse = threading.Event(), _watching.analysis_of
    monkeypatch.setattr(_watching, "analysis_of", lambda *a: released.wait(60) and analyse(*a))
    runs = list(nights(range(16), 1.2))
    client, host = client_of(add(tmp_path / "a.db", runs)), origin_id(runs[0].run)
    assert client.get("/api/v1/health").json["status"] == "ok"
    lists = ("/", "/findings/", "/series/", "/runs/", "/microcode/", "/compare/", "/paper/")
    own = (f"/hosts/{host}/", f"/runs/{runs[9].run.uuid}/", "/microcode/releases/0xb/")
    for url in (*lists, *own, f"/series/{series_id(series_of('lab'))}/"):
        page = client.get(url)
        assert (page.status_code, "findings of lab are awaited" in page.text) == (200, True), url
        for claim in ("no change", "no regression", "too few", "none found", "no run yet"):
            assert claim not in page.text.lower(), url
    released.set()
    assert changes(client) == [0.2]
    assert "awaited" not in client.get("/").text


def test_an_upload_is_analysed_with_no_reader_and_no_other_host(tmp_path, large, at_rest):
    db = add(tmp_path / "a.db", nights(range(8)), nights(range(8), host="other"))
    client = client_of(db)
    assert changes(client) == []
    site, other = client.application.extensions["sgxbench"], origin_id(series_of("other"))
    before = site.newest_lab().origins[other]
    body = encoded(nights(range(8, 16), 1.2))
    assert client.post("/api/v1/runs", data=body, headers=UPLOAD).status_code == 200
    at_rest()
    assert "+20" in client_of(db).get("/").text
    assert site.newest_lab().origins[other] is before


def test_a_withdrawn_finding_keeps_its_page_in_a_report(tmp_path):
    db = add(tmp_path / "a.db", nights(range(8)), nights((8, 18), 1.2))
    (change,) = client_of(db).get("/api/v1/regressions").json
    add(db, nights([*range(9, 18), *range(19, 30)]))
    out = write_report(create_app(db, CATALOGUE), tmp_path / "report").parent
    assert "was withdrawn" in (out / f"findings/{change['finding']}/index.html").read_text()


def test_a_name_that_only_fits_a_run_is_not_said_to_have_been_a_finding(tmp_path):
    runs = list(nights(range(16), 1.2))
    client = client_of(add(tmp_path / "a.db", runs))
    (change,) = client.get("/api/v1/regressions").json
    for day, leads_on in ((9, True), (1, False)):
        page = client.get(f"/findings/{first_name((runs[day].run.uuid, False))}/").text
        assert "is not on record" in page
        assert (f"/findings/{change['finding']}/" in page) == leads_on
        assert not any(claim in page for claim in ("merged", "withdrawn", "It began", "belong"))


def test_a_lab_is_still_made_from_records_as_released(tmp_path):
    with pytest.deprecated_call():
        from sgxbench_dashboard.lab import Lab
    db = add(tmp_path / "a.db", nights(range(16), 1.2), nights(range(4), host="other"))
    site = create_app(db, CATALOGUE).extensions["sgxbench"]
    served = site.newest_lab()
    analyses = {(each.host, each.source): each.analysis for each in served.origins.values()}
    with Store.open(db) as store:
        lab = Lab(store.runs(), store.series(), [], analyses, site.tracker, True)
    assert (len(lab.findings), len(lab.origins), lab.behind) == (1, 2, True)
    assert (lab.findings, lab.runs, lab.series) == (served.findings, served.runs, served.series)


def test_a_failed_analysis_is_shown_and_tried_again(tmp_path, large, monkeypatch, until):
    def fail(*arguments):
        raise WorkError("the disk is failing")

    client = client_of(add(tmp_path / "a.db", nights(range(16), 1.2)))
    with monkeypatch.context() as patch:
        patch.setattr(_watching, "analysis_of", fail)
        until(lambda: "the disk is failing" in client.get("/").text)
    until(lambda: "+20" in client.get("/").text)


def test_a_stored_analysis_is_shown_without_scipys_functions_or_cryptography(tmp_path):
    db = add(tmp_path / "a.db", nights(range(16), 1.2))
    assert changes(client_of(db)) == [0.2]
    code = """import pathlib, sys
from sgxbench_dashboard.commands import _app
assert "+20" in _app(pathlib.Path(sys.argv[1]), None).test_client().get("/").text
print({"scipy.special", "scipy.optimize", "cryptography", "pyarrow"} & sys.modules.keys())"""
    assert subprocess.check_output([sys.executable, "-c", code, db], text=True) == "set()\n"


def test_an_upload_has_its_claims_judged_before_they_are_asked_for(
    tmp_path, large, at_rest, monkeypatch
):
    client = client_of(add(tmp_path / "s.db", nights(range(3))))
    assert client.post("/api/v1/runs", data=encoded(nights([3])), headers=UPLOAD).status_code == 200
    at_rest()
    monkeypatch.delattr(_claims, "judge")
    assert client.get("/api/v1/claims").json["total"] > 30
