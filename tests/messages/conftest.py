import json
import platform
import random
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from click.testing import CliRunner
from werkzeug import Request, Response

from sgxbench.cli.main import main

OLD, NEW = "0xd0003b9", "0xd0003d1"
START = datetime(2025, 3, 1, 1, tzinfo=timezone.utc)


class Webhook:
    """It keeps what each path has accepted. A path in `down` answers 503."""

    def __init__(self, on_loopback):
        self.down, self.refused, self._got = set(), 0, {}
        self.address = on_loopback(Request.application(self._answer)).removeprefix("http://")

    def _answer(self, request):
        if (path := request.path.strip("/")) in self.down:
            self.refused += 1
            return Response(status=503)
        self._got.setdefault(path, []).append(json.loads(request.data))
        return Response("ok")

    def url(self, path="hook"):
        return f"json://user:the-secret@{self.address}/{path}"

    def take(self, path="hook"):
        return self._got.pop(path, [])

    def titles(self, path="hook"):
        return [each["title"] for each in self.take(path)]


@pytest.fixture
def webhook(on_loopback, monkeypatch):
    hook = Webhook(on_loopback)
    monkeypatch.setenv("SGXBENCH_NOTIFY", hook.url())
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    # Apprise leaves a second between two messages.
    monkeypatch.setattr("apprise.url.URLBase.throttle", lambda *_, **__: None)
    return hook


class Lab:
    """The real commands, in this process, on the day that `turn_to` sets."""

    def __init__(self):
        self.turn_to(0)

    def turn_to(self, day, hours=6):
        self.now = START + timedelta(days=day, hours=hours)

    def __call__(self, *words, status=0):
        done = CliRunner().invoke(main, [*map(str, words)], catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.output

    def nights(
        self, host, days, *options, revision=OLD, sgx=1, plain=1, source="synthetic", tag=""
    ):
        """Imports them. `sgx` and `plain` are shares of the usual speed."""
        rows = ["host,time,benchmark,setting,unit,value,microcode,source,tag"]
        for day in days:
            luck, time = random.Random(day), (START + timedelta(days=day)).isoformat()
            for setting, share in (("sgx", sgx), ("plain", plain)):
                value = 1e8 * share * luck.gauss(1, 0.001)
                rows.append(
                    f'"{host}",{time},join/rho,{setting},rows/s,{value},{revision},{source},{tag}'
                )
        Path("nights.csv").write_text("\n".join(rows))
        self("import", "nights.csv", *options)

    def nightly(self, host, *options, declared=None, status=0):
        Path("declared.json").write_text(json.dumps(declared or {"kernel": platform.release()}))
        words = ["--profile=smoke", "--declared=declared.json", f"--host={host}"]
        return self("nightly", "mutex", *words, *options, status=status)


@pytest.fixture
def lab(tmp_path, monkeypatch):
    lab = Lab()

    class Clock(datetime):
        @classmethod
        def now(cls, tz=None):
            lab.now += timedelta(microseconds=1)
            return lab.now

    for module in (
        "services._messages.sending",
        "services._messages.nights",
        "running.planning._preparation",
    ):
        monkeypatch.setattr(f"sgxbench.{module}.datetime", Clock)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SGXBENCH_DB", "lab.db")
    monkeypatch.setattr("sgxbench.cli.run.stop_on_signals", lambda: None)
    (tmp_path / "rehearsal").touch()
    monkeypatch.setattr("sgxbench.host.environment._REHEARSAL", str(tmp_path / "rehearsal"))
    return lab
