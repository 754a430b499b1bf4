"""A month of a lab, through the commands and a server's process. Only the clock is made up."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from ..collector.conftest import StandIn
from .conftest import NEW, OLD

# As `sgxbench`. It looks once at each time that a file gives it, and then says so in another.
SERVER = """
from datetime import datetime
from pathlib import Path
from apprise import URLBase
from sgxbench.cli.main import main
from sgxbench.services._messages import sending
from sgxbench_dashboard.server import _messaging

def look(self, real=_messaging.Messaging._look, done=set()):
    if (now := Path("now").read_text()) not in done:
        sending.clock = lambda: datetime.fromisoformat(now)
        real(self)
        done.add(now)
        Path("looked").write_text(now)

_messaging.Messaging._look, _messaging._LOOK_SECONDS = look, 0.1
URLBase.throttle = lambda *_, **__: None
main()
"""


class Dashboard:
    def __init__(self, lab, until):
        self._lab, self._until, self._process, self.log = lab, until, None, ""

    def start(self):
        self.set_clock()
        words = [sys.executable, "-c", SERVER, "serve", "--port=0", "--db=central.db"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self._process = subprocess.Popen(words, text=True, **pipes)
        self.url = self._process.stdout.readline().strip().rstrip("/")

    def stop(self):
        if process := self._process:
            self._process = None
            process.terminate()
            self.log += process.communicate(timeout=60)[1]
            assert process.returncode == 0, self.log

    def set_clock(self):
        Path("next").write_text(self._lab.now.isoformat())
        Path("next").replace("now")

    def look(self):
        self.set_clock()
        now, looked = Path("now").read_text(), Path("looked")
        self._until(lambda: looked.exists() and looked.read_text() == now)


@pytest.fixture
def dashboard(lab, webhook, until, monkeypatch):
    monkeypatch.setenv("SGXBENCH_TOKEN", "the-token")
    monkeypatch.setenv("SGXBENCH_NOTIFY", f"{webhook.url('chat')} {webhook.url('pager')}")
    server = Dashboard(lab, until)
    yield server
    server.stop()


def test_a_month_of_three_hosts(lab, webhook, dashboard, tmp_path, monkeypatch):
    drivers = StandIn(tmp_path / "drivers")
    monkeypatch.setenv("SGXBENCH_DRIVERS", str(drivers.folder))
    dashboard.start()
    received = {"chat": [], "pager": []}

    def night(host, day, **levels):
        lab.nights(host, [day], f"--db={host}.db", **levels)
        lab("push", dashboard.url, f"--db={host}.db")

    def nightly(host, **options):
        return lab.nightly(host, f"--db={host}.db", f"--push={dashboard.url}", **options)

    def central(*words):
        return lab(*words, "--db=central.db")

    def get(path):
        return requests.get(f"{dashboard.url}/api/v1/{path}", timeout=60).json()

    for day in range(1, 31):
        # The pager is down when a host dies, and the server restarts before it is back.
        webhook.down = {"pager"} if day in (16, 17) else set()
        lab.turn_to(day, hours=1)
        dashboard.set_clock()

        # A release slows ice's enclave by a fifth. Later the host is renamed, and the release is
        # accepted. It goes on measuring under its old name.
        night("ice", day, **({"revision": NEW, "sgx": 0.8} if day >= 10 else {}))
        if day == 18:
            central("curate", "rename", "ice", "icelake1")
        if day == 26:
            (finding,) = {each["finding"] for each in get("regressions")}
            central("triage", finding, "--as=expected")

        # Three nights of rapids are disturbed, and would be a finding if none were excluded. On
        # two more it is not in its declared state, and on one its cases fail.
        if day in (15, 16):
            nightly("rapids", declared={"kernel": "1.0"}, status=3)
        elif day == 22:
            drivers.script(faults={"queue=mutex": "crash"})
            nightly("rapids", status=1)
        else:
            night("rapids", day, **({"sgx": 0.5, "plain": 0.5} if day in (6, 7, 8) else {}))
        if day in (6, 7, 8):
            bad = max(get("runs?host=rapids")["items"], key=lambda run: run["time"])
            central("curate", "exclude", bad["uuid"], "--note=a bad night")

        # The third dies, is mended, dies again, and after a last try is retired.
        if day <= 13 or 19 <= day <= 21 or day == 26:
            night("granite", day)
        if day == 27:
            central("curate", "retire", "granite")

        if day == 17:
            dashboard.stop()
            dashboard.start()

        lab.turn_to(day, hours=8)
        dashboard.look()
        for path, own in received.items():
            for each in webhook.take(path):
                link = each["message"].splitlines()[-1]
                assert requests.get(link, timeout=60).status_code == 200, link
                own.append((day, each["title"], each["message"]))

    told = [
        (11, "ice (synthetic): 1 series got worse"),
        (12, "ice (synthetic): release 20240312 is unsafe"),
        (15, "rapids (synthetic): drifted from its declared state in 1 fact, and not measured"),
        (16, "granite (synthetic): silent for 3 days"),
        (22, "rapids (synthetic): the night failed in 2 cases"),
        (24, "granite (synthetic): silent for 3 days"),
    ]
    assert [each[:2] for each in received["chat"]] == told
    told[3] = (18, "granite (synthetic): silent for 5 days")
    assert [each[:2] for each in received["pager"]] == told

    finding, verdict, drift, silence, failure, _ = (each[2] for each in received["chat"])
    assert re.search(r"Largest: join/rho .* \(sgx\) −(19\.\d|20\.\d)% \(95% interval", finding)
    assert f"Cause: microcode {OLD} → {NEW} (release 20240312)" in finding
    assert re.search(r"Worst: join/rho .* −(19\.\d|20\.\d)%", verdict)
    assert "Hold B back" in verdict
    assert "but is declared '1.0'" in drift
    assert "last night was on 2025-03-14" in silence
    assert "last words" in failure

    dashboard.stop()
    assert webhook.refused >= 2
    assert "not sent to json 2, since it answered with the HTTP status 503" in dashboard.log
    # The hosts have learned of the ruling, and of the rename.
    assert "expected  icelake1" in lab("regressions", "--fail", "--db=ice.db")
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("*.db*") if path.is_file())
    assert "the-secret" not in dashboard.log + json.dumps(received) + stored.decode("latin-1")
