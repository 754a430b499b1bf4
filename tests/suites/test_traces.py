"""The user's own traces."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError
from sgxbench.services._measuring import measure_case

BENCHMARK = load_catalogue().benchmarks["preload/trace"]
ROWS = [(page * page % 97 if page % 3 else page, page % 3, "rw"[page % 2]) for page in range(9000)]


@pytest.fixture
def replay(tmp_path):
    def run(text, scheme="hybrid"):
        path = tmp_path / "trace.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        files = {"trace_file": str(path), "profile_file": str(path)}
        params = BENCHMARK.resolve({**files, "resident": "64KB", "scheme": scheme})
        return measure_case(BENCHMARK, params, "plain", 1, None, False, 20).measurements[0]

    return run


def spelled(form, head="", end="\n"):
    return head + end.join(form.format(*row) for row in ROWS)


def test_three_faults_and_a_hit_cost_what_the_paper_says(replay):
    cycles = 3 * (10_000 + 44_000 + 10_000) + 4 * 1400
    metrics = replay("7\n9\n7\n20\n", "none").metrics
    assert (metrics["faults"], metrics["time"]) == (3, pytest.approx(cycles / 3.5e9))


@pytest.mark.parametrize(
    "text",
    [
        spelled("{} {} {}", "#why?\n"),
        spelled("{};{};{}", "\ufeffMy trace\r\n\r\nPage;Site;Access\r\n", "\r\n"),
        spelled('"{2}"\t"{1}"\t"{0}"', "access\tsite\tpage\n"),
        spelled("{1},{0},{2}", "site,page,access\n"),
        spelled("{:#x}, {}, {} # a remark", end="\n,,\n").upper(),
    ],
    ids=["spaces", "spreadsheet", "quoted", "reordered", "hexadecimal"],
)
def test_other_spellings_give_the_same_result(replay, text):
    clean, other = replay(spelled("{},{},{}") + "\n"), replay(text)
    assert (other.answer, other.metrics) == (len(ROWS), clean.metrics)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-1", "the page"),
        (str(2**52), "the page"),
        ("5,4096,r", "the site"),
        ("5,1,x", "the access"),
        ("5,1,r,9", "it has too many fields"),
        ("5" * 100_000, "it is longer"),
    ],
    ids=lambda each: each[:12],
)
def test_a_bad_line_is_refused_with_its_number(replay, line, cause):
    with pytest.raises(UsageError, match=f"line 9001: {cause}"):
        replay(spelled("{},{},{}") + f"\n{line}\n1\n")


@pytest.mark.parametrize("head", ["", "page,site,access\n"])
@pytest.mark.parametrize("page", ["NaN", "", "n/a", "#DIV/0!", "\uff11"])
def test_a_bad_first_access_does_not_pass_for_a_title(replay, head, page):
    with pytest.raises(UsageError, match=f"line {1 + bool(head)}: "):
        replay(f"{head}{page},0,r\n1,0,r\n")


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([*'019,; \t"#rw\r\n\n\0\xff', "0x", "page", "site", "9" * 19])))
def test_any_text_is_replayed_or_refused(replay, pieces):
    text = "".join(pieces).encode("latin-1")
    try:
        accesses = replay(text).answer
    except UsageError as error:
        assert "trace.csv" in str(error)  # noqa: PT017
    else:
        assert 1 <= accesses <= text.count(b"\n") + 1
