from functools import cache

import pytest
from click.testing import CliRunner

from sgxbench.cli.main import main
from sgxbench.services import _importing
from sgxbench.store import Store

# Reading the suites takes far longer than importing a small file does.
CATALOGUE = cache(_importing.load_catalogue)


class Lab:
    """A store, and the commands that fill it, run in this process."""

    def __init__(self, folder, name):
        self.folder = folder
        self.db = folder / name

    def command(self, *arguments, status=0, env=None):
        arguments = [*map(str, arguments), "--db", str(self.db)]
        done = CliRunner().invoke(main, arguments, env=env, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.output

    def take(self, text, *options, **more):
        (path := self.folder / "input").write_bytes(text.encode())
        return self.command("import", path, *options, **more)

    def export(self, format_name="jsonl"):
        return self.command("export", "--format", format_name)

    def runs(self):
        with Store.open(self.db) as store:
            return [store.results(run.uuid) for run in store.runs()]

    def values(self):
        """For each run, the values by benchmark and metric."""
        return [
            {(s.series.case.benchmark, s.series.metric): [*s.values.values()] for s in run.samples}
            for run in self.runs()
        ]


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.delenv("SGXBENCH_HOST", raising=False)
    monkeypatch.setattr(_importing, "load_catalogue", CATALOGUE)
    return Lab(tmp_path, "lab.db")


@pytest.fixture
def other(tmp_path):
    return Lab(tmp_path, "other.db")
