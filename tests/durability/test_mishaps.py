"""Two writers, a full disk, and a clock that steps back."""

import resource
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from pathlib import Path

from sgxbench.records import RunResults
from sgxbench.store import Store

OLD_STORE = Path(__file__).with_name("stores") / "version-2.sqlite"
SMOKE = ("run", "--profile", "smoke", "--experiment", "gather", "--db", "a.db")
TOMORROW = datetime.now(timezone.utc) + timedelta(days=1)


def table(path, host, series=300):
    rows = (f"{host},2025-01-01T00:00:00Z,b{each},plain,s,{each + 1}\n" for each in range(series))
    path.write_text("host,time,benchmark,setting,unit,value\n" + "".join(rows))
    return path


def samples(db):
    with Store.open(db) as store:
        return {run.host: len(store.results(run.uuid).samples) for run in store.runs()}


def test_writers_that_race_to_make_a_store_all_succeed(sgxbench, tmp_path):
    files = [table(tmp_path / f"{host}.csv", host) for host in "aabc"]
    with ThreadPoolExecutor(len(files)) as pool:
        list(pool.map(lambda path: sgxbench("import", path, "--db", "a.db"), files))
    assert samples(tmp_path / "a.db") == {"a": 300, "b": 300, "c": 300}


def test_an_import_onto_a_full_disk_adds_nothing_and_can_be_repeated(sgxbench, tmp_path):
    sgxbench("import", table(tmp_path / "a.csv", "a"), "--db", "a.db")
    large = ("import", table(tmp_path / "b.csv", "b", 5000), "--db", "a.db")
    full = (resource.RLIMIT_FSIZE, (300_000, 300_000))
    done = sgxbench(*large, status=1, preexec_fn=lambda: resource.setrlimit(*full))
    assert "disk is full" in done.stderr
    assert samples(tmp_path / "a.db") == {"a": 300}
    sgxbench(*large)
    assert samples(tmp_path / "a.db") == {"a": 300, "b": 5000}


def test_a_run_after_the_clock_stepped_back_is_kept_with_a_warning(sgxbench, tmp_path):
    assert "the clock is behind" not in sgxbench(*SMOKE).stderr
    with Store.open(tmp_path / "a.db") as store:
        store.add(RunResults(replace(store.runs()[0], uuid="ahead", time=TOMORROW), ()))
    assert "the clock is behind" in sgxbench(*SMOKE).stderr
    with Store.open(tmp_path / "a.db") as store:
        _, second, ahead = store.runs()
    assert (second.status, ahead.uuid) == ("complete", "ahead")
    assert any("the clock is behind" in warning for warning in second.warnings)


def test_a_ruling_after_the_clock_stepped_back_still_holds(sgxbench, tmp_path):
    with Store.open(Path(shutil.copy(OLD_STORE, tmp_path / "a.db"))) as store:
        store.add_triage([replace(store.triage()[0], time=TOMORROW)])
        assert store.ruling_time([]) < TOMORROW
    name = sgxbench("regressions", "--fail", "--db", "a.db").stdout.split()[0]
    sgxbench("triage", name, "--as", "open", "--db", "a.db")
    sgxbench("regressions", "--fail", "--db", "a.db", status=1)
