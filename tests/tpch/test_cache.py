"""A data set is made once, only when a case runs, and is there whole or not at all."""

import errno
import json
import os
import shutil
import sysconfig
from dataclasses import replace

import pytest

from sgxbench.errors import WorkError
from sgxbench.running.data_sets.cache import DataSet
from sgxbench.running.data_sets.tpch import tpch_data


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/sgxbench/data"


@pytest.fixture
def small():
    return DataSet("small", "some data", 5, 1, lambda to: (to / "column").write_bytes(b"12345"))


def folders(data):
    return [path.name for path in data.glob("*") if path.is_dir()]


@pytest.mark.parametrize("damage", [os.remove, lambda path: os.truncate(path, 2)])
def test_it_is_made_once_and_again_when_damaged(small, damage):
    said = []
    small.prepare(said.append)
    small.prepare(said.append)
    assert len(said) == 1
    damage(small.folder / "column")
    small.prepare(said.append)
    assert (small.folder / "column").read_bytes() == b"12345"


@pytest.mark.parametrize(
    ("error", "raised", "message"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), WorkError, "No space.*XDG_CACHE_HOME"),
        (KeyboardInterrupt("stop"), KeyboardInterrupt, "stop"),
    ],
)
def test_a_write_that_stops_leaves_nothing(small, data, error, raised, message):
    def write(folder):
        small.write(folder)
        raise error

    with pytest.raises(raised, match=message):
        replace(small, write=write).prepare(print)
    assert not folders(data)


def test_what_a_killed_process_left_is_cleared(small, data):
    (data / ".unfinished").mkdir(parents=True)
    (data / ".unfinished/old").touch()
    small.prepare(print)
    assert folders(data) == ["small"]
    assert not (small.folder / "old").exists()


def test_too_little_disk_is_refused_before_writing(small, tmp_path):
    large = replace(small, disk_bytes=2 * shutil.disk_usage(tmp_path).total, write=pytest.fail)
    with pytest.raises(WorkError, match=r"needs .* is free"):
        large.prepare(print)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (None, "pip install tpchgen-cli"),
        ("echo No space left >&2; exit 1", "status 1: No space left"),
        ("exit 0", "did not write TPC-H's nation"),
    ],
)
def test_a_missing_or_broken_tool_is_named(data, tmp_path, monkeypatch, script, message):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(tmp_path))
    if script:
        (tmp_path / "tpchgen-cli").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "tpchgen-cli").chmod(0o755)
    with pytest.raises(WorkError, match=message):
        tpch_data({"scale": 0.01}).prepare(print)
    assert not folders(data)


def test_a_dry_run_or_a_skipped_case_makes_nothing(sgxbench, data):
    assert "tpch-queries" in sgxbench("run", "tpch", "--profile", "quick", "--dry-run").stdout
    skipped = sgxbench("run", "tpch", "--profile", "paper", "--memory", "100MB", status=1)
    assert "skipped" in skipped.stderr + skipped.stdout
    assert not data.exists()


def test_cases_without_their_data_fail_and_store_no_time(sgxbench, data):
    data.parent.mkdir(parents=True)
    data.touch()
    failed = sgxbench("run", "tpch", "--profile", "smoke", "--setting", "plain", status=1)
    assert "cannot write the TPC-H data of scale 0.01" in failed.stderr
    assert len(sgxbench("export", "--format", "csv").stdout.splitlines()) <= 1


def test_columns_of_another_scale_are_refused(sgxbench):
    case = ("measure", "tpch/q12", "--repeat", 1, "--json")
    assert json.loads(sgxbench(*case, "scale=0.01").stdout)["answer"] > 0
    tpch_data({"scale": 0.01}).folder.rename(tpch_data({"scale": 0.001}).folder)
    assert "delete it" in sgxbench(*case, "scale=0.001", status=2).stderr
