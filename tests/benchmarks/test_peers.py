"""The arithmetic and the checks behind `make bench`. Nothing here is timed."""

import importlib
import os
import random
import sys
from pathlib import Path

import pytest

from sgxbench.errors import UsageError, WorkError
from sgxbench.running.data_sets.tpch import tpch_data

PLAIN, SSBD = ("plain", 1), ("ssbd", 1)
PEER = """
[[peer]]
name = "Other"
command = ["echo", "{threads}.5 M rows/s, {probe_rows} matches of {build_rows} keys"]
speed = '([0-9.]+) M rows/s'
scale = 1e6
matches = '([0-9]+) matches'
includes = "nothing"
"""
linux = pytest.mark.skipif(sys.platform != "linux", reason="peers are launched with prctl")


@pytest.fixture
def tables(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks/peers")
    return importlib.import_module("peers_tables")


@pytest.fixture
def read(tables, tmp_path):
    def peers(text):
        (tmp_path / "peers.toml").write_text(text)
        return importlib.import_module("peers_outside").read_peers(tmp_path / "peers.toml")

    return peers


def test_bounds_add_the_time_of_each_byte_moved(tables):
    assert tables.join_ceiling(read=16, copy=8) == pytest.approx(1 / 1.5)
    for written, seconds in ((0, 0.1), (0.5, 0.05 + 0.1), (1, 0.2), (8, 0.2 + 7 / 4)):
        assert tables.scan_bound(written, read=10, copy=5, write=4) == pytest.approx(1 / seconds)


def test_a_verdict_is_on_the_median_and_says_whether_it_is_settled(tables):
    wide, narrow = [2, 2.5, 3, 3, 4, 9], [2.9, 2.95, 3, 3, 3.05, 3.1]
    cell = tables.Target("", "a", "b", 2.5).cell
    assert cell(wide) == "3.00 (2.00 to 9.00, n=6) † met"
    assert cell(narrow) == "3.00 (2.90 to 3.10, n=6) met"
    assert cell(narrow[1:]) == "3.00 (no interval, n=5) † met"
    assert cell([2.4999] * 6) == "2.4999 (2.50 to 2.50, n=6) **missed**"
    assert cell([]) == "not measured"
    assert tables.Target("", "a", "b", 0.75, 1.25).cell(narrow).endswith("**missed**")
    assert tables.Target("", "a", None, most=9.5).cell([8.99]) == "8.99 met"


def test_one_wild_round_does_not_unsettle_a_ratio(tables):
    assert tables.is_settled([1.0] * 9 + [4.0])
    assert not tables.is_settled([1.0] * 7 + [4.0] * 3)


def measured(tables, targets, columns=(PLAIN,), rounds=None, seconds=200):
    """On a machine where each measurement takes a second."""
    now, draw = [0], random.Random(1)

    def contender(speed):
        def run(column):
            now[0] += 1
            return speed(column)

        return run

    speeds = {
        "steady": lambda column: 10 if column == PLAIN else 9,
        "double": lambda _: 20,
        "noisy": lambda _: draw.gauss(10, 0.8),
        "wild": lambda _: draw.uniform(1, 100),
    }
    rows = {name: contender(speed) for name, speed in speeds.items()}
    report = tables.Report("Part", tables.Unit("", "", float, 0), rows, targets)
    measure = importlib.import_module("peers_rounds").measure
    measure(report, columns, rounds, seconds, lambda: now[0])
    return report, now[0]


def test_each_ratio_goes_on_until_it_is_settled_or_the_time_is_up(tables):
    targets = [tables.Target(name, name, "steady") for name in ("double", "noisy", "wild")]
    report, seconds = measured(tables, targets)
    double, noisy, wild = (report.ratios[each.title, PLAIN] for each in targets)
    assert double == [2] * 6
    assert len(noisy) > 6
    assert tables.is_settled(noisy)
    assert not tables.is_settled(noisy[:-1])
    assert not tables.is_settled(wild)
    assert seconds == 200
    assert report.markdown([PLAIN]).count("†") == 2  # Its cell, and the note.
    assert measured(tables, targets[:1])[1] == 12
    assert measured(tables, targets, seconds=0)[1] == 3 * 12
    assert measured(tables, targets, rounds=2)[1] == 3 * 4


def test_ssbd_is_held_against_plain_and_what_is_absent_is_not_measured(tables):
    targets = [
        tables.Target("cost", "steady", "steady", 0.95, against_plain=True),
        tables.Target("peer", "steady", "absent", 1),
    ]
    both = measured(tables, targets, (PLAIN, SSBD))[0].markdown([PLAIN, SSBD])
    assert "| cost | ≥ 0.95 |  | 0.90 (0.90 to 0.90, n=6) **missed** |" in both
    assert "| peer | ≥ 1 | not measured | not measured |" in both
    assert "| cost | ≥ 0.95 | not measured |" in measured(tables, targets)[0].markdown([PLAIN])


@linux
@pytest.mark.xdist_group("tpch")
def test_the_engines_plans_give_the_known_counts_on_our_columns(tables):
    queries = importlib.import_module("peers_tpch")
    tpch_data({"scale": 0.1}).prepare(print)
    run = importlib.import_module("peers_engines").duckdb_queries(queries.tpch_tables(0.1), 1)
    counts = {query: run(query)[0] for query in queries.SQL}
    assert counts == {"q3": 3321, "q10": 11439, "q12": 3155, "q19": 10}


@pytest.mark.parametrize(
    "output", ["1 M rows/s, 39 matches", "40 matches", "0 M rows/s, 40 matches"]
)
def test_an_outside_peer_with_a_wrong_count_or_no_speed_is_refused(read, output):
    with pytest.raises(WorkError, match="Other"):
        read(PEER)[0].speed_in(output, 40)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PEER + PEER, "same name"),
        (PEER.replace("([0-9]+)", "[0-9]+"), "one group"),
        (PEER.replace("([0-9]+)", "([0-9]+"), "bad regular expression"),
        (PEER + "join = 'pht'", "needs role = 'paper'"),
        (PEER + "page = 'huge'", "page: unknown key"),
    ],
)
def test_a_bad_file_of_peers_names_its_fault(read, text, cause):
    with pytest.raises(UsageError, match=cause):
        read(text)


@linux
def test_an_outside_peer_gets_its_sizes_and_gives_its_speed(read):
    cpus = [min(os.sched_getaffinity(0))]
    if "Bypass:\tthread vulnerable" not in Path("/proc/self/status").read_text():
        pytest.skip("this process cannot choose whether SSBD is on")
    (peer,) = read(PEER)
    assert peer.measure("plain", cpus, 10, 40) == 1.5e6
    facts = f"thread mitigated.*Cpus_allowed_list:\t{cpus[0]}\n"
    check = "import re; s = open('/proc/self/status').read(); assert 'THP_enabled:\\t0' in s; "
    check += f"assert re.search({facts!r}, s, re.S); print('2 M rows/s, 40 matches')"
    confined = peer.model_copy(update={"command": [sys.executable, "-c", check]})
    assert confined.measure("ssbd", cpus, 10, 40) == 2e6
    with pytest.raises(WorkError, match="status 1"):
        confined.measure("plain", cpus, 10, 40)
