import json
import re
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner
from openapi_core import OpenAPI
from openapi_core.contrib.werkzeug import WerkzeugOpenAPIRequest, WerkzeugOpenAPIResponse
from werkzeug import Request

from sgxbench.analysis.changes._names import first_name
from sgxbench.cli.main import main
from sgxbench.formats._jsonl import encoded
from sgxbench.pushing.protocol import MAX_UPLOAD_BYTES, MEDIA_TYPE
from sgxbench.pushing.receiving import receive
from sgxbench.records import Triage
from sgxbench.services import _analysis, _watching
from sgxbench.store import Store
from sgxbench_dashboard.api import answers
from sgxbench_dashboard.api.routes import _description

DESCRIPTION = _description()
SPEC = OpenAPI.from_dict(DESCRIPTION)


class Api:
    """Holds every answer against the description."""

    def __init__(self, app):
        self.client = app.test_client()

    def ask(self, path, status=200, **options):
        answer = self.client.open(f"/api/v1{path.removeprefix('/api/v1')}", **options)
        assert answer.status_code == status, answer.text
        asked = Request.from_values(answer.request.path, method=answer.request.method)
        SPEC.validate_response(WerkzeugOpenAPIRequest(asked), WerkzeugOpenAPIResponse(answer))
        return answer

    def post(self, body, status=200, path="/runs", token="the-token", kind=MEDIA_TYPE):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        options = {"method": "POST", "data": body, "headers": headers, "content_type": kind}
        return self.ask(path, status, **options).json

    def first(self, path):
        return self.ask(path).json["items"][0]


@pytest.fixture
def db(filled, night):
    return filled("central.db", [night(n, host) for host in ("lab", "<b>&ü") for n in range(14)])


@pytest.fixture
def api(app_of, db):
    return Api(app_of(db))


def command(db, *words):
    return json.loads(CliRunner().invoke(main, [*words, "--json", "--db", str(db)]).stdout)


def test_the_description_and_the_manual_have_exactly_the_routes(api):
    served = {
        (method.lower(), re.sub("<(.*?)>", r"{\1}", rule.rule.removeprefix("/api/v1")))
        for rule in api.client.application.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if rule.rule.startswith("/api/")
    }
    paths = api.ask("/openapi.json").json["paths"]
    assert served == {(m, path) for path in paths for m in paths[path] if m != "parameters"}
    manual = (Path(__file__).parents[2] / "docs/reference/routes.md").read_text()
    assert served == {(m.lower(), p) for m, p in re.findall(r"\| `(GET|POST) (\S+)`", manual)}


def test_every_route_answers_as_described(api):
    finding = api.first("/findings")["id"]
    api.post('{"state": "expected"}', path=f"/findings/{finding}/triage", kind="application/json")
    note = '{"host": "lab", "at": "2025-01-02", "note": "new fan"}'
    api.post(note, path="/curation/note", kind="application/json")
    names = {"runs": api.first("/runs")["uuid"], "series": api.first("/series")["id"]}
    for path in (path for path, item in DESCRIPTION["paths"].items() if "get" in item):
        url = re.sub("{.*}", names.get(path.split("/")[1], finding), path)
        query = "?a=0xd0003b9&b=0xd0003d1&tolerance=2" if path == "/compare" else ""
        answer = api.ask(url + query).json
        assert answer if path == "/regressions" else answer.get("items", answer)
        assert "'hots'" in api.ask(f"{url}?hots=lab", 400).json["error"]
        if "{" in path:
            assert "'none'" in api.ask(re.sub("{.*}", "none", path), 404).json["error"]


def test_the_answers_are_those_of_the_commands(api, db):
    assert len(changes := api.ask("/regressions").json) == 6
    assert changes == command(db, "regressions")
    assert api.ask("/regressions?host=lab").json == command(db, "regressions", "--host", "lab")
    assert api.ask("/claims?limit=1000").json["items"] == command(db, "claims")
    compared = api.ask("/compare?a=previous&b=latest&host=lab").json["items"]
    assert compared == command(db, "compare", "previous", "latest", "--host", "lab")


def test_a_history_has_each_runs_median(api, night):
    name = api.first("/series?host=lab&setting=sgx&metric=throughput")["id"]
    points = api.ask(f"/series/{name}/history").json["items"]
    medians = [sorted(night(n).samples[3].values.values())[1] for n in range(14)]
    assert [point["median"] for point in points] == medians


def test_pages_give_each_item_once_and_keep_the_filter(api, night):
    found, following = [], "/runs?host=%3Cb%3E%26%C3%BC&limit=5"
    while following:
        page = api.ask(following).json
        found += [run["uuid"] for run in page["items"]]
        following = page["next"]
    assert found == [night(n, "<b>&ü").run.uuid for n in range(14)]
    first = api.ask("/regressions?limit=4")
    rest = api.ask(re.match("<(.*)>", first.headers["Link"])[1])
    assert first.json + rest.json == api.ask("/regressions").json
    assert "Link" not in rest.headers


def test_a_bad_request_gets_json_that_names_the_cause(api, db):
    for path, cause in {
        "/runs?limit=0": "limit '0'",
        "/runs?offset=-1": "offset '-1'",
        "/regressions?host=lap": "did you mean 'lab'",
        "/findings?wait=maybe": "'maybe'",
        "/compare?a=latest": "both a and b",
        "/compare?a=latest&b=nonsense": "nonsense",
        "/compare?a=previous&b=latest&tolerance=nan": "'nan'",
    }.items():
        assert cause in api.ask(path, 400).json["error"]
    assert "openapi.json" in api.client.get("/api/v1/none").json["error"]
    assert "not DELETE" in api.client.delete("/api/v1/runs").json["error"]
    db.unlink()
    assert "no store" in api.ask("/health", 503).json["error"]


def test_a_repeated_upload_stores_nothing_twice(api, night):
    body = encoded([night(20)])
    assert [api.post(body)["added_samples"] for _ in range(2)] == [18, 0]
    assert api.ask(f"/runs/{night(20).run.uuid}").json == json.loads(body)


def test_a_refused_upload_names_the_cause_and_stores_nothing(api, app_of, db, night, held):
    before, good = held(db), encoded([night(20)])
    conflict = encoded([replace(night(1), run=night(0).run)])
    for body, status, options, cause in [
        (good, 401, {"token": None}, "token"),
        (good, 401, {"token": "wröng"}, "token"),
        (good, 415, {"kind": "text/csv"}, MEDIA_TYPE),
        (b"", 400, {}, "empty"),
        (good + b"\xff", 400, {}, "UTF-8"),
        (good + good[:-30], 400, {}, "line 2"),
        (good + conflict, 409, {}, "already holds"),
        (good.ljust(MAX_UPLOAD_BYTES + 1), 413, {}, "32 MiB"),
    ]:
        assert cause in api.post(body, status, **options)["error"]
    for token in (None, "the-token"):
        assert "Writes are off" in Api(app_of(db, None)).post(good, 403, token=token)["error"]
    assert held(db) == before


def test_triage_needs_the_token_and_may_name_series(api):
    name = api.first("/findings?host=lab")["id"]
    series = api.first("/series?host=lab&setting=sgx")["id"]
    where = {"path": f"/findings/{name}/triage", "kind": "application/json"}
    ruling = {"state": "expected", "note": "<b>", "series": [series]}
    api.post(json.dumps(ruling), 401, token="wrong", **where)
    for bad in ({"state": "fine"}, {"series": ["none"]}, {"series": []}, {"note": "x" * 2001}):
        api.post(json.dumps(ruling | bad), 400, **where)
    for text in ("", "[]", "{", "null"):
        api.post(text, 400, **where)
    assert api.first("/findings?host=lab")["open"] == 3
    api.post(json.dumps(ruling), **where)
    assert api.first("/findings?host=lab")["open"] == 2
    assert api.first("/triage")["note"] == "<b>"


def test_regressions_are_never_behind_an_upload_in_silence(filled, night, app_of, monkeypatch):
    monkeypatch.setattr(_analysis, "_VALUES_AT_ONCE", 0)
    api = Api(app_of(filled("central.db", map(night, range(8)))))
    assert api.ask("/regressions").json == []
    held, analyse = threading.Event(), _watching.analysis_of
    monkeypatch.setattr(_watching, "analysis_of", lambda *args: held.wait(60) and analyse(*args))
    api.post(encoded(map(night, range(8, 14))))
    with monkeypatch.context() as patch:
        patch.setattr(answers, "WAIT_SECONDS", 0)
        assert api.ask("/regressions?wait=false").headers[answers.BEHIND] == "true"
        assert "being analysed" in api.ask("/regressions", 503).json["error"]
    held.set()
    answer = api.ask("/regressions")
    assert (len(answer.json), answer.headers[answers.BEHIND]) == (3, "false")


def test_a_merged_or_withdrawn_name_says_so_and_takes_no_ruling(api, db, night, held):
    live = api.first("/findings?host=lab")["id"]
    merged, withdrawn = (first_name((night(n).run.uuid, False)) for n in (9, 1))
    fate = {"id": merged, "status": "merged", "merged_into": live}
    assert api.ask(f"/findings/{merged}").json == api.ask(f"/findings/{live}").json | fate
    gone = api.ask(f"/findings/{withdrawn}").json
    assert (gone["status"], gone["merged_into"], gone["changes"]) == ("withdrawn", None, [])
    for name, what in ((merged, f"merged into {live}"), (withdrawn, "withdrawn")):
        where = {"path": f"/findings/{name}/triage", "kind": "application/json"}
        assert what in api.post('{"state": "expected"}', 409, **where)["error"]
        done = CliRunner().invoke(main, ["triage", name, "--as", "expected", "--db", str(db)])
        assert (done.exit_code, what in done.stderr) == (2, True)
        api.client.application.config["WTF_CSRF_ENABLED"] = False
        form = api.client.post(f"/findings/{name}/", data={"token": "the-token", "state": "open"})
        assert (form.status_code, what in form.text) == (409, True)
    assert held(db)[1] == []


def test_a_series_with_a_ruling_but_no_sample_is_not_listed(filled, night, app_of):
    db, time = filled("since.db", [night(0)]), night(0).run.time
    stopped = replace(night(0).samples[0].series, metric="stopped")
    ruling = Triage(stopped, "regression", (time, time), "expected", "", time)
    receive(db, encoded(rulings=[ruling]).decode())
    client = app_of(db).test_client()
    listed = client.get("/api/v1/series").json["items"]
    assert [client.get(f"/series/{each['id']}/").status_code for each in listed] == [200] * 6
    assert [each["metric"] for each in client.get("/api/v1/triage").json["items"]] == ["stopped"]
    with Store.open(db) as store:
        assert stopped not in store.series()
