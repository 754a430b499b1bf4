"""Which events are told, and that each is told once."""

import threading
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.definitions.config import Config
from sgxbench.errors import WorkError
from sgxbench.records import Run, RunResults
from sgxbench.services import _watching
from sgxbench.services._messages.events import Event
from sgxbench.services._messages.nights import Night
from sgxbench.services._messages.sending import Messenger, _digest
from sgxbench.services._messages.targets import configured_targets
from sgxbench.services._messages.wording import SMOKE, Message
from sgxbench.services._tracking import Tracker
from sgxbench.services._watching import Watch
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app
from sgxbench_dashboard.server._messaging import Messaging

from .conftest import NEW, START

WORSE = "a (synthetic): 1 series got worse"


@pytest.fixture
def told(lab, webhook):
    def tell(day):
        lab.turn_to(day)
        lab("notify")
        return webhook.titles()

    return tell


@pytest.fixture
def slowed(lab):
    lab.nights("a", range(10))
    lab.nights("a", range(10, 14), sgx=0.8)
    lab.turn_to(13)


def look(messenger):
    with Store.open(db := Path("lab.db")) as store:
        return list(messenger.tell(store, *Watch(db, Tracker(Config())).sound_part(store, True)))


def stored():
    with Store.open(Path("lab.db")) as store:
        return store.runs(), Tracker(Config()).findings(store)


def test_a_finding_stays_told_as_it_grows_moves_and_changes_hosts(lab, slowed, told):
    assert told(13) == [WORSE]
    lab.nights("a", range(14, 18), sgx=0.7)
    lab("regressions", "--rebuild")
    lab("curate", "exclude", *(run.uuid for run in stored()[0][14:]), stored()[0][10].uuid)
    assert [(each.status, each.time.day) for each in stored()[1]] == [("open", 12)]
    assert told(17) == []
    lab("curate", "rename", "a", "b")
    lab.nights("b", [18], sgx=0.8)
    assert told(18) == []


def test_a_finding_that_takes_another_stores_name_stays_told(lab, slowed, told):
    assert told(13) == [WORSE]
    with Store.open(Path("lab.db")) as store:
        own = store._namings(("a", "synthetic"))
        store._add_namings([replace(each, name="00000000", time=START) for each in own])
    lab("curate", "exclude", stored()[0][10].uuid)
    assert [each.id for each in stored()[1]] == ["00000000"]
    assert told(13) == []


def test_what_is_ruled_or_retired_says_nothing(lab, slowed, told):
    lab("triage", stored()[1][0].id, "--as=expected")
    assert told(13) == []
    lab("triage", stored()[1][0].id, "--as=open")
    lab("curate", "retire", "a")
    assert told(18) == []


def test_a_gain_is_no_news(lab, told):
    lab.nights("a", range(10))
    lab.nights("a", range(10, 14), sgx=1.2)
    assert told(13) == []


def test_years_of_history_are_one_message(lab, webhook):
    for host, end in (("dead", 60), ("a", 100)):
        for step in range(5):
            days, revision = range(end - 50 + 10 * step, end - 40 + 10 * step), hex(step + 1)
            lab.nights(host, days, sgx=0.9**step, revision=revision)
    lab.nights("a", range(100, 115), sgx=0.9**4, revision="0x5")
    lab.turn_to(114)
    lab("notify")
    (digest,) = webhook.take()
    assert digest["title"] == "sgxbench: 4 older findings still open"
    assert digest["message"].count(WORSE) == 4
    assert lab("notify") == "nothing is new\n"


def test_a_whole_lab_going_silent_is_one_message(lab, told):
    for number in range(11):
        lab.nights(f"host{number}", range(4))
    assert told(7) == ["sgxbench: 11 things happened at once"]
    assert told(8) == []


def test_a_history_that_goes_on_under_another_source_is_not_silent(lab, told):
    lab.nights("a", range(5), source="imported")
    lab.nights("a", range(5, 9))
    assert told(8) == []
    assert told(11) == ["a (synthetic): silent for 3 days"]
    lab("curate", "exclude", stored()[0][-1].uuid)
    lab("curate", "rename", "a", "b")
    assert told(12) == []


def test_a_sweeps_verdict_is_not_repeated_by_the_rollout(lab, told):
    lab.nights("a", range(8))
    lab.nights("a", [7.1, 7.4, 7.5], tag="sweep")
    lab.nights("a", [7.2, 7.3, 7.6], tag="sweep", revision=NEW, sgx=1.02, plain=1.02)
    assert told(8) == ["a (synthetic): release 20240312 is safe"]
    lab.nights("a", range(8, 14), revision=NEW, sgx=1.02, plain=1.02)
    assert told(13) == []


def test_a_night_that_died_is_told_when_a_later_one_shows_it(lab, told):
    def add(day, status):
        with Store.open(Path("lab.db"), create=True) as store:
            time = START + timedelta(days=day)
            store.add(RunResults(Run(f"run-{day}", "a", time, "measured", {}, status), ()))

    add(0, "running")
    assert told(0) == []
    add(1, "complete")
    assert told(1) == ["a: the night failed, with 0 series measured"]
    add(2, "interrupted")
    lab("curate", "exclude", "run-2")
    assert told(2) == []
    add(3, "interrupted")
    assert len(told(3)) == 1
    for day in range(4, 14):
        add(day, "interrupted")
        assert told(day) == []


def test_a_second_sender_leaves_a_message_that_is_under_way(lab, slowed, webhook, monkeypatch):
    first, second = (Messenger(configured_targets(), None) for _ in range(2))
    meanwhile, send = [], first._send

    def slowly(*arguments):
        other = threading.Thread(target=lambda: meanwhile.append(look(second)))
        other.start()
        other.join()
        return send(*arguments)

    monkeypatch.setattr(first, "_send", slowly)
    assert (len(look(first)), meanwhile, look(second)) == (1, [[]], [])
    assert webhook.titles() == [WORSE]


def test_a_sender_that_died_is_taken_over(lab, slowed, webhook, monkeypatch):
    first, second = (Messenger(configured_targets(), None) for _ in range(2))
    monkeypatch.setattr(first, "_send", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        look(first)
    lab.now += timedelta(minutes=6)
    look(second)
    assert webhook.titles() == [WORSE]


def test_a_message_is_not_repeated_since_the_store_was_busy(lab, slowed, webhook, monkeypatch):
    def busy(*_):
        raise WorkError("locked")

    messenger = Messenger(configured_targets(), None)
    with monkeypatch.context() as patch:
        patch.setattr("sgxbench.store._messages.mark_sent", busy)
        with pytest.raises(WorkError):
            look(messenger)
    lab.now += timedelta(minutes=6)
    assert (look(messenger), webhook.titles()) == ([], [WORSE])


def test_a_target_that_fails_is_tried_less_and_less_often(lab, slowed, webhook):
    messenger, webhook.down, tries = Messenger(configured_targets(), None), {"hook"}, []
    for minute in range(8):
        tries += [minute] * len(look(messenger))
        lab.now += timedelta(minutes=1)
    assert tries == [0, 1, 3, 7]
    lab("triage", stored()[1][0].id, "--as=false-alarm")
    webhook.down = set()
    assert lab("notify") == "nothing is new\n"


@pytest.mark.parametrize("is_small", [True, False])
def test_a_host_that_cannot_be_analysed_holds_back_no_other(
    lab, slowed, webhook, monkeypatch, caplog, until, is_small
):
    def analysis_of(store, key, tracker):
        if key[0] in broken:
            raise ZeroDivisionError("by zero")
        return analyse(store, key, tracker)

    lab.nights("0", range(10))
    lab.nights("0", range(10, 14), sgx=0.8)
    analyse, broken = _watching.analysis_of, ["0"]
    monkeypatch.setattr(_watching, "analysis_of", analysis_of)
    monkeypatch.setattr(_watching, "stored_analysis", lambda *_: None)
    monkeypatch.setattr(_watching, "is_quick", lambda _, key: is_small or key[0] != "0")
    app = create_app(Path("lab.db").absolute(), load_catalogue())
    messaging = Messaging(app, Messenger(configured_targets(), None))
    until(lambda: not messaging._look())
    assert not messaging._look()
    assert sorted(webhook.titles()) == ["0: its results cannot be analysed", WORSE]
    assert caplog.text.count("the messages of '0' must wait: by zero") == 1
    assert "the messages of '0' must wait" in lab("notify", status=1)
    broken.clear()
    lab("notify")
    assert webhook.titles() == ["0 (synthetic): 1 series got worse"]


def test_a_failure_is_not_told_again_for_its_times_and_ids(lab, told):
    counts = []
    for day, why in enumerate(["4f2a died after 3 s", "c91e died after 12 s", "no such image"]):
        lab.turn_to(day)
        Night(Path("lab.db"), "a").record_failure(why)
        counts.append(len(told(day)))
    assert counts == [1, 0, 1]


def test_a_list_of_events_keeps_the_label_of_smoke_runs():
    messages = Message("a", ("5%",), "warning"), Message("b", ("9%", SMOKE), "warning")
    events = [Event(frozenset(), START, each) for each in messages]
    assert _digest(events, "", "/").message.lines == ("b (smoke runs). 9%", "a. 5%")
