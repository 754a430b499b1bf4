"""`sgxbench ratio`."""

import json
import math
import random
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from sgxbench.analysis.statistics import paired_ratio
from sgxbench.cli import _ratio
from sgxbench.cli.main import main
from sgxbench.running.measuring import _pairing
from sgxbench.running.replies import Measurement
from sgxbench.services._ratios import is_precise
from sgxbench.store import Store

PRINTED = "--pattern", r"(\S+) ms", "--unit", "ms"


@pytest.fixture
def ratio(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_ratio, "stop_on_signals", lambda: None)

    def run(*words, status=0):
        done = CliRunner().invoke(main, ["ratio", *map(str, words)], catch_exceptions=False)
        assert done.exit_code == status, done.stderr
        return done

    return run


@pytest.fixture
def played(monkeypatch):
    """Puts a function of the job in place of each process, and lists the jobs in their order."""

    def play(value_of):
        order = []

        def run(driver, job, timeout):
            order.append(job)
            return Measurement(metrics={"time": value_of(job)})

        monkeypatch.setattr("sgxbench.running._commands.driver.CommandDriver.run", run)
        monkeypatch.setattr(_pairing, "random", random.Random(1))
        return order

    return play


def test_every_combination_comes_in_the_order_given_and_against_the_first(ratio):
    words = "n=4,2,8", "--setting", "plain", "--setting", "plain", "--blocks", 2, "--warm-up", 0
    found = json.loads(ratio(*words, *PRINTED, "--json", "--", "echo", "{n} ms", "--json").stdout)
    assert [each["params"]["n"] for each in found] == [4, 4, 2, 2, 8, 8]
    assert [each["ratio"] for each in found] == pytest.approx([1, 1, 0.5, 0.5, 2, 2])
    assert [each["setting_ratio"] for each in found] == [1] * 6
    assert found[2]["samples"] == [0.002, 0.002]
    assert found[2]["interval"] == pytest.approx([0.5, 0.5])
    assert (found[0]["setting"], found[0]["unit"], found[0]["source"]) == ("plain", "s", "measured")


def test_blocks_are_shuffled_and_paired_so_that_drift_is_no_ratio(ratio, played):
    order = played(lambda job: job.case.params["n"] * 1.5 ** ((len(order) - 1) // 2))
    [_, second] = json.loads(ratio("n=10,11", "--json", "--", "true", "{n}").stdout)
    assert second["interval"] == pytest.approx([1.1, 1.1])
    blocks = [tuple(job.case.params["n"] for job in order[i : i + 2]) for i in range(0, 22, 2)]
    assert len(order) == 22
    assert len(second["samples"]) == 10
    assert set(blocks) == {(10, 11), (11, 10)}


def test_it_goes_on_until_the_precision_or_says_that_it_did_not_get_there(ratio, played):
    noise = random.Random(2)
    played(lambda job: noise.lognormvariate(0, 0.05))
    words = "--setting", "plain", "--setting", "plain", "--json", "--precision"
    [_, second] = json.loads(ratio(*words, "2%", "--", "true").stdout)
    assert 25 < len(second["samples"]) < 100
    assert 0.018 < second["interval"][1] / second["ratio"] - 1 <= 0.02
    assert (
        "12 blocks did not reach ±0.1%" in ratio(*words, 0.1, "--blocks", 12, "--", "true").stderr
    )


def test_the_precision_holds_for_the_ratio_of_settings_too(ratio, played):
    noise = random.Random(3)
    played(lambda job: noise.lognormvariate(0, 0.05 if job.case.params["n"] == 2 else 0))
    words = "n=1,2", "--setting", "plain", "--setting", "plain", "--json", "--precision", 2
    last = json.loads(ratio(*words, "--", "true", "{n}").stdout)[-1]
    assert last["setting_interval"][1] / last["setting_ratio"] - 1 <= 0.02


@pytest.mark.parametrize("needed", [5, 15, 30])
def test_stopping_at_a_precision_keeps_the_interval_honest(needed):
    noise, covered, tries = random.Random(needed), 0, 1000
    for _ in range(tries):
        above, found = {}, None
        while not is_precise(found, 1.96 * 0.01 / math.sqrt(needed)):
            above[len(above)] = noise.lognormvariate(0, 0.01)
            found = paired_ratio(above, dict.fromkeys(above, 1.0))
        covered += found.low <= 1 <= found.high
    assert 0.92 <= covered / tries <= 0.97


def test_with_nothing_named_it_takes_each_setting_that_the_host_has(ratio, sgxbench):
    done = ratio("scan/range", "bytes=4KB", "--blocks", 2, "--json")
    taken = [each["setting"] for each in json.loads(done.stdout)]
    skipped = [
        setting
        for line in done.stderr.splitlines()
        if line.startswith("skipped ")
        for setting in line.removeprefix("skipped ").partition(":")[0].split(", ")
    ]
    assert taken[0] == "plain"
    assert sorted(taken + skipped) == ["plain", "sgx", "sgx-outside", "sim", "ssbd"]


def test_the_table_names_what_varies(ratio):
    lines = ratio("n=2,3", "k=x", "--blocks", 2, *PRINTED, "--", "echo", "{k} {n} ms").stdout
    assert [" ".join(line.split()) for line in lines.splitlines()[:6]] == [
        "echo '{k} {n} ms' k=x",
        "measured, 2 blocks",
        "",
        "setting n time (median) ratio 95% interval",
        "plain 2 2 ms 1",
        "plain 3 3 ms 1.500 1.500 to 1.500",
    ]


def test_what_is_stored_is_a_trial_with_the_same_samples(ratio, tmp_path):
    words = "scan/range", "bytes=4KB,8KB,4KB", "--blocks", 2, "--json"
    found = json.loads(ratio(*words, "--db", "r.db", "--fact", "commit=abc").stdout)
    with Store.open(tmp_path / "r.db") as store:
        kept = store.results(found[0]["run"])
    assert (kept.run.tag, kept.run.status) == ("trial", "complete")
    assert kept.run.environment["commit"] == "abc"
    samples = [list(each.values.values()) for each in kept.of("ratio", "throughput")]
    assert sorted(samples) == sorted(each["samples"] for each in found[:2])


def test_an_interrupt_keeps_and_shows_the_finished_blocks(tmp_path, until, sgxbench):
    script = "echo >> count; [ $(wc -l < count) -le 5 ] || { touch waits; sleep 300; }"
    words = [
        "--setting",
        "plain",
        "--setting",
        "plain",
        "--warm-up",
        "0",
        "--json",
        "--db",
        "r.db",
        "--",
        "sh",
        "-c",
    ]
    command = [sys.executable, "-m", "sgxbench", "ratio", *words, script]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        until((tmp_path / "waits").exists)
        process.send_signal(signal.SIGINT)
        found = json.loads(process.stdout.read())
    assert (process.returncode, len(found[1]["samples"])) == (130, 2)
    with Store.open(tmp_path / "r.db") as store:
        kept = store.results(found[0]["run"])
    assert kept.run.status == "interrupted"
    assert script in kept.samples[0].series.case.params["command"]


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("", 2, "name a benchmark"),
        ("--", 2, "name a benchmark"),
        ("sleep 1", 2, "put -- before it"),
        ("./engine", 2, "put -- before it"),
        ("rho", 2, "did you mean 'join/rho'"),
        ("join/rho build_rows=1,000", 2, "write a thousand as 1000"),
        ("join/rho threads=1,x", 2, "bad value 'x'"),
        ("join/rho threads=1,", 2, "bad value ''"),
        ("join/rho --setting nowhere", 2, "unknown setting 'nowhere'"),
        ("join/rho --metric speed", 2, "unknown metric 'speed'"),
        ("join/rho --expect 1", 2, "is for a command"),
        ("join/rho --fact a=b", 2, "needs --store"),
        ("join/rho --precision 1,5", 2, "'1,5' is not a percentage"),
        ("--setting plain --precision 1 -- true", 2, "two cases or more"),
        ("--setting sgx -- true", 2, "own_enclave"),
        ("n=1,2 -- true", 2, "nothing uses the parameter 'n'"),
        ("n=a,A -- echo {n}", 2, "differ only in case"),
        ("--unit tpmC --pattern (.) -- true", 2, "give --better"),
        ("command=a,b -- {command}", 2, "rename the parameter"),
        ("a-b=1,2 --timeout 1e18 --expect {a-b} -- echo 1", 1, "wrong answer: '1', not '2'"),
        ("--unit s -- true", 2, "go together"),
        ("--setup ' -- true", 2, "for --setup"),
        ("--setting plain -- false", 1, "in plain failed: the command exited with status 1"),
        ("--setting plain --expect 2 -- echo 1", 1, "wrong answer: '1', not '2'"),
    ],
)
def test_bad_use_is_told_and_gives_no_number(ratio, words, status, said):
    done = ratio(*words.split(), status=status)
    assert said in done.stderr
    assert not done.stdout


def test_measure_says_that_it_takes_one_setting(sgxbench):
    done = sgxbench("measure", "scan/range", "bytes=4KB", "--setting", "ssbd", "--setting", "plain")
    assert "measures only 'plain'. `sgxbench ratio`" in done.stderr
