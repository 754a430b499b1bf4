"""The arithmetic and the checks behind `make bench`. Nothing here is timed."""

import importlib
import os
import sys
from pathlib import Path

import pytest

from sgxbench.errors import UsageError, WorkError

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


def test_a_verdict_is_on_the_median_of_each_rounds_ratio(tables):
    samples = {("a", PLAIN): [2, 9, 30], ("b", PLAIN): [1, 1, 10]}
    assert tables.Target("", "a", "b", 3.5).cell(samples, PLAIN) == "3.00 (2.00 to 9.00) **missed**"
    assert tables.Target("", "a", "b", 2.5).cell(samples, PLAIN) == "3.00 (2.00 to 9.00) met"
    assert tables.Target("", "a", "absent", 2.5).cell(samples, PLAIN) == "not measured"
    assert tables.Target("", "a", "b", 2.5, threads=2).cell(samples, PLAIN) == ""


def test_ssbd_is_held_against_plain_and_memory_against_an_upper_limit(tables):
    samples = {("a", PLAIN): [10], ("a", SSBD): [8.99]}
    cost = tables.Target("", "a", "a", 0.9, against_plain=True)
    assert [cost.cell(samples, each) for each in (PLAIN, SSBD)] == ["", "0.8990 **missed**"]
    most = tables.Target("", "a", None, 9.5, at_most=True)
    assert [most.cell(samples, each) for each in (PLAIN, SSBD)] == ["10.00 **missed**", "8.99 met"]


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
