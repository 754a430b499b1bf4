"""Every later version must open these stores whole. Never edit or remake them: add another."""

import json
import shutil
from pathlib import Path

import pytest

from sgxbench.store import Store, schema

FOLDER = Path(__file__).with_name("stores")


def within(old, new):
    """A later export may have more keys, but must keep each old value."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


def documents(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.sqlite")), ids=lambda path: path.stem)
def test_an_old_store_and_its_export_open_whole(sgxbench, tmp_path, path):
    export = path.with_suffix(".jsonl")
    shutil.copy(path, tmp_path / "old.db")
    sgxbench("import", export, "--db", "new.db")
    for db in ("old.db", "new.db"):
        assert within(
            documents(export.read_text()), documents(sgxbench("export", "--db", db).stdout)
        )
    [change] = json.loads(sgxbench("regressions", "--json", "--fail", "--db", "old.db").stdout)
    assert (change["cause"], round(change["change"], 1)) == ("microcode", -0.2)
    with Store.open(tmp_path / "old.db", create=True) as store:
        assert store.add(store.results(store.runs()[0].uuid)) == 0


def test_the_current_format_has_such_a_store():
    assert (FOLDER / f"version-{len(schema.MIGRATIONS)}.sqlite").exists()
