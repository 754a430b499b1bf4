"""`sgxbench compare`, on real stores."""

import json
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from click.testing import CliRunner

from sgxbench.cli.main import main
from sgxbench.records import Case, Params, Run, RunResults, Samples, Series
from sgxbench.store import Store

OLD, NEW = "0xd0003b9", "0xd0003d1"


class Lab:
    def __init__(self, path):
        self.path, self.night, self.rng = path, 0, np.random.default_rng(5)

    def add(self, count, microcode, host="ice", tag=None, kernel="6.1", luck=0.0, **levels):
        with Store.open(self.path, create=True) as store:
            for _ in range(count):
                self.night += 1
                time = datetime(2025, 1, 1, tzinfo=timezone.utc) + timedelta(days=self.night)
                facts = {"microcode": microcode, "kernel": kernel}
                run = Run(f"{self.night:04}abcd", host, time, "synthetic", facts, tag=tag)
                shared, samples = self.rng.normal(1, luck), []
                for setting, level in ({"plain": 100, "sgx": 80} | levels).items():
                    case = Case("joins", "join/rho", Params(), setting)
                    series = Series(host, "synthetic", case, "throughput", "rows/s", "higher")
                    values = level * shared * self.rng.normal(1, 0.003, 5)
                    samples.append(Samples(series, dict(enumerate(values.tolist()))))
                store.add(RunResults(run, tuple(samples)))
        return self

    def text(self, *arguments, status=0):
        done = CliRunner().invoke(main, ["compare", *arguments, "--db", str(self.path)])
        assert done.exit_code == status, (done.output, done.exception)
        return done.stderr if status == 2 else done.stdout

    def one(self, *arguments, status=0):
        (comparison,) = json.loads(self.text(*arguments, "--json", status=status))
        return comparison


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path / "results.db")


def test_every_spelling_gives_the_same_comparison(lab):
    expected = lab.add(4, OLD).add(4, "D0003D1", sgx=72).one(OLD, NEW)
    assert expected["series"][0]["ratio"] == pytest.approx(0.9, abs=0.005)
    assert (expected["cause"], expected["verdict"]) == ("microcode", None)
    for name in ("218104785", "rev:0d0003d1h", "20240312", "2024-03-12", "release:2024/03/12"):
        assert lab.one("20231114", name) == expected


def test_overhead_cancels_the_luck_of_the_night(lab):
    rows = lab.add(6, OLD, luck=0.05).add(6, NEW, luck=0.05, sgx=78.4).one(OLD, NEW)["series"]
    (row,) = (row for row in rows if row["overhead"])
    assert row["overhead"]["interval"] == pytest.approx([1.02, 1.02], abs=0.006)
    assert row["interval"][1] - row["interval"][0] > 0.05


@pytest.mark.parametrize(
    ("change", "verdict", "fail", "strict"),
    [({}, "safe", 0, 0), ({"sgx": 70}, "unsafe", 1, 1), ({"sgx": 78.4}, "undecided", 0, 1)],
)
def test_the_verdict_sets_the_status(lab, change, verdict, fail, strict):
    lab.add(4, OLD).add(4, NEW, **change)
    assert lab.one(OLD, NEW, "--tolerance", "2%", "--fail", status=fail)["verdict"] == verdict
    assert f"{verdict} at" in lab.text(OLD, NEW, "--tolerance=2", "--require-safe", status=strict)


def test_one_run_against_one_is_safe_only_with_history(lab):
    alone = lab.add(2, OLD).one("previous", "latest", "--tolerance", "5")
    assert (alone["verdict"], alone["series"][0]["basis"]) == ("undecided", "repetitions")
    assert "repetitions alone" in " ".join(alone["notes"])
    backed = lab.add(6, OLD).one("0001", "0002", "--tolerance", "5")
    assert (backed["verdict"], backed["series"][0]["basis"]) == ("safe", "history")


def test_runs_beside_the_boundary_in_an_equal_environment_stand_for_a_revision(lab):
    lab.add(5, OLD, kernel="5.15", sgx=50).add(3, OLD).add(3, NEW).add(5, NEW, kernel="7", sgx=50)
    found = lab.one(OLD, NEW, "--tolerance", "2")
    assert found["a"]["runs"] == ["0006abcd", "0007abcd", "0008abcd"]
    assert (found["b"]["available"], found["cause"], found["verdict"]) == (8, "microcode", "safe")


def test_a_confounded_comparison_says_so(lab):
    for night in range(6):
        lab.add(1, OLD if night < 3 else NEW, kernel=f"6.{night}")
    text = lab.text(OLD, NEW, "--tolerance", "2")
    assert "but confounded" in text
    assert "Varies within A: kernel 6.0, 6.1, 6.2" in text


def test_trials_stay_out_and_a_sweep_stands_alone(lab):
    lab.add(2, OLD).add(1, NEW, tag="trial").add(1, NEW, tag="sweep")
    for revision in (OLD, NEW, NEW, OLD):
        lab.add(1, revision, tag="sweep")
    assert "0003abcd" not in lab.one(OLD, NEW)["b"]["runs"]
    assert lab.one(OLD, "0003")["b"]["runs"] == ["0003abcd"]
    sweep = lab.one(OLD, NEW, "--tag", "sweep", "--since", "2025-01-06")
    assert sweep["a"]["runs"] + sweep["b"]["runs"] == [f"000{n}abcd" for n in (5, 8, 6, 7)]


def test_hosts_are_never_pooled_but_can_be_compared(lab):
    lab.add(3, OLD).add(3, NEW).add(3, OLD, "lake").add(3, NEW, "lake", sgx=40)
    both = json.loads(lab.text(OLD, NEW, "--json", "--tolerance", "2"))
    assert [(c["b"]["host"], c["verdict"]) for c in both] == [("ice", "safe"), ("lake", "unsafe")]
    hosts = lab.one("host:ice", "host:lake")
    assert hosts["changed"] == {"host": ["ice", "lake"]}
    assert hosts["series"][0]["ratio"] == pytest.approx(0.5, abs=0.005)


def test_sim_and_silenced_series_never_count(lab, tmp_path):
    config = tmp_path / "sgxbench.toml"
    config.write_text(
        '[[alerts.rule]]\nalert = true\n[[alerts.rule]]\nsetting = "sgx"\nalert = false'
    )
    lab.add(3, OLD, sim=90).add(3, NEW, sim=9, sgx=8)
    assert lab.one(OLD, NEW, "--tolerance", "2", "--config", str(config))["verdict"] == "safe"


def test_a_series_that_b_lost_bars_safe(lab):
    found = lab.add(3, OLD, gramine=60).add(3, NEW).one(OLD, NEW, "--tolerance", "2")
    assert (found["verdict"], found["only_a"][0]["setting"]) == ("undecided", "gramine")


def test_markdown_keeps_names_as_text(lab):
    host = "<b>|*x*\n# y"
    text = lab.add(2, OLD, host).add(2, NEW, host).text(OLD, NEW, "--markdown")
    assert r"\<b\>\|\*x\* \# y (synthetic)" in text.splitlines()[0]


def test_bad_names_are_explained(lab):
    lab.add(2, OLD).add(1, "0x1").add(1, NEW, "lake")
    for arguments, message in [
        (("0001", OLD), "'run:0001' or 'rev:0001'"),
        (("run:000", OLD), "begins 4 runs"),
        (("0xbad", OLD), "0xd0003b9 (release 20231114)"),
        ((OLD, "20231114"), "the same runs"),
        ((OLD, NEW), "no host ran both"),
        (("host:ise", OLD), "did you mean 'ice'"),
        ((OLD, NEW, "--tolerance", "nan"), "'nan'"),
        ((OLD, NEW, "--since", "03/04/2025"), "'03/04/2025'"),
    ]:
        assert message in lab.text(*arguments, status=2)
