import pytest

from sgxbench._units import base_unit, in_base_unit
from sgxbench.formats.times import parse_time

HEADER = "host,time,benchmark,setting,unit,value"
NIGHT = "2025-03-04T02:00:00Z"


def table(*values, time=NIGHT, unit="s", more=""):
    return "\n".join([HEADER + more, *(f"a,{time},b,sgx,{unit},{value}" for value in values)])


def test_the_same_samples_in_any_spelling_add_nothing(lab):
    assert "3 new" in lab.take(table(0.0011, 0.0013, 0.0011))
    for again in (
        table(1.3, 1.1, 1.1, unit="ms", time="2025-03-04 03:00+01:00").replace("\n", "\r\n"),
        "\ufeffMy title\n\n" + table(1100, unit="us").replace(",", ";").replace(HEADER[:4], "HOST"),
        table('"0,0013"', "NaN", time="4 Mar 2025 2:00 AM"),
    ):
        said = lab.take(again)
        assert "0 new" in said
    assert "read as UTC" in said
    assert "NaN or infinite (1)" in said
    assert lab.values() == [{("b", "time"): [0.0011, 0.0013, 0.0011]}]


def test_a_longer_file_adds_the_rest_and_a_differing_one_nothing(lab):
    lab.take(table(2, 1))
    assert "2 new" in lab.take(table(1, 3, 2, 1))
    assert "already holds" in lab.take(table(1, 9), status=2)
    assert "already holds" in lab.take(table("9,0", more=",repetition"), status=2)
    assert lab.values() == [{("b", "time"): [2, 1, 3, 1]}]


def test_a_run_has_one_microcode_however_it_is_spelled(lab):
    lab.take(table("1,0xD0003D1", "2,218104785", more=",microcode"))
    assert "0 new" in lab.take(table(1), "--microcode", "0d0003d1")
    assert "'0xd0003e7'" in lab.take(table("1,0xd0003e7", more=",microcode"), status=2)
    assert lab.runs()[0].run.environment == {"microcode": "0xd0003d1"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table(1, "fast"), "line 3: bad value 'fast'"),
        (table("", "n/a"), "none of its rows holds a finite value"),
        (table(-1), "line 2: bad value '-1'"),
        (table("1e999"), "line 2: bad value '1e999'"),
        (table('"1,234"'), "thousands"),
        (table('"1,5"', 1.234), "line 3: bad value '1.234'"),
        (table(1, time="03/04/2025"), "--date-order"),
        (table(1, time="2025-02-30"), "line 2: bad value '2025-02-30'"),
        (table(1, time=""), "line 2: bad value '' for time"),
        (table(1).replace("sgx", "sgz"), "'sgz'"),
        (table(1).replace("unit", "units"), "lacks the column 'unit'"),
        (table("1,yes", more=",simulated"), "for simulated"),
        (table("1,threads", more=",params"), "key=value"),
        (table("1,threads=2\0", more=",params"), "line 2"),
        (table("1,0x1", "1,0x2", more=",microcode"), "line 3: bad value '0x2'"),
        (table("1,0", "2,0", more=",repetition"), "line 3: bad value '2'"),
    ],
)
def test_a_bad_file_is_refused_whole(lab, text, message):
    assert message in lab.take(text, status=2)
    assert not lab.db.exists()


def test_a_line_past_the_limit_is_refused_at_once(lab, tmp_path):
    with (path := tmp_path / "large.csv").open("wb") as file:
        file.truncate(2**31)
    assert "line of it is larger than the limit of 32 MiB" in lab.command("import", path, status=2)


def test_a_run_whose_rows_lie_far_apart_is_put_together(lab, other, monkeypatch):
    monkeypatch.setattr("sgxbench.formats.csv_reader._ROWS_IN_MEMORY", 2)
    assert "5 new" in lab.take(table(3, 1, 3, 2, 5))
    assert lab.values() == [{("b", "time"): [3, 1, 3, 2, 5]}]
    said = other.take(table("1,0", "2,1", "7,0", more=",repetition"), status=2)
    assert "both 1.0 and 7.0 as repetition 0" in said
    assert "2 new" in other.take(table("1,0", "2,1", "1,0", more=",repetition"))


@pytest.mark.parametrize(
    ("text", "order", "utc"),
    [
        ("03/04/2025", "dmy", "2025-04-03T00:00"),
        ("03/04/25 12:30 AM", "mdy", "2025-03-04T00:30"),
        ("25.03.2025 14:00", None, "2025-03-25T14:00"),
        ("2015/03/17-18:40:25", None, "2015-03-17T18:40"),
        ("2025-03-04T23:00:00.123456789-0530", None, "2025-03-05T04:30"),
    ],
)
def test_times(text, order, utc):
    assert parse_time(text, order)[0].isoformat().startswith(utc)


@pytest.mark.parametrize(
    ("unit", "base", "value"),
    [
        ("MB/s", "B/s", 1.1e6),
        ("KiB/s", "B/s", 1126.4),
        ("M rows/s", "rows/s", 1.1e6),
        ("rows/ms", "rows/s", 1100),
        ("µs", "s", 1.1e-6),
        ("Mb/s", "Mb/s", 1.1),
    ],
)
def test_units(unit, base, value):
    assert (base_unit(unit)[0], in_base_unit("1.1", unit)) == (base, value)


def test_hosts_that_differ_only_in_letter_case_get_a_notice(lab):
    assert "kept apart" not in lab.take(table(1))
    assert "'A' and 'a' are kept apart" in lab.take(table(1), "--host", "A")
