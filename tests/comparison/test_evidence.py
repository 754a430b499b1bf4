"""`safe` never rests on evidence that was dropped, pooled or rounded away."""

import json
from datetime import date, timedelta

import numpy as np
import pytest
from click.testing import CliRunner

from sgxbench.cli.main import main


@pytest.fixture
def compared(tmp_path):
    def command(*arguments):
        done = CliRunner().invoke(main, [*arguments, "--db", str(tmp_path / "s.db")])
        assert done.exit_code == 0, (done.output, done.exception)
        return done.stdout

    def compare(a, b, *options, unit="s", noise=0.003, kernels=None, plain=None):
        rng, lines = np.random.default_rng(1), []
        for night, level in enumerate(a + b):
            run = f"h,{date(2025, 1, 1) + timedelta(night)},0x{1 + (night >= len(a))}"
            run += f",{kernels[night] if kernels else ''},b,{unit}"
            lines.append(f"{run},sgx,{level * rng.normal(1, noise)}")
            lines += [f"{run},plain,{plain}"] if plain else []
        header = "host,time,microcode,kernel,benchmark,unit,setting,value\n"
        (tmp_path / "in.csv").write_text(header + "\n".join(lines))
        command("import", str(tmp_path / "in.csv"))
        return json.loads(command("compare", "0x1", "0x2", "--json", "--tolerance=2", *options))[0]

    return compare


@pytest.mark.parametrize("unit", ["s", "rows/s"])
@pytest.mark.parametrize(
    ("a", "b", "verdict"),
    [
        ([100] * 10, [100, 100, 150], "undecided"),
        ([100] * 10, [100, 150, 100], "undecided"),
        ([100] * 10, [100] * 8 + [150] * 2, "undecided"),
        ([100] * 10, [100] * 9 + [150], "undecided"),
        ([100] * 10, [100, 150] * 2 + [100] * 6, "undecided"),
        ([200] * 13 + [100], [120] * 14, "undecided"),
        ([100] * 10, [100] * 5 + [150] + [100] * 4, "safe"),
        ([100] * 10, [100, 100, 50], "safe"),
        ([100] * 10, [120] * 3 + [50] * 11, "unsafe"),
    ],
)
def test_left_out_harm_bars_safe(compared, a, b, verdict, unit):
    if unit != "s":
        a, b = ([1e4 / time for time in side] for side in (a, b))
    found = compared(a, b, unit=unit)
    assert found["verdict"] == verdict
    assert ("points to more harm" in found["reason"]) == (verdict == "undecided")


@pytest.mark.parametrize("early", [[200] * 11, [300] * 5 + [200] * 6])
def test_a_side_ends_at_a_step(compared, early):
    found = compared(early + [100] * 3, [120] * 14)
    assert (found["verdict"], found["series"][0]["runs"]) == ("unsafe", [3, 14])
    assert found["series"][0]["ratio"] == pytest.approx(1.2, abs=0.01)


@pytest.mark.parametrize(("runs", "unit"), [((2, 1), "ms"), ((14, 14), "ms"), ((2, 1), "exits")])
def test_equal_whole_numbers_are_no_proof(compared, runs, unit):
    found = compared([10] * runs[0], [10] * runs[1], unit=unit, noise=0)
    interval = found["series"][0]["interval"]
    assert found["verdict"] == "undecided"
    assert interval is None or interval[1] > 1.05


def test_a_fact_that_the_boundary_run_lacks_still_differs(compared):
    found = compared([100] * 10, [130] * 10, kernels=["6.1"] * 10 + [""] + ["6.8"] * 9)
    assert (found["cause"], found["changed"]["kernel"]) == ("confounded", ["6.1", "6.8"])


def test_the_advice_names_the_runs_that_the_store_has(compared):
    assert "--runs 60`" in compared([100] * 60, [100] * 60, noise=0.04)["reason"]
    assert compared([100] * 60, [100] * 60, "--runs=60", noise=0.04)["verdict"] == "safe"


@pytest.mark.parametrize(("unit", "a", "b"), [("rows/s", 80, 60), ("s", 125, 500 / 3)])
def test_overhead_reads_the_same_in_any_unit(compared, unit, a, b):
    overhead = compared([a] * 6, [b] * 6, unit=unit, plain=100)["series"][0]["overhead"]
    assert (overhead["a"], overhead["ratio"]) == pytest.approx((1.25, 4 / 3), abs=0.01)
