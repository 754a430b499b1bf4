"""Times `sgxbench regressions` on a large store."""

from __future__ import annotations

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from detection_model import Scenario, numbered_series

from sgxbench.records import RunResults, Samples
from sgxbench.store import Store

_YEAR = Scenario("A year", 0.03, 30, series=3000, nights=365)
_MOST_SECONDS = 60
# A child's peak memory starts at its parent's, so a small process starts the command.
_WITH_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"""


def time_regressions(rng: np.random.Generator) -> bool:
    """Prints the figures, and says whether the target was met."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "year.db"
        _fill(path, rng)
        command = [sys.executable, "-m", "sgxbench", "regressions", "--json", "--db", str(path)]
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-c", _WITH_PEAK, *command],
            cwd=folder,
            capture_output=True,
            text=True,
            check=True,
        )
        seconds = time.perf_counter() - start
    changes = json.loads(done.stdout)
    blamed = {each["params"]["number"] for each in changes if each["cause"] == "microcode"}
    found = sum(number < _YEAR.stepping for number in blamed)
    met = seconds < _MOST_SECONDS and found >= 0.95 * _YEAR.stepping
    print(
        f"{_YEAR.series} series of {_YEAR.nights} nights: {seconds:.1f} s, "
        f"{int(done.stderr.split()[-1]) / 1024:.0f} MiB at the peak; {found} of {_YEAR.stepping} "
        f"steps, and {len(changes) - found} other reports: {'met' if met else 'MISSED'}"
    )
    return met


def _fill(path: Path, rng: np.random.Generator) -> None:
    samples = _YEAR.samples(rng)
    series = [numbered_series(number) for number in range(_YEAR.series)]

    def results(night: int) -> RunResults:
        rows = zip(series, samples[:, night].tolist(), strict=True)
        return RunResults(
            _YEAR.run(night), tuple(Samples(own, dict(enumerate(values))) for own, values in rows)
        )

    with Store.open(path, create=True) as store:
        store.add_all(map(results, range(_YEAR.nights)))
