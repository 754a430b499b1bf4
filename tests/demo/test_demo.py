"""The demo tells its story, says that it is made up, and leaves real results alone."""

import json
import os
import shutil
import subprocess
import sys
from datetime import datetime, timedelta, timezone
from itertools import islice

import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.demo import _story
from sgxbench.demo._lab import DemoLab
from sgxbench.demo.filling import fill
from sgxbench.errors import WorkError
from sgxbench.formats.releases import load_releases
from sgxbench.records import Run, RunResults
from sgxbench.store import Store

pytestmark = pytest.mark.xdist_group("demo")
NOW = datetime(2026, 3, 1, 12, tzinfo=timezone.utc)


def command(folder, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "sgxbench", *arguments],
        cwd=folder,
        env=os.environ | {"SGXBENCH_DB": "mine.db"},
        capture_output=True,
        text=True,
        check=True,
    ).stdout


class ShortLab(DemoLab):
    def runs(self):
        return islice(super().runs(), 2)

    def triage(self):
        return iter(())


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return folder, command(folder, "demo")


@pytest.fixture(scope="module")
def runs(demo):
    with Store.open(demo[0] / "demo.db") as store:
        return store.runs()


def test_it_writes_only_its_own_store_and_says_that_all_is_made_up(demo, runs):
    folder, output = demo
    assert {path.name.split("-")[0] for path in folder.iterdir()} == {"demo.db"}
    assert "says nothing about Intel's real microcode releases" in output
    assert {(r.source, r.host[:5], r.warnings) for r in runs} == {
        ("synthetic", "demo-", (_story.DISCLAIMER,))
    }
    assert timedelta(0) <= datetime.now(timezone.utc) - runs[-1].time < timedelta(hours=25)


def test_regressions_finds_the_story_with_its_causes_and_scopes(demo, runs):
    changes = json.loads(command(demo[0], "regressions", "--json", "--db", "demo.db"))
    found = {}
    # Noise may raise a small false alarm. Every planted effect is 5% or more.
    changes = [each for each in changes if abs(each["change"] or 1) > 0.03]
    assert {(c["kind"], c["benchmark"]) for c in changes if c["kind"] != "step"} == {
        ("drift", "scan/range"),
        ("failing", "join/mway"),
    }
    assert {c["benchmark"] for c in changes if c["ended"]} == {"numa/scan"}
    for c in changes:
        night = _story.LAST - (runs[-1].time - datetime.fromisoformat(c["time"])).days
        release = c["release"] and c["release"]["name"]
        found.setdefault((c["host"], night), set()).add(
            (c["direction"], c["cause"], c["scope"], release, c["triage"])
        )
    blamed = {("regression", "microcode", "enclave-only", "20240813", None)}
    assert found == {
        ("demo-icelake-1", 70): blamed,
        ("demo-icelake-2", 84): blamed,
        ("demo-icelake-1", 92): {("regression", "unexplained", "all-settings", None, None)},
        ("demo-icelake-1", 100): {("regression", "unexplained", "unknown", None, None)},
        ("demo-sapphire", 0): {("regression", "unexplained", "all-settings", None, None)},
        ("demo-icelake-1", 103): {("improvement", "unexplained", "all-settings", None, None)},
        ("demo-icelake-2", 55): {("improvement", "environment", "all-settings", None, None)},
        ("demo-sapphire", 40): {
            ("regression", "confounded", "all-settings", "20240514", "acknowledged"),
            # A heap that grows has no twin in plain.
            ("regression", "confounded", "unknown", "20240514", "acknowledged"),
        },
        ("demo-sapphire", 95): {("regression", "microcode", "enclave-only", None, None)},
    }


def test_revisions_are_real_and_in_order_but_for_the_unknown_one(runs):
    releases, dates = load_releases(), {}
    for run in (each for each in runs if not each.tag):
        facts = run.environment
        if release := releases.of(facts["microcode"], facts["cpu_signature"]):
            dates.setdefault(run.host, []).append(release.date)
        else:
            assert facts["microcode"] == "0x2b000fff"
    assert all(each == sorted(each) for each in dates.values())
    a, b = "0xd0003d1", "0xd0003e7"
    assert [run.environment["microcode"] for run in runs if run.tag == "sweep"] == [a, b, b, a]


def test_every_claim_of_the_main_paper_is_tested_on_the_first_host(demo):
    arguments = ("claims", "--json", "--host", "demo-icelake-1", "--db", "demo.db")
    claims = json.loads(command(demo[0], *arguments))
    assert {claim["source"] for claim in claims} == {"synthetic"}
    tested = [claim["id"] for claim in claims if claim["measured"] is not None]
    assert tested == [name for name, c in load_catalogue().claims.items() if c.paper == "edbt"]


def test_a_rerun_replaces_the_demo_unless_it_is_open(demo, tmp_path):
    path = shutil.copy(demo[0] / "demo.db", tmp_path / "demo.db")
    with Store.open(path) as store:
        store.runs()
        with pytest.raises(WorkError, match="another program"):
            fill(path, ShortLab(load_catalogue(), 2, NOW))
    fill(path, ShortLab(load_catalogue(), 2, NOW))
    with Store.open(path) as store:
        stored = [store.results(run.uuid) for run in store.runs()]
    assert stored == list(ShortLab(load_catalogue(), 2, NOW).runs())


@pytest.mark.parametrize("source", ["measured", "synthetic"])
def test_a_store_with_any_other_run_is_refused(sgxbench, tmp_path, source):
    path = tmp_path / "demo.db"
    with Store.open(path, create=True) as store:
        store.add(RunResults(Run("mine", "demo-icelake-1", NOW, source, {}), ()))
    before = path.read_bytes()
    assert "not the demo's" in sgxbench("demo", status=2).stderr
    assert path.read_bytes() == before


def test_another_kind_of_file_is_refused(sgxbench, tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "not an sgxbench store" in sgxbench("demo", "--db", "notes", status=2).stderr
    assert (tmp_path / "notes").read_text() == "mine"
