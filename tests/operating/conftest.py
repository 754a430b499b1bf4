import pytest

from .sweep_lab import Lab


@pytest.fixture
def lab(tmp_path, sgxbench, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in ("sweep", "_rebooting"):
        monkeypatch.setattr(f"sgxbench.cli.{command}.stop_on_signals", lambda: None)
    return Lab(tmp_path, sgxbench)
