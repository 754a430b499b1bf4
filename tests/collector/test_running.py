"""`sgxbench run`, with a scripted driver. The mutex suite's smoke run is 3 cases x 2 x 2."""

import os
import resource
import signal
from pathlib import Path

import pytest

SMALL = ("run", "mutex", "--profile", "smoke")


def samples(results):
    return {each.series: dict(each.values) for each in results.samples}


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.fixture
def interrupted(stand_in, background, until, db):
    """Signals a run's process group while its fifth case is in the driver."""

    def interrupt(number=signal.SIGINT):
        stand_in.script(hang_at=5)
        process = background(*SMALL)
        until(lambda: len(stand_in.log()) == 5)
        os.killpg(process.pid, number)
        _, errors = process.communicate(timeout=60)
        stand_in.script()
        return process.returncode, errors

    return interrupt


def test_each_block_and_setting_gets_a_fresh_process_in_shuffled_order(sgxbench, stand_in, stored):
    done = sgxbench(*SMALL, "--blocks", 24, "--tag", "trial", "--host", "rack 1")

    settings = list({entry["pid"]: entry["setting"] for entry in stand_in.log()}.values())
    assert len(settings) == 48
    blocks = set(zip(settings[::2], settings[1::2], strict=True))
    assert blocks == {("plain", "ssbd"), ("ssbd", "plain")}
    [results] = stored()
    assert (results.run.status, results.run.tag, results.run.host) == (
        "complete",
        "trial",
        "rack 1",
    )
    assert results.run.environment["isa_level"] == "avx2"
    firsts = {entry["pid"]: entry["request"] for entry in reversed(stand_in.log())}
    firsts = [str(request) for request in firsts.values()]
    assert len(set(firsts)) == 3
    assert firsts[::2] == firsts[1::2]
    assert len(results.samples) == 3 * 2 * 2
    assert all(list(each.values) == list(range(24)) for each in results.samples)
    assert all(e.proofs == {"setting": e.case.setting} for e in results.evidence)
    assert "left" in done.stderr
    assert "288 samples" in done.stdout


def test_a_key_has_no_all_and_no_optional_default_but_the_driver_gets_them(
    sgxbench, stand_in, stored
):
    sgxbench(*SMALL, "--cpus", 1, "--level", "baseline")

    [results] = stored()
    params = results.samples[0].series.case.params
    assert (params["threads"], params["build_rows"]) == (1, 2**17)
    assert "seed" not in params
    assert {"seed=1", "build_file=", "threads=1"} <= set(stand_in.log()[0]["request"])
    assert results.run.environment["isa_level"] == "baseline"


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("crash", "crashed (User defined signal 1): last words"),
        ("hang", "no answer in 2 s"),
        ("wrong", "wrong answer: as scripted"),
        ("babble", "'not JSON'"),
        ("infinite", "Infinity"),
    ],
)
def test_a_failing_case_is_recorded_once_and_the_rest_still_run(
    sgxbench, stand_in, stored, fault, reason
):
    stand_in.script(faults={"queue=spin-lock": fault})

    done = sgxbench(*SMALL, "--setting", "plain", "--timeout", 2, status=1)

    [results] = stored()
    [gap] = results.gaps
    assert (results.run.status, gap.kind) == ("failed", "failed")
    assert reason in gap.reason
    assert reason in done.stderr
    assert {each.series.case.params["queue"] for each in results.samples} == {"lock-free", "mutex"}
    assert all(len(each.values) == 2 for each in results.samples)
    log = stand_in.log()
    assert len(log) == 5
    faulty = next(i for i, entry in enumerate(log) if "queue=spin-lock" in entry["request"])
    assert log[faulty]["pid"] != log[faulty + 1]["pid"]
    assert not any(alive(entry["pid"]) for entry in log)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_resumed_run_has_the_samples_of_an_unbroken_one(
    sgxbench, stand_in, stored, interrupted, until, tmp_path, number
):
    status, errors = interrupted(number)

    [partial] = stored()
    assert sum(len(each.values) for each in partial.samples) == 4 * 2
    if number != signal.SIGKILL:
        assert (status, partial.run.status) == (130, "interrupted")
        assert "--resume" in errors
    until(lambda: not alive(stand_in.log()[-1]["pid"]))

    sgxbench("run", "--resume")
    assert len(stand_in.log()) == 12 + 1
    sgxbench(*SMALL, "--db", "unbroken.db")
    [resumed], [unbroken] = stored(), stored(tmp_path / "unbroken.db")
    assert (resumed.run.uuid, resumed.run.status) == (partial.run.uuid, "complete")
    assert samples(resumed) == samples(unbroken)
    assert {gap.case.setting for gap in resumed.gaps} == {"sgx"}
    assert "block 1 of queue-contention was interrupted" in resumed.run.warnings[-1]

    assert "nothing is left" in sgxbench(*SMALL, "--resume").stderr
    assert stored() == [resumed]


def test_a_changed_environment_starts_one_new_run(sgxbench, stand_in, stored, interrupted):
    interrupted()
    stand_in.script(suite_code="def")

    assert "suite_code, from 'abc' to 'def'" in sgxbench("run", "--resume").stderr
    assert "nothing is left" in sgxbench("run", "--resume").stderr
    old, new = stored()
    assert (old.run.status, new.run.status, new.run.profile) == ("interrupted", "complete", "smoke")
    assert sum(len(each.values) for each in new.samples) == 12 * 2


def test_a_run_without_each_suites_code_resumes_under_a_build_with_it(
    sgxbench, stand_in, stored, interrupted
):
    interrupted()
    stand_in.suite_codes("abc", mutex="m")

    assert "resuming" in sgxbench("run", "--resume").stderr
    [results] = stored()
    assert results.run.status == "complete"
    assert "suite_code.mutex" not in results.run.environment


def test_a_run_and_its_modelled_twin_state_the_code_of_every_suite(sgxbench, stand_in, stored):
    stand_in.suite_codes("abc", mutex="m", join="j")

    sgxbench("run", "preload", "--profile", "smoke", "--blocks", 1)

    facts = {each.run.source: each.run.environment for each in stored()}
    code = {"suite_code": "abc", "suite_code.mutex": "m", "suite_code.join": "j"}
    assert facts["modelled"] == code
    assert facts["measured"].items() > code.items()


def test_the_digests_of_another_build_label_no_run(sgxbench, stand_in, db):
    stand_in.suite_codes("def", mutex="m")

    assert "suite_codes.json is from another build" in sgxbench(*SMALL, status=1).stderr
    assert not db.exists()


def test_a_rebuild_stops_the_run_before_the_new_driver_measures(
    stand_in, background, until, stored
):
    stand_in.script(hang_at=3)
    process = background(*SMALL)
    until(lambda: len(stand_in.log()) == 3)
    stand_in.script(suite_code="def")
    os.kill(stand_in.log()[-1]["pid"], signal.SIGKILL)

    _, errors = process.communicate(timeout=60)
    assert "rebuilt during the run" in errors
    assert (process.returncode, len(stand_in.log())) == (1, 3)
    assert stored()[0].run.status == "interrupted"


def test_resume_or_start_continues_only_the_same_request(sgxbench, stored, interrupted):
    interrupted()

    sgxbench(*SMALL, "--blocks", 1, "--resume-or-start")
    assert [each.run.status for each in stored()] == ["interrupted", "complete"]
    sgxbench(*SMALL, "--resume-or-start")
    assert [each.run.status for each in stored()] == ["complete"] * 2
    sgxbench(*SMALL, "--resume-or-start")
    assert [each.run.status for each in stored()] == ["complete"] * 3


def test_resume_takes_a_new_timeout_and_refuses_other_options(sgxbench, stored, interrupted):
    interrupted()

    assert "other options (blocks)" in sgxbench("run", "--resume", "--blocks", 9, status=2).stderr
    sgxbench("run", "--resume", "--timeout", 600)
    assert "nothing is left" in sgxbench("run", "join", "--resume").stderr
    assert [each.run.status for each in stored()] == ["complete"]


def test_a_run_that_measures_nothing_fails(sgxbench, stand_in, db):
    assert "every case was skipped" in sgxbench(*SMALL, "--memory", "1KB", status=1).stderr


def test_resuming_with_no_store_does_nothing(sgxbench, stand_in, db):
    assert "nothing is left" in sgxbench("run", "--resume").stderr
    assert not db.exists()


def test_a_second_run_waits_for_the_first(stand_in, background, until, db):
    stand_in.script(hang_at=1)
    first = background(*SMALL)
    until(stand_in.log)
    second = background(*SMALL, "--db", "other.db")

    assert "waiting" in second.stderr.readline()
    assert len(stand_in.log()) == 1
    first.kill()
    second.communicate(timeout=60)
    assert (second.returncode, len(stand_in.log())) == (0, 13)


def test_a_full_disk_loses_no_sample_and_the_run_resumes(sgxbench, stand_in, stored):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    done = sgxbench(*SMALL, status=1, preexec_fn=limit)

    assert "the disk is full" in done.stderr.splitlines()[-1]
    [partial] = stored()
    assert sum(len(each.values) for each in partial.samples) == 2 * (len(stand_in.log()) - 1) > 0
    sgxbench("run", "--resume")
    [resumed] = stored()
    assert sum(len(each.values) for each in resumed.samples) == 12 * 2


def test_a_dry_run_prints_time_memory_and_skips_and_makes_no_store(sgxbench, stand_in, db):
    done = sgxbench(*SMALL, "--dry-run", "--memory", "512m")

    # Four processes, each with one set-up of 2 s and two cases of 1 s.
    assert "4 cases to run: about 16 s, with a peak of 1 MiB" in done.stdout
    assert "it needs 1 GiB of memory, and 512 MiB may be used" in done.stdout
    assert not db.exists()
    assert stand_in.log() == []


def test_a_setting_that_the_host_lacks_is_skipped_unless_asked_for(sgxbench, stand_in, stored, db):
    stand_in.script(lacks="ssbd")

    assert "does not offer it" in sgxbench(*SMALL, "--setting", "ssbd", status=2).stderr
    assert not db.exists()
    sgxbench(*SMALL)
    [results] = stored()
    assert [gap.kind for gap in results.gaps if gap.case.setting == "ssbd"] == ["skipped"] * 3
    assert {each.series.case.setting for each in results.samples} == {"plain"}


def test_all_and_its_number_are_one_case(sgxbench, stand_in, stored):
    sgxbench("run", "--experiment", "scan-threads", "--profile", "smoke", "--cpus", 1)

    assert len(stand_in.log()) == 4
    assert len(stored()[0].evidence) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["joins"], "unknown suite 'joins': did you mean 'join'?"),
        (["--profile", "fast"], "unknown profile 'fast'"),
        (["--experiment", "x"], "unknown experiment 'x'"),
        (["scan", "--experiment", "rho-phases"], "is in the suite 'join'"),
        (["--setting", "ssdb"], "did you mean 'ssbd'?"),
        (["--setting", "gramine"], "'gramine' is not available"),
        (["--level", "avx512"], "cannot run the level 'avx512'"),
        (["--cpus", "0"], "bad value '0' for --cpus"),
        (["--memory", "lots"], "'lots' is not a size"),
        (["--timeout", "nan"], "'nan' is not a number"),
        (["--host", ""], "bad value '' for --host"),
    ],
)
def test_bad_usage_is_refused_before_a_store_is_made(sgxbench, stand_in, db, arguments, message):
    assert message in sgxbench("run", *arguments, status=2).stderr
    assert not db.exists()
