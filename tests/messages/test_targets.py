"""What reaches a service, and what the commands say."""

import io
import json
import logging
import subprocess
import sys
import threading

import pytest
import requests

from sgxbench.definitions import load_catalogue
from sgxbench.formats._jsonl import encoded
from sgxbench.pushing.protocol import _MORE, MEDIA_TYPE
from sgxbench.services._messages.sending import Messenger
from sgxbench.services._messages.targets import configured_targets
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app
from sgxbench_dashboard.server._messaging import Messaging

MARKUP = "<!channel> <at>x</at> [a](b) @everyone"


def slow(lab, host, *options):
    lab.nights(host, range(10), *options)
    lab.nights(host, range(10, 14), *options, sgx=0.8)
    lab.turn_to(13)


@pytest.mark.parametrize(
    ("url", "service"),
    [
        ("slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ", "slack"),
        ("https://hooks.slack.com/services/T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ", "slack"),
        ("workflows://teams.example/ABCD/DEFG", "workflows"),
    ],
)
def test_a_users_text_stays_text_in_a_chat(lab, monkeypatch, url, service):
    def answer(_, request, **options):
        posted.append(json.dumps(json.loads(request.body), ensure_ascii=False))
        response = requests.Response()
        response.status_code, response._content = 200, b"ok"
        return response

    posted = []
    monkeypatch.setattr(requests.Session, "send", answer)
    monkeypatch.setenv("SGXBENCH_NOTIFY", url)
    monkeypatch.setenv("SGXBENCH_URL", "https://a-b.example")
    slow(lab, MARKUP)
    assert f"sent to {service}:" in lab("notify")
    (payload,) = posted
    assert "got worse" in payload
    for markup in ("<!channel>", "<at>", "@everyone", '"mention"', "github"):
        assert markup not in payload
    assert "https://a-b.example/findings/" in payload
    if service == "workflows":
        assert ("[a](b)" in payload, "](https://a-b.example/" in payload) == (False, True)


def test_mail_is_plain_text(lab, monkeypatch):
    class Server:
        def __init__(self, *_, **__):
            pass

        def sendmail(self, sender, recipients, text):
            mails.append((recipients, text))

        starttls = login = quit = __init__

    mails = []
    monkeypatch.setattr("smtplib.SMTP", Server)
    monkeypatch.setenv("SGXBENCH_NOTIFY", "mailtos://u:p@mail.example.org?to=lab@example.org")
    assert lab("notify", "--test") == "sent to email: sgxbench: a test message\n"
    ((recipients, text),) = mails
    assert (recipients, "text/html" in text) == (["lab@example.org"], False)


def test_only_the_target_that_failed_is_tried_again(lab, webhook, monkeypatch):
    monkeypatch.setenv("SGXBENCH_NOTIFY", f"{webhook.url('a')}, {webhook.url('b')}")
    monkeypatch.setenv("SGXBENCH_URL", "https://results.example.org/")
    slow(lab, "x")
    assert "1 message due" in lab("notify", "--dry-run")
    webhook.down = {"a"}
    said = lab("notify", status=1)
    assert "not sent to json, since it answered with the HTTP status 503" in said
    assert "the-secret" not in said
    assert "\nhttps://results.example.org/findings/" in webhook.take("b")[0]["message"]
    webhook.down = set()
    lab("notify")
    assert (len(webhook.take("a")), webhook.take("b")) == (1, [])


def test_with_no_dashboard_a_message_ends_in_a_command(lab, webhook, tmp_path):
    slow(lab, "x")
    lab("notify")
    command = webhook.take()[0]["message"].splitlines()[-1]
    assert command == f"sgxbench regressions --host=x --db={tmp_path}/lab.db"
    assert "1 open" in lab(*command.split()[1:])


@pytest.mark.parametrize(
    ("name", "value", "why"),
    [
        ("NOTIFY", "", "is not set"),
        ("NOTIFY", "json://localhost slak://the-secret", "URL 2 of"),
        ("NOTIFY", "https://example.org/the-secret", "jsons://HOST/PATH"),
        ("NOTIFY", "the-secret", "URL 1 of"),
        ("URL", "https://me:the-secret@example.org", "no user"),
        ("URL", "example.org", "SGXBENCH_URL: bad URL 'example.org'"),
    ],
)
def test_a_bad_setting_is_refused_and_no_secret_is_quoted(
    lab, webhook, monkeypatch, name, value, why
):
    monkeypatch.setenv(f"SGXBENCH_{name}", value)
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler(log := io.StringIO())])
    said = lab("notify", "--test", status=2)
    assert why in said
    assert "the-secret" not in said + log.getvalue()


def test_apprise_is_loaded_only_to_send():
    code = (
        "import sys, sgxbench.cli.nightly, sgxbench.cli._notify, sgxbench_dashboard.commands;"
        "sys.exit('apprise' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_upload_waits_for_no_target_and_half_a_push_says_nothing(
    lab, on_loopback, until, monkeypatch, tmp_path
):
    def target(environ, start):
        titles.append(
            json.loads(environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"])))["title"]
        )
        answer.wait(60)
        start("200 OK", [])
        return []

    titles, answer, looks = [], threading.Event(), []
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("SGXBENCH_NOTIFY", on_loopback(target).replace("http", "json") + "?rto=60")
    slow(lab, "x")
    with Store.open(tmp_path / "lab.db") as store, Store.open(tmp_path / "all.db", create=True):
        runs = [store.results(run.uuid) for run in store.runs()]
    app = create_app(tmp_path / "all.db", load_catalogue(), token="t")
    messaging = Messaging(app, Messenger(configured_targets(), None))
    look = messaging._look
    messaging._look = lambda: looks.append(look())

    def upload(some, **more):
        headers = {"Authorization": "Bearer t", "Content-Type": MEDIA_TYPE, **more}
        return app.test_client().post("/api/v1/runs", data=encoded(some), headers=headers).status

    with messaging.running():
        until(lambda: looks)
        assert upload(runs[:9], **{_MORE: "true"}) == upload(runs[9:13]) == "200 OK"
        until(lambda: titles)
        assert (upload(runs[13:]), len(looks)) == ("200 OK", 1)
        answer.set()
    assert titles == ["x (synthetic): 1 series got worse"]
