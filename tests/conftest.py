"""What every test shares."""

import os
import subprocess
import sys
import threading
import time
from collections import Counter

import pytest
from hypothesis import settings
from werkzeug.serving import make_server

from .needs import need

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.register_profile("long", deadline=None, database=None, max_examples=3000)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        need(*marker.args)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter):
    """Ends with one line for each reason to skip. `-rs` names the tests."""
    result = yield
    skipped = terminalreporter.stats.get("skipped", [])
    reasons = Counter(report.longrepr[2].removeprefix("Skipped: ") for report in skipped)
    if reasons:
        terminalreporter.section("skipped, and why")
    for reason, count in sorted(reasons.items()):
        terminalreporter.line(f"{count:4}  {reason}")
    return result


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    """Tests neither wait for a real run nor hold one up, and never see the user's store."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SGXBENCH_LOCK", str(tmp_path_factory.mktemp("lock") / "lock"))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        for name in ("DB", "DRIVERS", "HOST", "CONFIG", "TOKEN", "SUITES", "NOTIFY", "URL"):
            patch.delenv(f"SGXBENCH_{name}", raising=False)
        yield


@pytest.fixture
def sgxbench(tmp_path):
    """Runs the command in the test's folder. It must give no traceback, and `status` if set."""

    def run(*arguments, status=0, env=None, **options):
        options.setdefault("stdout", subprocess.PIPE)
        done = subprocess.run(
            [sys.executable, "-m", "sgxbench", *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | (env or {}),
            stderr=subprocess.PIPE,
            text=True,
            timeout=300,
            check=False,
            **options,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert status in (None, done.returncode), done.stderr
        return done

    return run


@pytest.fixture
def until():
    """Waits for a condition."""

    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.01)

    return wait


@pytest.fixture
def on_loopback():
    """Serves a WSGI app on a free port, and gives its URL."""
    servers = []

    def start(app):
        servers.append(server := make_server("127.0.0.1", 0, app))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{server.port}"

    yield start
    for server in servers:
        server.shutdown()
