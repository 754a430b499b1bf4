import resource
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from sgxbench.store import Store


@pytest.fixture
def store(tmp_path):
    path = tmp_path / "live store" / "results.db"
    with Store.open(path, create=True):
        return path


@pytest.fixture
def back_up(sgxbench, store, tmp_path):
    return lambda keep, **more: sgxbench("backup", tmp_path, "--keep", keep, "--db", store, **more)


def test_backups_are_whole_while_the_store_is_written_and_the_newest_stay(store, tmp_path, back_up):
    stop = threading.Event()

    def write_pairs():
        with closing(sqlite3.connect(store)) as writer:
            while not stop.wait(0.002):
                with writer:
                    writer.execute("INSERT INTO ledger VALUES (1)")
                    writer.execute("INSERT INTO ledger VALUES (-1)")

    # This connection stays open, so its rows are in the log and not yet in the file.
    with closing(sqlite3.connect(store)) as holder:
        holder.executescript("CREATE TABLE ledger (amount); INSERT INTO ledger VALUES (7)")
        thread = threading.Thread(target=write_pairs)
        thread.start()
        try:
            made = [Path(back_up(2).stdout.strip()) for _ in range(3)]
        finally:
            stop.set()
            thread.join()
    assert sorted(set(tmp_path.iterdir()) - {store.parent}) == made[1:]
    for backup in made[1:]:
        assert Store.exists(backup)
        with closing(sqlite3.connect(backup)) as copy:
            assert copy.execute("SELECT sum(amount) FROM ledger").fetchone() == (7,)


@pytest.mark.parametrize(
    ("damage", "status"),
    [
        (Path.unlink, 2),
        (lambda path: path.write_bytes(b""), 2),
        (lambda path: path.write_bytes(path.read_bytes()[:-4096] + b"\xff" * 4096), 1),
    ],
    ids=["missing", "emptied", "overwritten"],
)
def test_a_bad_store_costs_no_backup(store, tmp_path, back_up, damage, status):
    good = Path(back_up(1).stdout.strip())
    damage(store)
    back_up(1, status=status)
    assert set(tmp_path.iterdir()) == {store.parent, good}


def test_a_full_disk_costs_no_backup(store, tmp_path, back_up):
    good = Path(back_up(1).stdout.strip())
    full = (resource.RLIMIT_FSIZE, (40_000, 40_000))
    done = back_up(1, status=1, preexec_fn=lambda: resource.setrlimit(*full))
    assert "earlier backups are kept" in done.stderr
    assert set(tmp_path.iterdir()) == {store.parent, good}


def test_no_file_is_overwritten(sgxbench, store, tmp_path):
    assert sgxbench("backup", "copy.db", "--db", store).stdout == "copy.db\n"
    before = store.read_bytes()
    assert "exists" in sgxbench("backup", store, "--db", "copy.db", status=2).stderr
    assert store.read_bytes() == before


@pytest.mark.parametrize("version", [1, 99])
def test_another_version_is_copied_as_it_is(sgxbench, store, tmp_path, version):
    with closing(sqlite3.connect(store)) as connection:
        connection.execute(f"PRAGMA user_version = {version}")
    sgxbench("backup", "copy.db", "--db", store)
    for path in (store, tmp_path / "copy.db"):
        with closing(sqlite3.connect(path)) as connection:
            assert connection.execute("PRAGMA user_version").fetchone() == (version,)


@pytest.mark.parametrize("name", ["absent/", "results.db-journal"])
def test_a_name_that_would_mislead_is_refused(sgxbench, store, name):
    assert repr(name) in sgxbench("backup", name, "--db", store, status=2).stderr
