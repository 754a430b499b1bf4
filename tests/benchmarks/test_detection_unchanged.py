"""The benchmark that cuts runs of unchanged code into made-up releases."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(("case", "status"), [("lucky-baseline", 0), ("rollback-stays-slow", 1)])
def test_it_fails_only_if_a_release_is_blamed(sgxbench, tmp_path, case, status):
    db = tmp_path / "runs.db"
    sgxbench("import", ROOT / f"tests/cases/{case}.csv", "--db", db)
    command = [
        sys.executable,
        ROOT / "benchmarks/detection/detection_unchanged.py",
        db,
        "--cuttings=2",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    assert f"No release may be blamed: {'MISSED' if status else 'met'}" in done.stdout
