import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.services._measuring import measure_case

HEAD = """
title = "Mine"
summary = "Our engine's queries."

[benchmark."mine/query"]
title = "Query"
summary = "One query on our engine"
"""


@pytest.fixture
def suite(tmp_path, monkeypatch):
    """Writes the suite `mine`, from the rest of its benchmark's table and a shell script."""
    folder = tmp_path / "mine"
    folder.mkdir()
    monkeypatch.setenv("SGXBENCH_SUITES", str(folder))

    def write(rest='command = ["./engine"]', engine=""):
        (folder / "suite.toml").write_text(HEAD + rest)
        (folder / "engine").write_text(f"#!/bin/sh\n{engine}\n")
        (folder / "engine").chmod(0o755)
        return folder

    return write


@pytest.fixture
def measured():
    """One repetition of mine/query."""

    def measure(setting="plain", **params):
        benchmark = load_catalogue().benchmarks["mine/query"]
        done = measure_case(benchmark, benchmark.resolve(params), setting, 1, None, False, None)
        return done.measurements[0]

    return measure
