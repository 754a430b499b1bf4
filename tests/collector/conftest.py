import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from sgxbench.store import Store


class StandIn:
    """A folder of scripted drivers."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        (folder / "source.py").write_text(
            Path(__file__).with_name("stand_in_driver.py").read_text()
        )
        for level in ("baseline", "avx2"):
            driver = folder / f"sgxbench-native-{level}"
            driver.write_text(
                f'#!/bin/sh\nexec "{sys.executable}" -IS "${{0%/*}}/source.py" "$@"\n'
            )
            driver.chmod(0o755)
        self.script()

    def script(self, **script):
        (self.folder / "script.json").write_text(json.dumps(script))

    def suite_codes(self, whole, **suites):
        (self.folder / "suite_codes.json").write_text(json.dumps({"all": whole, "suites": suites}))

    def log(self):
        path = self.folder / "log.jsonl"
        text = path.read_text() if path.exists() else ""
        return [json.loads(line) for line in text.split("\n")[:-1]]


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    drivers = StandIn(tmp_path / "drivers")
    monkeypatch.setenv("SGXBENCH_DRIVERS", str(drivers.folder))
    return drivers


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.setenv("SGXBENCH_DB", str(tmp_path / "results.db"))
    return tmp_path / "results.db"


@pytest.fixture
def stored(db):
    """Reads every run of a store."""

    def read(path=db):
        with Store.open(path) as store:
            return [store.results(run.uuid) for run in store.runs()]

    return read


@pytest.fixture
def background(tmp_path):
    """Starts the command as a terminal would, in a process group of its own."""
    processes = []

    def start(*arguments):
        process = subprocess.Popen(
            [sys.executable, "-m", "sgxbench", *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        processes.append(process)
        return process

    yield start
    for process in processes:
        with process:
            process.kill()
