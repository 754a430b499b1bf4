import json
import os
import sys
from pathlib import Path

import pytest

from .sweep_lab import Lab


@pytest.fixture
def lab(tmp_path, sgxbench, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sgxbench.cli._rebooting.stop_on_signals", lambda: None)
    return Lab(tmp_path, sgxbench)


@pytest.fixture
def docker(tmp_path, monkeypatch):
    """Gives the calls of one of its commands."""
    program = tmp_path / "docker"
    script = Path(__file__).with_name("stand_in_docker.py")
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -IS "{script}" "$@"\n')
    program.chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("STAND_IN", str(tmp_path))
    monkeypatch.setattr("sgxbench.cli.nightly.stop_on_signals", lambda: None)
    monkeypatch.setattr("sgxbench.cli.run.stop_on_signals", lambda: None)
    (log := tmp_path / "docker.json").touch()
    return lambda verb: [c for c in map(json.loads, log.read_text().splitlines()) if c[0] == verb]
