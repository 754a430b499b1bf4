"""The histories of tests/cases, from their import to what `regressions` says."""

import json
from pathlib import Path

import pytest

CASES = Path(__file__).parents[1] / "cases"
RIGHT = {
    "rollback-stays-slow": [("step", "01-13", -0.2, "microcode", None, True)],
    "rollback-half-recovers": [
        ("step", "01-13", -0.3, "microcode", None, True),
        ("step", "01-23", 0.214, "microcode", None, False),
    ],
    "series-stops": [("failing", "01-20", None, "unexplained", None, True)],
    "sweep-abba": [],
    "drift-no-step": [("drift", "01-01", 0.27, "unexplained", None, True)],
    "drift-and-step": [
        ("drift", "01-01", 0.27, "unexplained", None, True),
        ("step", "02-10", 0.1, "microcode", None, True),
    ],
    "steady-drift": [("drift", "01-01", 1.2, "unexplained", None, True)],
    "mended": [
        ("step", "01-16", -0.15, "unexplained", "01-26", False),
        ("step", "01-26", 0.176, "unexplained", None, False),
    ],
    "lucky-baseline": [],
    "crosses-zero": [("step", "01-16", None, "microcode", None, False)],
}


@pytest.fixture
def regressions(sgxbench, db):
    def run(case, *options, status=0):
        sgxbench("import", str(CASES / f"{case}.csv"), "--db", str(db))
        return sgxbench("regressions", "--db", str(db), *options, status=status).stdout

    return run


@pytest.mark.parametrize("case", sorted(path.stem for path in CASES.glob("*.csv")))
def test_each_history_is_right(regressions, case):
    status = int(any(alert for *_, alert in RIGHT[case]))
    listed = json.loads(regressions(case, "--json", "--fail", status=status))
    assert [
        (
            each["kind"],
            each["time"][5:10],
            pytest.approx(each["change"], abs=0.01),
            each["cause"],
            each["ended"] and each["ended"][5:10],
            each["alert"],
        )
        for each in reversed(listed)
    ] == RIGHT[case]


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("crosses-zero", ["+20 dB"]),
        ("steady-drift", ["1 series got steadily worse", "Drifted until 2025-03-21", "1 open"]),
        ("mended", ["  ended  ", "Ended 2025-01-26", "0 open"]),
        ("series-stops", ["1 series stopped", "own/scan"]),
    ],
)
def test_the_text(regressions, case, words):
    text = regressions(case)
    assert [each for each in words if each not in text] == []
