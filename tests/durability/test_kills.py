"""A few of the kills of benchmarks/harness/kills.py."""

import subprocess
import sys
from pathlib import Path

import pytest

KILLS = Path(__file__).parents[2] / "benchmarks/harness/kills.py"


@pytest.mark.parametrize("kind", ["run", "import", "push", "server", "migration"])
def test_a_kill_loses_nothing(kind):
    command = [sys.executable, KILLS, "--kills=1", f"--kind={kind}"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.stdout.startswith(f"{kind}: nothing lost"), done.stderr
