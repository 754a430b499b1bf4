import json
import os
import signal
import subprocess
import sys
from contextlib import closing, suppress
from http.client import HTTPConnection

import pytest

from sgxbench.formats._jsonl import encoded
from sgxbench.pushing.protocol import MAX_UPLOAD_BYTES, MEDIA_TYPE

UPLOAD = {"Authorization": "Bearer the-token", "Content-Type": MEDIA_TYPE}
# As `sgxbench`, but every history counts as large enough for the worker.
SGXBENCH = (
    "from sgxbench.services import _analysis; _analysis._VALUES_AT_ONCE = 0;"
    "from sgxbench.cli.main import main; main()"
)


@pytest.fixture
def server(tmp_path):
    words = ("serve", "--port", "0", "--db", "new/central.db", "--allow-host", "Bench.Example")
    with subprocess.Popen(
        [sys.executable, "-c", SGXBENCH, *words],
        cwd=tmp_path,
        env=os.environ | {"SGXBENCH_TOKEN": "the-token"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            process.address = process.stdout.readline().split("/")[2]
            yield process
        finally:
            process.kill()


def ask(server, path, body=None, **headers):
    with closing(HTTPConnection(server.address, timeout=40)) as connection:
        # The server stops reading a body that it refuses.
        with suppress(ConnectionError):
            connection.request("POST" if body else "GET", f"/api/v1/{path}", body, headers)
        answer = connection.getresponse()
        return answer.status, json.load(answer)


def test_a_new_server_starts_empty_and_guards_its_name_and_its_limit(server, night):
    assert server.address.startswith("127.0.0.1:")
    for name in (server.address, "localhost:1", "bench.example:443"):
        assert ask(server, "health", Host=name) == (200, {"status": "ok", "writes": True})
    status, answer = ask(server, "runs", Host="other.example")
    assert (status, "--allow-host" in answer["error"]) == (400, True)

    too_large = (413, {"error": "The body is larger than the limit of 32 MiB."})
    announced = {"Content-Length": str(MAX_UPLOAD_BYTES + 1)}
    assert ask(server, "runs", b" ", **UPLOAD, **announced) == too_large
    assert ask(server, "runs", iter([b" " * 2**16] * 513), **UPLOAD) == too_large
    assert ask(server, "runs")[1]["total"] == 0
    assert ask(server, "runs", iter([encoded([night(0)])]), **UPLOAD)[1]["added_samples"] == 18
    assert ask(server, "runs", b"{".ljust(100_000), **UPLOAD)[0] == 400
    assert ask(server, "runs", encoded([night(1)]).ljust(MAX_UPLOAD_BYTES), **UPLOAD)[0] == 200


@pytest.mark.parametrize(
    ("send", "number"), [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT)]
)
def test_it_stops_cleanly_with_its_worker(server, night, send, number):
    for each in (0, 1):
        assert ask(server, "runs", encoded([night(each)]), **UPLOAD)[0] == 200
    assert ask(server, "regressions") == (200, [])
    send(server.pid, number)
    # The pipes close only when every process that has them has ended.
    errors = server.communicate(timeout=20)[1]
    assert (server.returncode, errors.splitlines()[2:]) == (0, [])
