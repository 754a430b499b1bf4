"""A verdict weighs every meeting of two revisions, on planted histories."""

import json
import shlex
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from sgxbench.analysis._history import Chronicle
from sgxbench.analysis.changes.blame import Surroundings
from sgxbench.cli.main import main
from sgxbench.definitions.config import Config
from sgxbench.records import Case, Gap, Params, Run, RunResults, Samples, Series
from sgxbench.services._analysis import _COSTS, _costs, analysis_of
from sgxbench.services._tracking import Tracker
from sgxbench.store import Store

A, B, LATER = "0xd0003b9", "0xd0003d1", "0xd0003f5"
CASES = Path(__file__).parents[1] / "cases"
FAILS = "fails"
KEY, PROGRAM = ("h", "synthetic"), "program.own/join"


class Host:
    """A level of None gives no value."""

    def __init__(self, path, noise=0.005, drift=0.0, seed=1):
        self.path, self.noise, self.drift = path, noise, drift
        self.rng, self.results = np.random.default_rng(seed), []

    def add(self, count, microcode, facts=None, levels=None, **run):
        for _ in range(count):
            night, samples, gaps = len(self.results), [], []
            for name, level in ({"own/join": 100, "own/scan": 100} | (levels or {})).items():
                case = Case("e", name, Params(), "plain")
                if level == FAILS:
                    gaps.append(Gap(case, "failed", "a wrong answer"))
                elif level is not None:
                    series = Series("h", "synthetic", case, "rate", "rows/s", "higher")
                    value = level * np.exp(self.rng.normal(self.drift * night, self.noise))
                    samples.append(Samples(series, {0: float(value)}))
            time = datetime(2025, 1, 1, tzinfo=timezone.utc) + timedelta(days=night)
            environment = {"microcode": microcode, "kernel": "6.1"} | (facts or {})
            own = Run(f"{night:04}abcd", "h", time, "synthetic", environment, **run)
            self.results.append(RunResults(own, tuple(samples), tuple(gaps)))
        return self

    def sweep(self, rounds, of_a=None, of_b=None, **details):
        for revision in [A, B, B, A] * rounds:
            self.add(
                1, revision, None, of_a if revision == A else of_b, tag="sweep", details=details
            )
        return self

    def text(self, *arguments, status=0):
        with Store.open(self.path, create=True) as store:
            store.add_all(self.results)
        done = CliRunner().invoke(main, ["compare", *arguments, "--db", str(self.path)])
        assert done.exit_code == status, (done.output, done.exception)
        return done.stderr if status == 2 else done.stdout

    def compared(self, *options, sides=(A, B), status=0):
        return json.loads(self.text(*sides, "--tolerance=3", "--json", *options, status=status))[0]

    @property
    def chronicle(self):
        return Chronicle([each.run for each in self.results])


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path / "results.db")


def join(level):
    return {"own/join": level}


def ratio(found, benchmark="own/join"):
    return next(row["ratio"] for row in found["series"] if row["benchmark"] == benchmark)


def verdicts(found):
    return [(each["kind"], each["verdict"]) for each in found["meetings"]]


@pytest.mark.parametrize(
    ("name", "verdict", "ratios", "words"),
    [
        ("rollback-stays-slow", "undecided", [0.8, 1], "meetings disagree"),
        ("rollback-half-recovers", "unsafe", [0.7, 0.82], "1 series unsafe"),
        ("series-stops", "undecided", [1], "stopped under B: own/scan"),
        ("sweep-abba", "unsafe", [0.75], "1 series unsafe"),
        ("drift-no-step", "safe", [1], "1 safe"),
        ("drift-and-step", "unsafe", [1.1], "1 series unsafe"),
    ],
)
def test_the_cases(host, name, verdict, ratios, words):
    CliRunner().invoke(main, ["import", str(CASES / f"{name}.csv"), "--db", str(host.path)])
    found = host.compared("--require-safe", status=int(verdict != "safe"))
    assert found["verdict"] == found["headline"]["verdict"] == verdict
    assert [*map(ratio, found["meetings"])] == pytest.approx(ratios, abs=0.01)
    assert words in found["reason"]


def test_a_chronicle_names_each_meeting_by_what_it_is(host):
    host.add(3, A).add(2, B).add(1, B, status="interrupted").add(2, B, {"kernel": "7"})
    host.add(2, A, {"kernel": "7"}).sweep(1).add(2, "0x2b000590", {"kernel": "7", "cpu": "x"})
    host.add(1, A, {"kernel": "7", "cpu": "y"})
    chronicle = host.chronicle
    assert [len(period.nights) for period in chronicle.periods] == [3, 2, 2, 2, 2, 1]
    assert [(m.kind, len(m.old), len(m.new)) for m in chronicle.meetings] == [
        ("rollout", 3, 2),
        ("rollback", 2, 2),
        ("sweep", 2, 2),
        ("rollout", 2, 2),
        ("new-cpu", 2, 1),
    ]


def test_a_new_night_touches_no_meeting_but_the_last(host):
    before = host.add(4, A).add(4, B).add(4, A).add(4, B).chronicle.meetings
    assert host.add(1, B).chronicle.meetings[:-1] == before[:-1]


def test_a_harmless_release_stays_safe_through_a_rollback_and_a_second_rollout(host):
    found = host.add(8, A).add(1, B).add(8, A).add(6, B).compared()
    assert [kind for kind, _ in verdicts(found)] == ["rollout", "rollback", "rollout"]
    assert (found["verdict"], found["series"][0]["runs"]) == ("safe", [16, 7])


def test_harm_at_a_second_rollout_is_not_outvoted(host):
    found = host.add(14, A).add(14, B).add(14, A).add(3, B, None, join(90)).compared()
    assert [verdict for _, verdict in verdicts(found)] == ["safe", "safe", "unsafe"]
    assert (found["verdict"], ratio(found)) == ("undecided", pytest.approx(0.9, abs=0.01))
    assert [each["benchmark"] for each in found["disputed"]] == ["own/join"]


def test_a_sweep_proves_harm_but_does_not_explain_it_away(host, tmp_path):
    found = host.add(8, A).add(8, B).sweep(2, None, join(80)).compared()
    assert (found["verdict"], "disagree" in found["reason"]) == ("unsafe", True)
    other = Host(tmp_path / "other.db").add(8, A).add(8, B, None, join(80)).sweep(2)
    assert other.compared()["verdict"] == "undecided"
    assert other.compared("--tag", "sweep")["verdict"] == "safe"


def test_the_sides_can_be_named_in_either_order(host):
    host.add(8, A).add(8, B, None, join(80)).add(8, A)
    back = host.compared(sides=(B, A))
    assert (host.compared()["verdict"], back["verdict"]) == ("unsafe", "safe")
    assert [*map(ratio, back["meetings"])] == pytest.approx([1.25, 1.25], abs=0.02)


def test_a_sweep_is_weighed_whole_and_a_sequential_one_more_strictly(host, tmp_path):
    assert host.sweep(10).compared()["series"][0]["runs"] == [20, 20]
    assert Host(tmp_path / "fixed.db").sweep(1).compared()["verdict"] == "safe"
    sequential = Host(tmp_path / "sequential.db").sweep(1, sweep="s", sweep_rule="sequential")
    assert sequential.compared()["verdict"] == "undecided"


def test_a_sweep_of_some_series_leaves_the_others_open(host, tmp_path):
    config = tmp_path / "sgxbench.toml"
    config.write_text('[[headline]]\nbenchmark = "own/join"')
    host.add(5, A).sweep(2, {"own/scan": None}, {"own/scan": None})
    found = host.compared("--config", str(config), "--require-safe", status=1)
    assert (found["verdict"], found["headline"]["verdict"]) == ("undecided", "safe")
    assert [each["benchmark"] for each in found["only_a"]] == ["own/scan"]
    assert (
        host.compared("--config", str(config), "--require-safe", "--headline")["verdict"] == "safe"
    )


def test_the_headline_does_not_hide_the_rest_or_a_typing_error(host, tmp_path):
    config = tmp_path / "sgxbench.toml"
    config.write_text('[[headline]]\nbenchmark = "own/scan"')
    found = host.add(6, A).add(6, B, None, join(80)).compared("--config", str(config), "--headline")
    assert (found["verdict"], len(found["series"])) == ("safe", 2)
    assert "Beyond the headline, 1 series unsafe" in found["reason"]
    config.write_text('[[headline]]\nbenchmark = "own/scna"')
    assert "matches nothing" in host.text(A, B, "--config", str(config), "--headline", status=2)


@pytest.mark.parametrize(
    ("stays", "verdict"),
    [
        ([(10, A, 100), (40, B, 100), (4, B, None)], "undecided"),
        ([(10, A, 100), (6, B, 100), (5, B, None), (8, A, 100)], "undecided"),
        ([(10, A, 100), (9, B, 100), (1, B, FAILS)], "undecided"),
        ([(10, A, 100), (3, B, 100), (2, B, FAILS), (5, B, 100)], "undecided"),
        ([(10, A, 100), (5, B, FAILS)], "undecided"),
        ([(10, A, 100), (4, B, 100), (1, B, FAILS), (5, B, 100)], "safe"),
        ([(10, A, 100), (8, B, 100), (1, B, None)], "safe"),
        ([(6, A, 100), (6, A, None), (8, B, None)], "safe"),
        ([(10, A, 100), (8, B, 100), (6, A, 100), (6, A, None)], "safe"),
    ],
)
def test_a_series_that_fails_or_stops_under_b_bars_safe(host, stays, verdict):
    for count, revision, level in stays:
        host.add(count, revision, None, join(level))
    found = host.compared()
    assert found["verdict"] == verdict
    assert ("under B: own/join" in found["reason"]) == (verdict != "safe")


@pytest.mark.parametrize("name", ["other/q", "alone"])
def test_a_whole_suite_that_stops_bars_safe(host, name):
    found = host.add(10, A, None, {name: 100}).add(4, B, None, {name: 100}).add(5, B).compared()
    assert (found["verdict"], found["stopped"][0]["benchmark"]) == ("undecided", name)


def test_safe_names_what_it_does_not_cover(host):
    found = host.add(6, A, None, join(None)).add(6, B).compared()
    assert (found["verdict"], "only under B: own/join" in found["reason"]) == ("safe", True)


def test_an_interrupted_run_stands_for_nothing_unless_it_is_named(host):
    host.add(8, A).add(4, B).add(
        1, B, None, {"own/join": 50, "own/scan": None}, status="interrupted"
    )
    assert host.compared()["verdict"] == "safe"
    assert host.compared(sides=("previous", "latest"))["b"]["runs"] == ["0011abcd"]
    assert "(interrupted)" in host.compared(sides=("0011", "0012"))["notes"][1]


@pytest.mark.parametrize("drift", [-0.004, -0.002, 0.002, 0.004])
@pytest.mark.parametrize("nights", [(12, 12), (40, 40), (40, 6)])
def test_a_step_is_measured_net_of_drift(tmp_path, nights, drift):
    host = Host(tmp_path / "results.db", drift=drift)
    found = host.add(nights[0], A).add(nights[1], B, None, join(95)).compared()
    assert (ratio(found), ratio(found, "own/scan")) == pytest.approx((0.95, 1), abs=0.012)
    assert [row["verdict"] for row in found["series"]] == ["unsafe", "safe"]


def test_harm_that_a_weak_drift_hides_is_seldom_safe(tmp_path):
    """The other series do not drift, so the slope is seldom clear enough to be removed."""
    passed, others = 0, {f"own/{n}": 100 for n in range(10)}
    for seed in range(20):
        host = Host(tmp_path / f"{seed}.db", noise=0.015, seed=seed)
        for night in range(20):
            level = 100 * 1.004**night * (1 if night < 10 else 0.95)
            host.add(1, A if night < 10 else B, None, join(level) | others)
        rows = host.compared()["series"]
        passed += any((row["benchmark"], row["verdict"]) == ("own/join", "safe") for row in rows)
    assert passed <= 2


@pytest.mark.parametrize(("old", "cpu"), [(A, {"cpu": "another"}), ("0x2b000590", {})])
def test_a_swapped_cpu_shows_no_release_to_be_safe(host, old, cpu):
    host.add(8, old, {"cpu": "one"}).add(8, B, cpu)
    found = host.compared("--require-safe", sides=(old, B), status=1)
    assert (found["cause"], found["more_runs"]) == ("confounded", None)
    assert (found["verdict"], found["headline"]["verdict"]) == ("undecided", "undecided")
    assert "The CPU changed too" in found["reason"]


@pytest.mark.parametrize(("nights", "few"), [(1, True), (2, True), (3, False)])
def test_the_command_says_when_runs_are_too_few(host, nights, few):
    found = host.add(14, A).add(nights, B).compared()
    assert (found["verdict"], found["too_few"]) == ("safe", few)
    assert (found["next"]["text"] == "Roll B out") != few
    for form in ([], ["--markdown"]):
        assert ("too few runs" in host.text(A, B, "--tolerance=3", *form)) == few


def test_no_further_runs_are_promised_to_outweigh_a_step_under_b(host):
    found = host.add(12, A).add(6, B).add(12, B, None, join(80)).compared()
    assert (found["verdict"], found["more_runs"]) == ("undecided", None)


@pytest.mark.parametrize("since", [5, 12])
@pytest.mark.parametrize(("level", "verdict"), [(100, "safe"), (90, "unsafe")])
def test_a_recent_step_is_not_taken_for_the_noise_between_runs(host, since, level, verdict):
    host.add(20, A, None, join(75)).add(since + 1, A).add(1, A, None, join(level))
    assert host.compared(sides=("previous", "latest"))["verdict"] == verdict


def test_a_verdict_on_the_headline_names_the_other_series_that_fail(host, tmp_path):
    (config := tmp_path / "lab.toml").write_text('[[headline]]\nbenchmark = "own/scan"\n')
    host.add(8, A).add(8, B, None, join(FAILS))
    found = host.compared("--headline", f"--config={config}")
    assert "Failing or stopped under B: own/join" in found["reason"]


def test_revisions_that_never_met_are_said_to_be_apart(host):
    notes = host.add(5, A).add(5, LATER).add(5, B).compared()["notes"]
    assert any("never met directly" in note for note in notes)


@pytest.mark.parametrize(
    ("a", "b", "verdict", "odd"),
    [(115, 100, "undecided", True), (85, 92, "undecided", True), (115, 85, "unsafe", True),
     (85, 100, "safe", True), (100, 85, "unsafe", False), (85, 85, "safe", False)],
)  # fmt: skip
def test_an_odd_night_is_no_baseline(host, a, b, verdict, odd):
    host.add(20, A).add(1, A, None, join(a)).add(1, A, None, join(b))
    found = host.compared(sides=("previous", "latest"))
    assert (found["verdict"], "A is the odd one" in found["reason"]) == (verdict, odd)


def test_a_value_that_crosses_zero_gets_a_difference(host):
    row = host.add(8, A, None, join(10)).add(8, B, None, join(-10)).compared()["series"][0]
    assert (row["ratio"], row["interval"], row["verdict"]) == (None, None, "unsafe")
    assert [row["difference"], *row["difference_interval"]] == pytest.approx([-20] * 3, abs=0.2)
    assert "−20 rows/s" in host.text(A, B)


def test_a_series_follows_only_its_own_suites_code(host):
    def code(own, other):
        return {"suite_code": own + other, "suite_code.own": own, "suite_code.other": other}

    host.add(6, A, {"suite_code": "11"}, {"other/x": 100}).add(
        2, A, code("1", "1"), {"other/x": 100}
    )
    host.add(3, B, code("1", "1"), {"other/x": 100} | join(90))
    host.add(9, B, code("1", "2"), {"other/x": 50} | join(90))
    found = host.compared()
    rows = {row["benchmark"]: (row["runs"], row["verdict"]) for row in found["series"]}
    assert (rows["own/join"], rows["other/x"]) == (([8, 12], "unsafe"), ([8, 3], "safe"))
    assert found["cause"] == "microcode"


def test_revisions_that_never_met_are_compared_where_they_came_closest(host):
    found = host.add(5, A).add(5, B).add(5, LATER, None, join(80)).compared(sides=(A, LATER))
    assert verdicts(found) == [("indirect", "unsafe")]
    skipped = [each["name"] for each in found["skipped"]]
    assert "20240312" in skipped
    assert shlex.split(found["next"]["command"])[3 : 3 + len(skipped)] == skipped


def test_the_text_opens_with_the_verdict_and_is_short(host):
    many = {f"own/b{number}": 100 for number in range(200)}
    host.add(5, A, None, many).add(5, B, None, many | join(80))
    for form in ([], ["--markdown"]):
        lines = [*filter(None, host.text(A, B, "--tolerance=3", *form).splitlines())]
        assert lines[0].removeprefix("### ").startswith("unsafe: ")
        assert ["Worst: own/join" in lines[2], "Next: Hold B back" in lines[3]] == [True, True]
        assert len(lines) < 25
        assert len(host.text(A, B, "--tolerance=3", "--all", *form).splitlines()) > 200


def test_a_verdict_says_that_the_os_loaded_the_microcode(tmp_path):
    # The fact appears with B, and confounds nothing.
    host = Host(tmp_path / "db").add(5, A).add(5, B, {"bios_microcode": "0x0D000390"})
    sentence = (
        "The OS loaded B's microcode over the BIOS's revision 0xd000390: the same revision from a "
        "BIOS may act otherwise, and SGX's TCB follows the BIOS's."
    )
    found = host.compared()
    assert (found["cause"], found["os_loaded"]) == ("microcode", sentence)
    assert host.text(A, B).count(sentence) == 1


@pytest.mark.parametrize(
    ("before", "after", "cause", "loaded"),
    [
        ({"bios_microcode": A}, {"bios_microcode": B}, "microcode", None),
        (
            {"bios_microcode": A, "bios": "1"},
            {"bios_microcode": B, "bios": "2"},
            "confounded",
            None,
        ),
        ({"bios_microcode": "0xd000390"}, {"bios_microcode": B}, "confounded", "A's microcode"),
        ({"bios_microcode": "0xd000390"}, {"bios_microcode": "0xd000390"}, "microcode", "the mi"),
    ],
)
def test_the_bioss_revision_is_a_cause_only_apart_from_the_running_one(
    tmp_path, before, after, cause, loaded
):
    found = Host(tmp_path / "db").add(5, A, before).add(5, B, after).compared()
    assert found["cause"] == cause
    assert loaded in found["os_loaded"] if loaded else found["os_loaded"] is None


def test_the_revision_of_a_new_bios_is_no_change_when_it_is_learned():
    stated = [("1", "0xd000390"), ("2", "unknown"), ("2", "unknown"), ("2", A)]
    facts = [{"bios": bios, "bios_microcode": revision} for bios, revision in stated]
    around = Surroundings(facts, np.ones(4, dtype=bool))
    assert [around.is_boundary(run) for run in (1, 2, 3)] == [True, False, False]


def nightly(host, count, revision, levels=None, fact="commit", **facts):
    for _ in range(count):
        host.add(1, revision, facts | ({fact: f"c{len(host.results)}"} if fact else {}), levels)
    return host


def analysed(host, tracker):
    with Store.open(host.path, create=True) as store:
        store.add_all(host.results)
        found = analysis_of(store, KEY, tracker)
        rebuilt = _costs(store, KEY, found.changes, Tracker(Config()), None)
        assert _COSTS._json.dump_json([found.releases]) == _COSTS._json.dump_json([rebuilt])
        return found.releases


@pytest.mark.parametrize("fact", ["commit", PROGRAM])
@pytest.mark.parametrize("sides", [(A, B), (A, LATER), ("previous", "latest")])
def test_a_nightly_commit_or_rebuild_changes_no_ratio_and_no_verdict(tmp_path, fact, sides):
    def compared(fact):
        host = Host(tmp_path / f"{bool(fact)}.db")
        for revision, level in ((A, 100), (B, 90), (A, 100), (B, 90), (LATER, 90)):
            nightly(host, 8, revision, join(level), fact)
        return host.compared(sides=sides)

    without, found = compared(None), compared(fact)
    assert (found["series"], found["verdict"]) == (without["series"], without["verdict"])
    assert (found["rolling"], found["changed"].keys() - without["changed"]) == ([fact], {fact})
    assert found["cause"] == ("microcode" if sides[0] == A else "environment")
    assert ("a sweep would settle it" in found["reason"]) == (sides[0] == A)


def test_a_nightly_commit_is_named_until_a_sweep_has_settled_it(host):
    nightly(nightly(host, 8, A), 8, B, join(90))
    sentence = "As on many nights, commit (c7..c8) changed. That is not counted as a confounder"
    assert host.text(A, B).count(sentence) == host.text(A, B, "--tolerance=3").count(sentence) == 1
    assert "Varies within A: commit. What that does counts as noise." in host.text(A, B)
    assert sentence not in host.sweep(2, None, join(90)).compared()["reason"]


def test_a_rare_commit_confounds_and_ends_a_side(host):
    host.add(5, A, {"commit": "a"}).add(5, A, {"commit": "b"}).add(8, B, {"commit": "c"})
    found = host.compared()
    assert (found["cause"], found["rolling"]) == ("confounded", [])
    assert found["series"][0]["runs"] == [5, 8]


def test_a_commit_that_did_harm_within_a_side_does_not_make_the_release_unsafe(host):
    found = nightly(nightly(nightly(host, 10, A), 5, B), 9, B, join(80)).compared()
    assert (found["verdict"], ratio(found)) == ("undecided", pytest.approx(1, abs=0.01))


def test_a_nightly_commit_does_not_excuse_a_series_that_fails_under_b(host):
    found = nightly(nightly(nightly(host, 8, A), 16, B), 4, B, join(FAILS)).compared()
    assert [each["benchmark"] for each in found["stopped"]] == ["own/join"]


@pytest.mark.parametrize(
    ("fact", "runs"),
    [(PROGRAM, {"own/join": 4, "own/scan": 9}), ("compiler", {"own/join": 9, "own/scan": 4})],
)
def test_a_series_leaves_out_only_the_runs_of_other_code_of_its_own(host, fact, runs):
    facts = {PROGRAM: "1", "compiler": "1"}
    found = host.add(8, A, facts).add(4, B, facts).add(5, B, facts | {fact: "2"}).compared()
    assert {row["benchmark"]: row["runs"][1] for row in found["series"]} == runs
    assert found["cause"] == "microcode"


@pytest.mark.parametrize(("slower", "cause"), [("join", "confounded"), ("scan", "microcode")])
def test_a_rebuild_confounds_only_its_own_benchmark(host, slower, cause):
    host.add(8, A, {PROGRAM: "1"}).add(8, B, {PROGRAM: "2"}, {f"own/{slower}": 90})
    found = host.compared()
    assert found["cause"] == cause
    assert "Differs: the program of own/join, by its digest 1 → 2" in found["notes"]


def test_the_map_pools_the_nights_and_equals_a_rebuild_as_a_commit_begins_to_roll(host):
    tracker = Tracker(Config())
    host.add(8, A, {"commit": "first"})
    nightly(nightly(host, 2, B, join(90)), 1, LATER, join(90))
    confounders = []
    for _ in range(5):
        first = analysed(nightly(host, 1, LATER, join(90)), tracker).boundaries[0]
        confounders.append(first.confounders)
    assert confounders == [["commit"]] * 3 + [[]] * 2
    assert (first.runs, first.verdict) == ((8, 2), "unsafe")
    assert [shift.state for shift in first.cells["plain"]["own/join"].shifts] == ["changed"]
