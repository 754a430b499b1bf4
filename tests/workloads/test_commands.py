"""A command as a benchmark."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from sgxbench.analysis.vocabulary import vocabulary_of
from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError, WorkError
from sgxbench.records import Case, Params
from sgxbench.running._commands.programs import program_facts
from sgxbench.running._commands.supervisor import _whole

ENGINE = 'command = ["./engine"]\n'
RATE = ENGINE + "metrics.rate = { unit = 'rows/s', title = 'Rate', pattern = '(\\S+) rows/s' }\n"
ROWS = "params.rows = { type = 'int', default = 7, help = '' }\n"
# It leaves the session, and its parent ends, as with a database server.
DAEMON = "(setsid sh -c 'echo $$ > pid.new; mv pid.new pid; exec sleep 300' &)\n"
DAEMON += "until [ -e pid ]; do sleep 0.01; done\n"


def alive(folder):
    stat = Path("/proc", (folder / "pid").read_text().strip(), "stat")
    try:
        return stat.read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_words_reach_the_command_with_no_shell_and_metrics_are_in_base_units(suite, measured):
    folder = suite(
        ROWS
        + """command = ["./engine", "--rows={rows}", "{setting} $HOME; {print}"]
        metrics.query = { unit = "ms", title = "Query", pattern = 'took ([0-9.]+)' }
        metrics.rate = { unit = "Mrows/s", title = "Rate", pattern = '^rate (.*)$' }
        metrics.whole = { unit = "s", title = "Wall time" }""",
        'printf "%s\\n" "$@" > words; echo took 9; echo took 1.1; echo rate 2.5 >&2; sleep 0.05',
    )
    result = measured(rows="1e3")
    assert (folder / "words").read_text() == "--rows=1000\nplain $HOME; {print}\n"
    assert result.metrics.pop("whole") >= 0.05
    assert result.metrics == {"query": 0.0011, "rate": 2.5e6}
    assert result.proofs == {"ssbd": "off", "answer": "unchecked"}
    metrics = load_catalogue().benchmarks["mine/query"].metrics.values()
    assert [(m.unit, m.better) for m in metrics][:2] == [("s", "lower"), ("rows/s", "higher")]


@pytest.mark.parametrize(
    ("rest", "engine", "said"),
    [
        (ENGINE, "echo one; echo two >&2; exit 3", r"status 3; .* ends 'one', .* end 'two'"),
        (ENGINE, "echo last; kill -SEGV $$", r"Segmentation fault.*'last'"),
        (ENGINE, "kill 0", "Terminated"),
        (ENGINE + "timeout = 1", "echo stuck; sleep 300", r"stopped after 1 s.*'stuck'"),
        (ENGINE + "timeout = 0.3", "yes", r"stopped after 0.3 s"),
        ('command = ["./absent"]', "", r"did not start: './absent': No such file"),
        (ENGINE + 'setup = ["false"]', "", "the set-up exited with status 1; it printed nothing"),
        (RATE, "printf 'no\\377 rate\\033'", r"rate matches nothing; .*'no. rate\\x1b'"),
        (RATE, "echo 1,234 rows/s", "'1,234', which is not a number"),
        (RATE.replace("\\S", "[0-9]"), "echo 1,234 rows/s", "'1,234', which is not a number"),
        (RATE, "echo nan rows/s", "'nan', which is not a number"),
        (RATE, "echo -5 rows/s", "not a time or rate of 0 or more"),
        (ENGINE + "answer.expected = 42", "echo 42; echo 41", "wrong answer: '41', not '42'"),
        (ENGINE + "answer.expected = 42", "", "the answer's pattern matches nothing"),
        (ENGINE + 'answer = {}\nsetup = ["echo", "4"]', "echo 5", "wrong answer: '5', not '4'"),
        (ENGINE + 'answer = {}\nsetup = ["true"]', "", "nothing that the set-up printed"),
    ],
)
def test_a_failure_names_its_cause_and_shows_the_outputs_end(suite, measured, rest, engine, said):
    suite(rest, engine)
    with pytest.raises(WorkError, match=said):
        measured()


@pytest.mark.parametrize(
    ("pattern", "text", "found"),
    [
        ("([0-9.]+) rows", "1.2e+06 rows", "1.2e+06"),
        ("([0-9.]+) rows", "at 1,000,500 rows", "1,000,500"),
        (r"(\d+) ms", "took 12.75 ms", "12.75"),
        (r"(\d+) ms", "took .75 ms", ".75"),
        (r"(\d+) ms", "gain=-75 ms", "-75"),
        (r"took (\d+)", "took 3.5E-2.", "3.5E-2"),
        (r"took (\d+)", "took 35, or so", "35"),
        (r"(\d+) ms", "waiting...75 ms", "75"),
        (r"(\d+) ms", "query-75 ms", "75"),
        (r",(\d+),", "1,20,300", "20"),
        ("is (no)", "is no1", "no"),
    ],
)
def test_part_of_a_number_is_never_taken_for_it(pattern, text, found):
    assert _whole(re.search(pattern, text)) == found


def test_a_value_is_found_after_more_output_than_is_kept(suite, measured):
    suite(RATE.replace("\\S+", "[0-9]+"), "yes | head -c 34000000; echo 12 rows/s")
    assert measured().metrics == {"rate": 12}


def test_the_answer_may_follow_a_parameter_or_the_set_up(suite, measured):
    for rest in ('answer.expected = "{rows}"', 'answer = {}\nsetup = ["echo", "{rows}"]'):
        suite(ENGINE + ROWS + rest, "echo 7")
        result = measured()
        assert (result.answer, result.proofs["answer"]) == (7, "checked")
        with pytest.raises(WorkError, match="wrong answer"):
            measured(rows=8)


def test_the_set_up_is_off_the_clock_and_shares_its_folders(suite, measured):
    folder = suite(
        """command = ["./engine", "{folder}", "{cache}"]
        setup = ["sh", "-c", "date +%s.%N > {folder}/a; sleep 0.3; date +%s.%N > {cache}/b"]""",
        'cat "$1/a" "$2/b" > times; echo "$1" > temporary',
    )
    seconds = measured().metrics["time"]
    first, second = map(float, (folder / "times").read_text().split())
    ended = float(subprocess.check_output(["date", "+%s.%N"]))
    assert first + 0.3 <= second <= ended - seconds
    assert not Path((folder / "temporary").read_text().strip()).exists()


@pytest.mark.parametrize("end", ["exit 0", "exit 1", "sleep 300"])
def test_no_process_outlives_the_command(suite, measured, end):
    folder = suite(ENGINE + "timeout = 2", DAEMON + end)
    try:
        measured()
    except WorkError:
        assert end != "exit 0"
    assert not alive(folder)


def test_a_server_of_the_set_up_lasts_until_the_command_ends(suite, measured):
    folder = suite('command = ["sh", "-c", "kill -0 $(cat pid)"]\nsetup = ["./engine"]', DAEMON)
    measured()
    assert not alive(folder)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_collector(suite, until, how):
    folder = suite(ENGINE, DAEMON + "sleep 300")
    words = [sys.executable, "-m", "sgxbench", "ratio", "mine/query", "--setting", "plain"]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as collector:
        until((folder / "pid").exists)
        assert alive(folder)
        collector.send_signal(how)
    until(lambda: not alive(folder))


def test_a_command_is_pinned_only_if_it_names_its_threads(suite, measured):
    rest = ENGINE + "metrics.cpus = { unit = 'B', title = '', pattern = '(\\d+)' }\n"
    suite(rest + "params.threads = { type = 'threads', default = 1, help = '' }", "nproc")
    assert measured().metrics == {"cpus": 1}
    most = measured(threads="all").metrics["cpus"]
    suite(rest, "nproc")
    assert most <= measured().metrics["cpus"] <= len(os.sched_getaffinity(0))


def test_the_command_itself_is_in_the_setting(suite, measured):
    folder = suite(ENGINE, "grep Speculation_Store_Bypass /proc/self/status > state")
    try:
        result = measured("ssbd")
    except UsageError as error:
        pytest.skip(str(error))
    assert result.proofs["ssbd"] == "on"
    assert "mitigated" in (folder / "state").read_text()


def test_a_programs_own_enclave_is_marked_as_declared(suite, measured):
    declared = 'own_enclave = { sim = ["./engine", "inside"], sgx = ["./engine"] }'
    folder = suite(ENGINE + declared, 'echo "$1" > word')
    assert measured("sim").proofs["enclave"] == "declared"
    assert (folder / "word").read_text() == "inside\n"
    assert "enclave" not in measured().proofs
    notes = vocabulary_of(load_catalogue()).notes([Case("", "mine/query", Params(), "sgx")])
    assert "declared, not proved" in notes[0]
    if not Path("/dev/sgx_enclave").exists():
        with pytest.raises(UsageError, match="'sgx' is not available"):
            measured("sgx")


def test_the_digest_follows_the_program_and_neither_its_data_nor_its_place(suite, monkeypatch):
    folder = suite(
        """command = ["sh", "{way}.sh", "out.txt"]
        setup = ["sh", "load.sh"]
        program = ["lib/**"]
        params.way = { type = "choice", choices = ["a", "b"], default = "a", help = "" }"""
    )
    (folder / "lib/deep/__pycache__").mkdir(parents=True)

    def digest():
        return program_facts(load_catalogue().benchmarks.values())

    seen = [digest()]
    counted = "a.sh", "b.sh", "lib/deep/x.so", "load.sh"
    for name in (*counted, "out.txt", "c.sh", "lib/deep/__pycache__/x.pyc"):
        (folder / name).write_text(name)
        seen.append(digest())
    assert [each != seen[i] for i, each in enumerate(seen[1:])] == [True] * 4 + [False] * 3
    (moved := folder.parent / "else [where]/mine").parent.mkdir()
    monkeypatch.setenv("SGXBENCH_SUITES", str(folder.rename(moved)))
    assert digest() == seen[-1]
    assert list(digest()) == ["program.mine/query"]


def test_the_digest_follows_how_the_output_is_read_and_tells_of_a_missing_file(suite, capsys):
    digests = set()
    for rest in (RATE, RATE.replace("= 'rows", "= 'Mrows"), RATE.replace("S+", "d+")):
        suite(rest + 'program = ["libabsent.so"]')
        digests |= {*program_facts(load_catalogue().benchmarks.values()).values()}
    assert len(digests) == 3
    assert capsys.readouterr().err.count("no file is 'libabsent.so'") == 1
