"""All that a release offered is still there, and no Python becomes public by accident."""

import csv
import io
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from sgxbench._forwarding import MOVED

from . import answers, names, snapshot

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
RELEASED = snapshot.released_lines()
# Each is a change that the interface asks for, with its reason.
CHANGED_ON_PURPOSE = {
    "default sgxbench sweep --rounds": "without it, a sweep goes on until it can rule",
}


def test_all_that_was_released_is_still_offered():
    done = subprocess.run(
        [sys.executable, "-m", "tests.released.snapshot"],
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    # Only a real quote verifies, and the repository holds none.
    untried = () if answers.DCAP.is_dir() else ("json verify --quote $",)
    binding = [line for line in RELEASED if line[0] not in {*CHANGED_ON_PURPOSE, *untried}]
    assert len(binding) > 1000
    broken = snapshot.breaks(binding, snapshot.parse(done.stdout))
    assert not broken, "\n".join(["restore these, or add them to _moved.txt:", *broken])


def test_new_python_is_private_or_in_the_manual():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    manual = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    new = snapshot.undocumented(RELEASED, names.offered(RELEASED), manual)
    assert not new, "\n".join(["give these a leading underscore, or document them:", *new])


def test_each_moved_name_leads_somewhere():
    lost = []
    for old, new in MOVED.items():
        home, _, renamed = new.partition(":")
        module = import_module(home)
        wanted = (renamed or old.partition(":")[2]).split()
        lost += [f"{home}:{name}" for name in wanted if not hasattr(module, name)]
    assert not lost


@pytest.mark.parametrize("path", sorted(HERE.glob("*.csv")), ids=lambda path: path.stem)
def test_a_released_csv_table_opens_whole(sgxbench, path):
    """`tests/durability` holds the store that it was exported from, and its JSON Lines."""
    old = list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8"))))
    sgxbench("import", path, "--db", "new.db")
    new = csv.DictReader(
        io.StringIO(sgxbench("export", "--format", "csv", "--db", "new.db").stdout)
    )
    assert [{column: row[column] for column in old[0]} for row in new] == old
