"""What the nightly job leaves behind, and shows."""

from pathlib import Path

import pytest

from sgxbench.cli.job_summary import _warning
from sgxbench.definitions import load_catalogue
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app

from ..collector.conftest import StandIn


@pytest.fixture(autouse=True)
def drivers(tmp_path, monkeypatch):
    stand_in = StandIn(tmp_path / "drivers")
    monkeypatch.setenv("SGXBENCH_DRIVERS", str(stand_in.folder))
    return stand_in


def test_an_open_finding_is_a_warning_on_github_until_it_is_ruled_on(lab, monkeypatch):
    lab.nights("a,b:1%", range(10), source="imported")
    lab.nights("a,b:1%", range(10, 14), sgx=0.8, source="imported")
    lab.turn_to(14)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    assert "::warning" not in lab.nightly("a,b:1%")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    (warning,) = (line for line in lab.nightly("a,b:1%").splitlines() if line.startswith("::"))
    title, text = warning.removeprefix("::warning title=").split("::")
    assert title == "a%2Cb%3A1%25 (imported)%3A 1 series got worse"
    assert "%25 (95%25 interval" in text
    assert "%0ACause: nothing recorded changed%0A" in text
    lab("triage", text.split("Finding ")[1][:8], "--as=acknowledged")
    assert "::warning" not in lab.nightly("a,b:1%")


def test_a_warning_is_one_line():
    assert _warning("a\r\n", ["%0A\n::error::"]) == "::warning title=a%0D%0A::%250A%0A::error::"


def test_each_way_to_fail_is_told_with_its_cause(lab, webhook, drivers, monkeypatch):
    def told(day, *options, **how):
        lab.turn_to(day)
        lab.nightly("a", *options, **how)
        lab("notify")
        return "\n".join(f"{each['title']}\n{each['message']}" for each in webhook.take())

    assert told(0) == ""
    assert "Cause: unknown profile 'smok'" in told(1, "--profile=smok", status=2)
    drivers.script(faults={"mutex/queue": "skipped"})
    assert "with 0 series measured\nCause: nothing was measured" in told(2, status=1)
    drivers.script(faults={"queue=mutex": "failed"})
    assert "failed in 2 cases\nCause: mutex/queue" in told(3, status=1)
    again = told(4, status=1)
    assert ("4 series began to fail" in again, "night failed" in again) == (True, False)
    drivers.script(faults={"mutex/queue": "failed"})
    assert "as scripted" in told(5, status=1)
    drivers.script()
    monkeypatch.setattr("sgxbench.services._nightly.read_environment", lambda: {"sgx": "yes"})
    assert "no enclave was measured" in told(6, declared={"sgx": "yes"}, status=1)


def test_a_cancelled_night_is_pushed_at_once(lab, webhook, on_loopback, monkeypatch):
    def cancelled(*_):
        raise KeyboardInterrupt

    with Store.open(central := Path("central.db").absolute(), create=True):
        url = on_loopback(create_app(central, load_catalogue(), token="the-token"))
    monkeypatch.setenv("SGXBENCH_TOKEN", "the-token")
    monkeypatch.setattr("sgxbench.running.measuring._runner._run_batches", cancelled)
    lab.nightly("a", f"--push={url}", status=130)
    lab("notify", "--db=central.db")
    assert "Cause: it was interrupted" in webhook.take()[0]["message"]


def test_a_night_that_measured_nothing_changes_no_result(lab):
    lab.nightly("a")
    asked = [("claims", "--json"), ("export", "--format=csv"), ("regressions", "--json")]
    before = [lab(*words) for words in asked]
    lab.turn_to(1)
    lab.nightly("a", declared={"kernel": "1.0"}, status=3)
    assert [lab(*words) for words in asked] == before
    lab("report", "--out=report")
    (page,) = Path("report/hosts").glob("*/index.html")
    assert "not in its declared state" in page.read_text()
    lab.nightly("new", "--db=new.db", declared={"kernel": "1.0"}, status=3)
    first_page = create_app(Path("new.db").absolute(), load_catalogue()).test_client().get("/").text
    assert ("the host had drifted: kernel" in first_page, "--resume" in first_page) == (True, False)


@pytest.mark.parametrize(
    ("options", "how", "state", "cause"),
    [
        ((), {"declared": {"kernel": "<1.0>"}, "status": 3}, "drifted", "&lt;1.0&gt;"),
        (("--profile=smok",), {"status": 2}, "failed", "unknown profile"),
    ],
)
def test_the_lists_of_hosts_say_why_the_last_night_was_lost(lab, options, how, state, cause):
    lab.nights("a", range(4))
    lab.turn_to(4)
    lab.nightly("a", *options, **how)
    client = create_app(Path("lab.db").absolute(), load_catalogue()).test_client()
    for page in (client.get(url).text for url in ("/", "/fleet/")):
        assert (f"{state}</span>" in page, cause in page, "unfinished" in page) == (1, 1, 0)
    assert f", {state}" in lab("releases")
