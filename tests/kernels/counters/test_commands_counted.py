"""ChildCounters on the real kernel. With the stand-in, a miss is a page fault."""

import errno
import os
import shlex
import sys

import pytest

from sgxbench.running._counting import EVENTS, ChildCounters

TOUCH = """
import mmap, sys, threading
pages = int(sys.argv[1])
memory = mmap.mmap(-1, 4096 * 3000)
memory.madvise(mmap.MADV_NOHUGEPAGE)
def touch():
    memory[: 4096 * pages : 4096] = bytes(pages)
threading.Thread(target=touch).start()
"""


def test_this_host_gives_each_count_or_the_reason(count_command):
    metrics, proof = count_command("true", env={})
    assert (proof == "counted") == (list(metrics) == list(EVENTS))
    assert proof == "counted" or proof.startswith("skipped: ")


def test_the_supervisor_is_not_counted(count_command, pmu):
    metrics, proof = count_command("true", env=pmu)
    assert (list(metrics), proof) == (list(EVENTS), "counted")
    assert 0 < metrics["cache_misses"] < 1000


def test_descendants_and_their_threads_are_counted(count_command, pmu):
    def faults(pages):
        touch = shlex.join([sys.executable, "-S", "-c", TOUCH, str(pages)])
        return count_command("sh", "-c", f"{touch} & ({touch}); wait", env=pmu)[0]["tlb_misses"]

    assert faults(3000) - faults(0) == pytest.approx(6000, abs=200)


def test_a_command_that_never_started_has_no_counts(count_command, pmu):
    assert count_command("/no/such/program", env=pmu) == [{}, "skipped: the counter never started"]


def test_the_events_that_exist_are_given(count_command, pmu):
    metrics, proof = count_command("true", env=pmu | {"PMU_tlb_misses": str(errno.ENOENT)})
    assert list(metrics) == ["core_cycles", "instructions", "cache_misses"]
    assert proof.startswith("skipped: tlb_misses (this CPU offers no such counter")


def test_a_count_of_a_part_of_the_time_is_left_out(count_command, pmu):
    first, *others = sorted(os.sched_getaffinity(0))
    if not others:
        pytest.skip("it needs two CPUs")
    moving = ["taskset", "-c", first, "taskset", "-c", others[0], "true"]
    env = pmu | {"PMU_core_cycles": "shared", "PMU_CPU": str(first)}
    metrics, proof = count_command(*moving, env=env)
    assert list(metrics) == ["instructions", "cache_misses", "tlb_misses"]
    assert proof.startswith("skipped: core_cycles (the counter was off for some of the time")


def test_another_kind_of_host_makes_no_system_call(monkeypatch):
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("Linux", "", "", "", "aarch64")))
    with ChildCounters() as counters:
        assert counters.read() == ({}, "skipped: counters are read only on x86-64 Linux")
