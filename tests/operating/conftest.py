import pytest

from .sweep_lab import Lab


@pytest.fixture
def lab(tmp_path, sgxbench, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sgxbench.cli._rebooting.stop_on_signals", lambda: None)
    return Lab(tmp_path, sgxbench)
