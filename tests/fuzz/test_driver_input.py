"""The native driver answers any line with one line of JSON, and lives on."""

import json
import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sgxbench.definitions import load_catalogue
from sgxbench.host.limits import read_limits
from sgxbench.host.topology import read_topology
from sgxbench.running.drivers import describe, find_driver
from sgxbench.running.planning._resources import bound, place
from sgxbench.running.process import request_line

CATALOGUE = load_catalogue()
CASES = {
    point.benchmark: point.params
    for experiment in CATALOGUE.experiments.values()
    for point in reversed(experiment.points["smoke"])
    if not CATALOGUE.benchmarks[point.benchmark].script
}
SMALL_BYTES, SHORT_SECONDS = 2**27, 0.05


@pytest.fixture(scope="module")
def ask():
    command = [find_driver(f"sgxbench-native-{describe().levels[-1]}"), "--setting", "plain"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as driver:
        driver.stdout.readline()

        def reply(line):
            driver.stdin.write(line.replace("\n", " ").encode() + b"\n")
            driver.stdin.flush()
            return json.loads(driver.stdout.readline().decode(errors="replace"))

        yield reply
        driver.kill()


@given(data=st.data())
def test_a_damaged_request(damaged, ask, tmp_path_factory, data):
    benchmark = CATALOGUE.benchmarks[data.draw(st.sampled_from(sorted(CASES)))]
    placement = place(benchmark, CASES[benchmark.name], bound(read_topology(), read_limits()))
    line = os.fsdecode(request_line("", benchmark.name, placement.params, placement.cpus)).strip()
    assert ask(f"needs\t{line}")["status"] == "ok"
    line = data.draw(damaged(line))
    needs = ask(f"needs\t{line}")
    assert needs["status"] in ("ok", "invalid", "skipped"), needs
    # As the collector does, it runs only what the driver says will fit.
    if needs["status"] == "ok" and (
        needs["memory_bytes"] < SMALL_BYTES
        and needs["seconds"] + needs["setup_seconds"] < SHORT_SECONDS
    ):
        folder = tmp_path_factory.getbasetemp()
        result = ask(f"run\t{line}\tspare_bytes={SMALL_BYTES}\tfolder={folder}")
        assert result["status"] in ("ok", "invalid", "skipped"), result
