"""Sets up the stand-in host of `stand_in_lab.py`, and runs commands against it."""

import json
import random
import shutil
import signal
import sys
from datetime import date, timedelta
from pathlib import Path

from click.testing import CliRunner

from sgxbench.cli.main import main
from sgxbench.operating.declared import PIN, SWEEP_MARK
from sgxbench.store import Store

ORIGINAL, A, B, UNLISTED = "20230808", "20231114", "20240312", "20990101"
REVISIONS = {"": "0xd000390", ORIGINAL: "0xd0003a5", A: "0xd0003b9", B: "0xd0003d1"}
REVISIONS[UNLISTED] = "0xd000999"


class Lab:
    def __init__(self, folder, sgxbench):
        self.folder, self.sgxbench = folder, sgxbench
        tools = folder / "build/ops/bin"
        tools.mkdir(parents=True)
        script = shutil.copy(Path(__file__).with_name("stand_in_lab.py"), folder)
        for name in ("ansible", "ansible-playbook"):
            program = f'#!/bin/sh\nexec "{sys.executable}" -IS "{script}" {name} "$@"\n'
            (tools / name).write_text(program)
            (tools / name).chmod(0o755)
        (folder / "ansible").mkdir()
        (folder / "ansible/inventory.yml").touch()
        (folder / "ansible/microcode.yml").touch()
        (folder / "lab.json").write_text("{}")
        self.set(files={PIN: ORIGINAL}, running=REVISIONS[ORIGINAL], revisions=REVISIONS)
        self.set(boots=[], faults={}, speed={}, noise=0.0005, down=False, reboots=True)
        self.set(cases=[{"experiment": "e", "setting": "plain"}], seconds=1, old=False)
        self.set(measured=[], settled=[], suites=["join"])

    def set(self, **values):
        (self.folder / "lab.json").write_text(json.dumps(self.now | values))

    @property
    def now(self):
        return json.loads((self.folder / "lab.json").read_text())

    @property
    def restored(self):
        files, running = self.now["files"], self.now["running"]
        return (files[PIN], running, SWEEP_MARK in files) == (ORIGINAL, REVISIONS[ORIGINAL], False)

    def sweep(self, *words, status=0):
        """Of one round."""
        return self.sequential("--rounds=1", *words, status=status)

    def sequential(self, *words, status=0):
        options = ["--host", "icelake", "--tolerance=3", "--summary=summary.md"]
        return self.command("sweep", *options, *words, status=status)

    def command(self, *words, status=0):
        if status in (-signal.SIGKILL, 130):
            return self.sgxbench(*words, status=status)
        done = CliRunner().invoke(main, words, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done

    @property
    def summary(self):
        return (self.folder / "summary.md").read_text()

    def nights(self, stays, **columns):
        """Imports made-up nights of the case `e`. A stay is a revision, its nights and a speed."""
        columns = {"host": "icelake", "experiment": "e", "benchmark": "join/rho"} | columns
        columns = {"setting": "plain", "metric": "throughput", "unit": "rows/s"} | columns
        lines = [",".join([*columns, "source", "time", "microcode", "value"])]
        nights = [(revision, speed) for revision, count, speed in stays for _ in range(count)]
        noise = random.Random(1)
        for number, (revision, speed) in enumerate(nights):
            time = f"{date(2024, 1, 1) + timedelta(days=number)}T01:00:00+00:00"
            value = str(1e8 * speed * noise.gauss(1, 0.015))
            lines.append(",".join([*columns.values(), "synthetic", time, revision, value]))
        (self.folder / "nights.csv").write_text("\n".join(lines))
        self.command("import", "nights.csv")

    def stored(self):
        """The release of each stored run, in order."""
        names = {revision: name for name, revision in REVISIONS.items()}
        with Store.open(self.folder / "results/results.db") as store:
            runs = [run for run in store.runs() if run.time.year > 2024]
        assert {run.tag for run in runs} <= {"sweep"}
        return [names[run.environment["microcode"]] for run in runs]
