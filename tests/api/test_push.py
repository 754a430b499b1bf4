import socket
import threading
from dataclasses import replace

import pytest
from click.testing import CliRunner
from werkzeug import Request, Response

from sgxbench.cli.main import main
from sgxbench.definitions.config import Config
from sgxbench.errors import WorkError
from sgxbench.pushing.client import Client
from sgxbench.pushing.sending import PIECE_BYTES, send_missing
from sgxbench.records import Triage
from sgxbench.services._tracking import Tracker
from sgxbench.store import Store


class Gateway:
    """Stands before a real dashboard. `faults` says what becomes of each upload, by number."""

    def __init__(self, app):
        self.app, self.uploads, self.faults = app, [], {}

    def __call__(self, environ, start_response):
        if environ["REQUEST_METHOD"] != "POST":
            return self.app(environ, start_response)
        self.uploads.append(int(environ["CONTENT_LENGTH"]))
        fault = self.faults.get(len(self.uploads))
        if fault == "answer lost":
            Response.from_app(self.app, environ, buffered=True)
            environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
            raise ConnectionResetError
        if fault:
            Request(environ).get_data()
        return (fault or self.app)(environ, start_response)


@pytest.fixture
def central(filled, app_of, on_loopback):
    db = filled("central.db")
    gateway = Gateway(app_of(db))
    gateway.db, gateway.url = db, on_loopback(gateway)
    return gateway


def send(db, url, piece_bytes=PIECE_BYTES, told=None):
    tell = [].append if told is None else told.append
    with Store.open(db) as store, Client(url, "the-token", tell, pauses=(0, 0)) as client:
        return send_missing(store, client, ["lab"], tell, piece_bytes)


def push(db, *words, token="the-token", status=0):
    done = CliRunner().invoke(
        main, ["push", *words, "--db", str(db)], env={"SGXBENCH_TOKEN": token}
    )
    assert done.exit_code == status, done.output
    assert "the-token" not in done.output
    return done.output


def test_only_what_is_missing_is_sent(central, filled, night, held):
    db = filled("own.db", [night(0), night(1, repetitions=2), night(2, status="running")])
    assert "sent 3 runs, with 48 new samples" in push(db, central.url)
    filled("own.db", [night(1), night(2), night(3)])
    time = night(0).run.time
    with Store.open(db) as store:
        series = store.series()[0]
        store.add_triage([Triage(series, "regression", (time, time), "expected", "why", time)])
    assert "sent 3 runs, with 24 new samples and 1 new ruling" in push(db, central.url + "/")
    assert held(central.db) == held(db)
    central.uploads.clear()
    assert "sent 0 runs" in push(db, central.url)
    assert sum(central.uploads) == 0
    assert "401" in push(db, central.url, token="wrong", status=1)


def test_a_run_dated_in_the_future_is_sent_with_a_notice(central, filled, night):
    said = push(filled("own.db", [night(70_000)]), central.url)
    assert "A run of 'lab' is dated in the future" in said
    assert "sent 1 run" in said


def test_a_late_copy_of_a_finished_run_is_not_sent(central, filled, night):
    filled("central.db", [night(0)])
    assert send(filled("own.db", [night(0, status="running")]), central.url).held == 1


def test_one_host_can_be_chosen(central, filled, night, held):
    db = filled("own.db", [night(0), night(0, "other")])
    push(db, central.url, "--host", "other")
    assert [results.run.host for results in held(central.db)[0]] == ["other"]
    assert "'lab'" in push(db, central.url, "--host", "lap", status=2)


def test_a_run_sent_in_pieces_is_unfinished_until_the_last(central, filled, night, held):
    db = filled("own.db", [night(0)])
    central.faults = {2: Response(status=403)}
    with pytest.raises(WorkError):
        send(db, central.url, piece_bytes=1000)
    assert held(central.db)[0][0].run.status == "running"
    send(db, central.url, piece_bytes=1000)
    assert max(central.uploads) <= 1000
    assert held(central.db) == held(db)


def test_failures_that_may_pass_are_tried_again(central, filled, night, held):
    db = filled("own.db", [night(0), night(1)])
    central.faults = {1: Response(status=502), 2: "answer lost"}
    assert send(db, central.url).sent == 2
    assert (len(central.uploads), held(central.db)) == (4, held(db))


def test_it_gives_up_on_a_server_that_is_down(filled):
    told = []
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(WorkError, match="Connection refused"):
            send(filled("own.db"), f"http://127.0.0.1:{deaf.getsockname()[1]}", told=told)
    assert len(told) == 2


def test_a_conflict_holds_back_no_other_run(central, filled, night, held):
    filled("central.db", [replace(night(5, repetitions=1), run=night(0).run)])
    output = push(filled("own.db", [night(0), night(1)]), central.url, status=1)
    assert f"refused run {night(0).run.uuid}" in output
    assert (len(central.uploads), held(central.db)[0][1]) == (2, night(1))


def test_many_runs_go_in_batches_and_a_conflict_holds_back_none(central, filled, night, held):
    nights = [night(number) for number in range(16)]
    filled("central.db", [replace(night(20, repetitions=1), run=nights[3].run)])
    tally = send(filled("own.db", nights), central.url)
    assert (tally.sent, tally.refused, tally.samples) == (15, 1, 15 * 18)
    assert held(central.db)[0][4:] == nights[4:]
    assert len(central.uploads) < 10


def test_reading_goes_on_during_an_upload_but_only_one_batch_ahead(
    central, filled, night, monkeypatch
):
    read, ahead, results = [], threading.Event(), Store.results

    def reading(store, uuid):
        read.append(uuid)
        if len(read) == 3:
            ahead.set()
        return results(store, uuid)

    def slow(environ, start_response):
        return Response(status=403 if ahead.wait(10) else 404)(environ, start_response)

    db, central.faults = filled("own.db", map(night, range(8))), {1: slow}
    monkeypatch.setattr(Store, "results", reading)
    with pytest.raises(WorkError, match="403"):
        send(db, central.url)
    assert (len(read), len(central.uploads)) == (3, 1)


def name_its_finding(db, name):
    with Store.open(db) as store:
        [finding] = Tracker(Config()).findings(store)
        key = ("lab", "synthetic")
        earlier = store.runs()[0].time
        store._add_namings([replace(r, name=name, time=earlier) for r in store._namings(key)])
        assert [each.id for each in Tracker(Config()).findings(store)] == [name] != [finding.id]


def test_names_travel_even_when_nothing_else_is_new(central, filled, night):
    db = filled("own.db", map(night, range(14)))
    push(db, central.url)
    name_its_finding(db, "0000abcd")
    assert "sent the names of 'lab'" in push(db, central.url)
    findings = central.app.test_client().get("/api/v1/findings").json["items"]
    assert [each["id"] for each in findings] == ["0000abcd"]
    central.uploads.clear()
    push(db, central.url)
    assert sum(central.uploads) == 0


def test_a_server_that_keeps_no_names_gets_the_rest(central, filled, night, held, on_loopback):
    def older(environ, start_response):
        app = Response(status=404) if environ["PATH_INFO"].endswith("/names") else central
        return app(environ, start_response)

    name_its_finding(db := filled("own.db", map(night, range(14))), "0000abcd")
    assert "until the server is upgraded" in push(db, on_loopback(older))
    assert held(central.db) == held(db)


def test_a_push_that_retags_a_run_says_so(central, filled, night):
    filled("central.db", [night(0, repetitions=1)])
    assert "now has the tag trial" in push(filled("own.db", [night(0, tag="trial")]), central.url)


def test_a_wrong_token_is_tried_once(central, filled, night):
    db = filled("own.db", [night(0), night(1)])
    assert "401" in push(db, central.url, token="wrong", status=1)
    assert len(central.uploads) == 1


def test_the_token_follows_no_redirect(central, filled, night, on_loopback):
    elsewhere = Gateway(Response())
    central.faults = {1: Response(status=307, headers={"Location": on_loopback(elsewhere)})}
    assert "redirects" in push(filled("own.db", [night(0)]), central.url, status=1)
    assert elsewhere.uploads == []


def test_another_kind_of_server_gets_a_message_that_hides_the_token(filled, night, on_loopback):
    db = filled("own.db", [night(0)])
    assert "does not answer as" in push(db, on_loopback(Response("<html>")), status=1)
    echo = Response('{"error": "no the-token here"}', status=403)
    assert "no [token] here" in push(db, on_loopback(echo), status=1)


def test_bad_usage_sends_nothing(central, filled, night):
    db = filled("own.db", [night(0)])
    for token in (None, " ", "the-token\nmore"):
        assert "SGXBENCH_TOKEN" in push(db, central.url, token=token, status=2)
    address = central.url.removeprefix("http://")
    for url in (address, "http://", "http://[", f"http://me:the-token@{address}"):
        assert "URL" in push(db, url, status=2)
    assert central.uploads == []


@pytest.mark.parametrize(
    ("url", "warnings"),
    [("http://lab.example", 1), ("https://lab.example", 0), ("http://[::1]:1", 0)],
)
def test_plain_http_to_another_machine_is_warned_of_before_any_request(url, warnings):
    told = []
    with Client(url, "the-token", told.append):
        assert len(told) == warnings
