"""Triage and curation on a phone, as people really come to them."""

import os
import socket
import subprocess
import sys
from datetime import datetime, timedelta, timezone
from itertools import count
from uuid import UUID

import pytest
from playwright.sync_api import expect
from werkzeug.wrappers import Response

from sgxbench.definitions.config import Config
from sgxbench.records import Case, Params, Run, RunResults, Samples, Series
from sgxbench.services._tracking import Tracker
from sgxbench.store import Store

from ..needs import need

TOKEN = "a secret"
NOTE = 'The <b>"Downfall"</b> fix\nWe keep it'
HOSTS = {"wide": 103, **dict.fromkeys("abcdefg", 3)}


def nights(host, benchmarks, numbers):
    """Eight, of which the last four have new microcode and are 20% slower."""
    for night in range(8):
        facts = {"microcode": "0xd0003a5" if night >= 4 else "0xd000390"}
        time = datetime(2025, 1, 1, tzinfo=timezone.utc) + timedelta(days=night)
        run = Run(str(UUID(int=next(numbers) << 100)), host, time, "synthetic", facts)
        cases = (Case("e", f"own/b{n}", Params(), "sgx") for n in range(benchmarks))
        own = (Series(host, "synthetic", case, "time", "s", "lower") for case in cases)
        yield RunResults(run, tuple(Samples(s, {0: 1.2 if night >= 4 else 1.0}) for s in own))


class Lab:
    """One store and one server. Each test has a host of its own."""

    def __init__(self, db, url):
        self.db, self.url = db, url
        with Store.open(db) as store:
            found = Tracker(Config()).findings(store)
        self.paths = {each.run.host: f"findings/{each.id}/" for each in found}

    def page_of(self, host):
        return self.url + self.paths[host]

    def rulings(self, host):
        with Store.open(self.db) as store:
            return [(r.state, r.note) for r in store.triage() if r.series.host == host]


@pytest.fixture(scope="module")
def lab(tmp_path_factory, dashboard):
    db, numbers = tmp_path_factory.mktemp("forms") / "lab.db", count(1)
    with Store.open(db, create=True) as store:
        store.add_all(run for host, size in HOSTS.items() for run in nights(host, size, numbers))
    return Lab(db, dashboard(db, TOKEN))


@pytest.fixture
def phone(browser):
    """Gives a new person's tab. Unlike `page`, it may be refused, and may visit other sites."""
    people, errors = [], []

    def new():
        size = {"width": 390, "height": 700}
        people.append(browser.new_context(viewport=size, ignore_https_errors=True))
        people[-1].on("weberror", errors.append)
        return people[-1].new_page()

    yield new
    for each in people:
        each.close()
    assert errors == []


def press(tab, name, role="button"):
    with tab.expect_navigation() as navigation:
        tab.get_by_role(role, name=name, exact=True).first.click()
    assert tab.locator("html").evaluate("e => e.scrollWidth <= e.clientWidth")
    return navigation.value.status


def fill(tab, state=None, note=None, token=None):
    if state:
        tab.locator("select[name=state]").select_option(state)
    if note:
        tab.get_by_label("Note").fill(note)
    if token:
        tab.get_by_label("Token").first.fill(token)


def save(tab, *typed):
    fill(tab, *typed)
    return press(tab, "Save")


def test_the_form_holds_the_ruling_and_a_second_save_changes_nothing(phone, lab, fits):
    tab = phone()
    tab.goto(lab.page_of("a"))
    assert fits(tab.locator(".changes .regression").first)
    save(tab, "expected", NOTE, TOKEN)
    expect(tab.locator("select[name=state]")).to_have_value("expected")
    expect(tab.get_by_label("Note")).to_have_value(NOTE)

    save(tab)
    expect(tab.get_by_role("status")).to_contain_text("Nothing changed")
    assert lab.rulings("a") == [("expected", NOTE)] * 3

    save(tab, "false-alarm", "A noisy fan")
    expect(tab.locator("#held")).not_to_contain_text("Downfall")
    expect(tab.locator("#history li")).to_contain_text(["A noisy fan", '<b>"Downfall"</b>'])


def test_ticks_survive_paging_and_no_tick_is_not_all(phone, lab, fits):
    tab = phone()
    tab.goto(lab.page_of("wide"))
    boxes = tab.get_by_role("checkbox")
    boxes.first.check()
    boxes.first.uncheck()
    assert save(tab, "expected", NOTE, TOKEN) == 400
    expect(tab.get_by_role("alert")).to_contain_text("No series is ticked")
    assert lab.rulings("wide") == []

    boxes.nth(1).check()
    press(tab, "Next", "link")
    boxes.last.check()
    expect(tab.locator("#ticks")).to_have_text("(2, 1 on other pages)")
    press(tab, "Previous", "link")
    expect(boxes.nth(1)).to_be_checked()
    save(tab)
    assert lab.rulings("wide") == [("expected", NOTE)] * 2

    expect(tab.get_by_label("The 101 open series")).to_be_checked()
    expect(tab.locator("select[name=state]")).to_have_value("")
    tab.get_by_label("The 2 ruled expected").check()
    expect(tab.get_by_label("Note", exact=False).last).to_have_value(NOTE)
    press(tab, "Discard it", "link")
    expect(tab.get_by_label("The 101 open series")).to_be_checked()
    tab.goto(lab.url + "findings/?status=expected&q=wide")
    expect(tab.locator("article h3")).to_contain_text("(101 open, 2 expected)")
    assert fits(tab.locator("article .ratio span"))


def test_of_two_people_the_second_is_shown_the_firsts_ruling(phone, lab):
    first, second = phone(), phone()
    for tab in (first, second):
        tab.goto(lab.page_of("b"))
    save(first, "expected", "First", TOKEN)

    assert save(second, "false-alarm", "Second", TOKEN) == 409
    expect(second.locator("#held")).to_contain_text("First")
    assert lab.rulings("b") == [("expected", "First")] * 3
    save(second)
    assert lab.rulings("b")[3:] == [("false-alarm", "Second")] * 3
    assert save(first) == 409


def test_another_site_may_link_to_the_dashboard_but_not_post(phone, lab, on_loopback):
    url, tab = lab.page_of("c"), phone()
    fields = {"csrf_token": "guess", "state": "open", "note": "From elsewhere"}
    inputs = "".join(f'<input name="{name}" value="{text}">' for name, text in fields.items())
    markup = f'<a href="{url}">Look</a><form method="post" action="{url}">{inputs}<button>Go'
    port_apart = on_loopback(Response(markup, mimetype="text/html"))
    tab.goto(url)
    save(tab, "acknowledged", None, TOKEN)
    fill(tab, "expected", NOTE)

    other = tab.context.new_page()
    for site in (port_apart, port_apart.replace("127.0.0.1", "localhost")):
        other.goto(site)
        press(other, "Look", "link")
        expect(other.get_by_label("Token")).to_have_count(0)
        other.goto(site)
        assert press(other, "Go") == 400
        expect(other.locator("main")).to_contain_text("did not come from a form of this dashboard")
        expect(other.locator("main")).to_contain_text("From elsewhere")
        expect(other.locator("form")).to_have_count(0)

    assert save(tab) == 200
    assert lab.rulings("c")[3:] == [("expected", NOTE)] * 3


def test_a_lost_cookie_or_a_wrong_token_loses_no_note(phone, lab):
    tab = phone()
    tab.goto(lab.page_of("d"))
    save(tab, "acknowledged", None, TOKEN)
    tab.get_by_role("checkbox").first.check()
    tab.context.clear_cookies()

    assert save(tab, "expected", NOTE) == 401
    assert save(tab, None, None, "wrong") == 401
    expect(tab.locator("main")).to_contain_text("We keep it")
    assert save(tab, None, None, TOKEN) == 200
    assert lab.rulings("d")[3:] == [("expected", NOTE)]


def test_two_dashboards_on_one_host_both_remember_a_browser(phone, lab, dashboard):
    tab, other = phone(), dashboard(lab.db, "another") + lab.paths["e"]
    for url, token in ((lab.page_of("e"), TOKEN), (other, "another")):
        tab.goto(url)
        save(tab, "expected", token, token)
    for url in (lab.page_of("e"), other):
        tab.goto(url)
        assert save(tab, "acknowledged", url) == 200
        assert lab.rulings("e")[-1] == ("acknowledged", url)


NGINX = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t;
  scgi_temp_path t;
  server {{
    listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
    location / {{ proxy_pass {url}; }}
  }}
}}"""


@pytest.fixture
def started():
    """Starts a process that ends with the test."""
    processes = []

    def start(*command, **options):
        processes.append(subprocess.Popen(list(map(str, command)), text=True, **options))
        return processes[-1]

    yield start
    for each in processes:
        each.terminate()
        each.communicate(timeout=20)


@pytest.fixture
def behind_tls(tmp_path, started, until):
    """Puts nginx in front of a URL, with no header set, and gives the proxy's."""
    nginx, _ = need("nginx", "openssl")

    def start(url):
        key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem"
        command = f"openssl req -x509 {key} -subj /CN=localhost -out cert.pem"
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, url=url))
        started(nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr")
        until((tmp_path / "nginx.pid").exists)
        return f"https://localhost:{port}/"

    return start


def test_an_open_form_outlives_a_restart_behind_a_tls_proxy(phone, lab, started, behind_tls):
    def serve(port):
        command = sys.executable, "-m", "sgxbench", "serve", "--db", lab.db, "--port", port
        env = os.environ | {"SGXBENCH_TOKEN": TOKEN}
        server = started(*command, env=env, stdout=subprocess.PIPE)
        return server, server.stdout.readline().strip()

    (server, inner), tab = serve(0), phone()
    url = behind_tls(inner) + lab.paths["f"]
    tab.goto(url)
    never_signed_in = phone()
    never_signed_in.goto(url)
    save(tab, "acknowledged", None, TOKEN)
    assert tab.url.startswith(url)
    assert [(each["secure"], each["httpOnly"]) for each in tab.context.cookies()] == [(True, True)]
    fill(tab, "expected", NOTE)
    waiting = tab.context.new_page()
    waiting.goto(url)

    server.terminate()
    server.wait()
    assert save(waiting, "false-alarm", "Typed while it was down") == 502
    serve(inner.rstrip("/").rpartition(":")[2])

    assert save(tab) == 200
    assert lab.rulings("f")[3:] == [("expected", NOTE)] * 3
    assert save(never_signed_in, "expected", NOTE, TOKEN) == 200
    waiting.goto(url)
    expect(waiting.get_by_label("Note")).to_have_value("Typed while it was down")
    assert save(waiting) == 409


def test_an_operator_excludes_notes_renames_retires_and_undoes(phone, lab):
    tab = phone()
    tab.goto(lab.page_of("g"))
    press(tab, "g", "link")
    old_url = tab.url
    press(tab, "last run", "link")
    tab.get_by_text("Exclude this run").click()
    tab.get_by_label("Why").fill("A backup ran")
    fill(tab, token=TOKEN)
    press(tab, "Exclude")
    expect(tab.locator("#exclusion")).to_contain_text("A backup ran")

    press(tab, "The host's records", "link")
    tab.get_by_label("Date or time").fill("soon")
    tab.get_by_label("What happened").fill("New <fan>")
    assert press(tab, "Add the note") == 400
    expect(tab.get_by_role("alert")).to_contain_text("'soon'")
    tab.get_by_label("Date or time").fill("2025-01-03")
    press(tab, "Add the note")
    tab.get_by_label("New name").fill("rack 7")
    press(tab, "Rename")
    press(tab, "Retire")
    said = ["Retire rack 7", "Rename g to rack 7", "New <fan>", "A backup ran"]
    expect(tab.locator("#records li")).to_contain_text(said)

    other = tab.context.new_page()
    other.goto(old_url)
    expect(other.locator("h1")).to_contain_text("rack 7")
    expect(other.locator(".listing tr", has_text="2025-01-08")).to_contain_text("excluded")

    for _ in said:
        press(tab, "Undo")
    expect(tab.locator("#records s")).to_have_count(4)
    expect(tab.locator(".lead")).to_contain_text("0 excluded runs and 0 notes")
    other.reload()
    assert other.url == old_url
