"""Numbers, parameters and dates, as people type them and spreadsheets show them."""

import json
import random
from datetime import datetime, timedelta, timezone

import pytest

from sgxbench.records import Case, Params, Run, RunResults, Samples, Series
from sgxbench.store import Store


def table(*values, separator=";", params="", time="2025-03-04T02:00Z"):
    rows = [["host", "time", "benchmark", "setting", "unit", "params", "value"]]
    rows += [["a", time, "b", "sgx", "s", f'"{params}"', f'"{value}"'] for value in values]
    return "\n".join(map(separator.join, rows))


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    "text",
    ["1,234.5", "1.234,5", "1 234,5", "1\xa0234.5", "1\u202f234,5", "1'234.5", "1’234,5"],
)
def test_thousands_may_be_set_apart(lab, text, separator):
    lab.take(table(950, text, separator=separator))
    assert lab.values() == [{("b", "time"): [950, 1234.5]}]


@pytest.mark.parametrize(
    ("separator", "texts", "values", "notice"),
    [
        (";", ["1.200", "950", "0,5"], [1200, 950, 0.5], "'1.200' in line 2 was read as 1200,"),
        (";", ["1.200.000", "1.200"], [1200000, 1200], "'1.200' in line 3 was read as 1200,"),
        (",", ["1,200", "950.5"], [1200, 950.5], "'1,200' in line 2 was read as 1200,"),
        ("\t", ["1.200", "1.350"], [1.2, 1.35], "'1.200' in line 2 was read as 1.200,"),
        (";", ["1.200", "950", "0.125"], [1.2, 950, 0.125], None),
        (";", ["1,200", "950", "1,2E+03"], [1.2, 950, 1200], None),
        (";", ["1 200", "950"], [1200, 950], None),
        (",", ["1.200", "950"], [1.2, 950], None),
    ],
)
def test_the_other_numbers_show_the_decimal_mark(lab, separator, texts, values, notice):
    said = lab.take(table(*texts, separator=separator))
    assert lab.values() == [{("b", "time"): values}]
    assert notice in said if notice else "thousands" not in said


@pytest.mark.parametrize(
    ("separator", "texts", "message"),
    [
        (";", ["950", "1.200"], "line 3: bad value '1.200' for value: expected 1200 or 1.2000"),
        (";", ["1.200", "1.350"], "its point could mark thousands"),
        ("\t", ["1.200", "950"], "its point could mark thousands"),
        (";", ["1,200", "950"], "its comma could mark thousands"),
        (";", ["1,234.5", "1.234,5"], "expected a decimal point, as in line 2"),
        (";", ["12,34.5"], "expected a number"),
        (";", ["1 2"], "expected a number"),
        (";", ["1,234 567"], "expected a number"),
    ],
)
def test_a_number_in_doubt_is_refused(lab, separator, texts, message):
    said = lab.take(table(*texts, separator=separator), status=2)
    assert message in said
    assert not lab.db.exists()


def test_a_row_with_no_value_is_left_out_and_counted(lab):
    said = lab.take(table("", 1, "n/a", "#N/A", "—", "#DIV/0!", "NaN", 2))
    assert "empty or n/a (5)" in said
    assert "NaN or infinite (1)" in said
    assert lab.values() == [{("b", "time"): [1, 2]}]


@pytest.mark.parametrize("space", "\xa0\u2009\u202f\u3000\u200b", ids=ascii)
def test_any_space_sets_parameters_apart_unless_it_is_quoted(lab, space):
    lab.take(table(1, params=f"rows=5{space}threads=2 name='a{space}#b'"))
    params = lab.runs()[0].samples[0].series.case.params
    assert params == {"rows": 5, "threads": 2, "name": f"a{space}#b"}


@pytest.mark.parametrize("params", ["rows=5,threads=2", "rows=5; threads=2"])
def test_a_comma_between_parameters_gets_a_notice(lab, params):
    assert "'rows' has a comma or semicolon" in lab.take(table(1, params=params))


def test_an_export_of_numbers_that_look_grouped_comes_back_exactly(lab, other):
    luck = random.Random(1)
    values = dict(enumerate(luck.randrange(1001, 999_999, 10) / 1000 for _ in range(50)))
    case = Case("e", "b", Params({"name": "a\xa0b=c", "list": "1,b=2"}), "sgx")
    samples = (Samples(Series("a", "measured", case, "time", "s", "lower"), values),)
    uuid = "abcdef00-0000-4000-8000-000000000000"
    with Store.open(lab.db, create=True) as store:
        store.add(RunResults(Run(uuid, "a", None, "measured", {}), samples))
    assert "thousands" not in other.take(lab.export("csv"))
    assert other.runs()[0].samples == samples


def test_a_run_in_the_future_gets_a_notice_in_every_format(lab, other):
    notice, time = "dated in the future, in March 2205", "2205-03-04T02:00Z"
    soon = datetime.now(timezone.utc) + timedelta(hours=14)
    assert "is dated" not in lab.take(table(1, time=soon.isoformat()))
    assert notice in lab.take(table(1, time=time))
    assert notice in other.take(lab.export())
    google = {"context": {"date": time}, "benchmarks": [{"name": "g", "real_time": 1}]}
    assert notice in lab.take(json.dumps(google))
    hyperfine = {"results": [{"command": "h", "times": [1]}]}
    assert notice in lab.take(json.dumps(hyperfine), "--time", time)
