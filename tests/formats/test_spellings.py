"""Units and revisions, as other tools write them."""

import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.formats.readers import read_file
from sgxbench.formats.source import Options


def table(column, *cells, nightly=True):
    unit = ("", "") if column == "unit" else (",unit", ",s")
    rows = (f"h,2025-01-0{1 + n * nightly},b,sgx,1,{c}{unit[1]}" for n, c in enumerate(cells))
    return "\n".join([f"host,time,benchmark,setting,value,{column}{unit[0]}", *rows])


@pytest.mark.parametrize(
    ("one", "other", "factor", "better"),
    [
        ("qps", "queries/s", 1, "higher"),
        ("tps", "kTPS", 1e3, "higher"),
        ("IOPS", "MIOPS", 1e6, "higher"),
        ("GFLOPS", "TFLOP/s", 1e3, "higher"),
        ("MBps", "GB/s", 1e3, "higher"),
        ("rows per second", "Mrows/s", 1e6, "higher"),
        ("req/s", "kreq/s", 1e3, "higher"),
        ("ns/op", "us/op", 1e3, "lower"),
        ("ms/query", "seconds per query", 1e3, "lower"),
        ("B/op", "KiB/op", 1024, "lower"),
    ],
)
def test_two_units_make_one_series(lab, one, other, factor, better):
    assert "which way" not in lab.take(table("unit", one, other))
    first, second = (run.samples[0] for run in lab.runs())
    assert (first.series, first.series.better) == (second.series, better)
    assert second.values[0] / first.values[0] == pytest.approx(factor)


def test_an_unknown_unit_needs_a_direction(lab, other):
    text = table("unit", "score")
    assert "'score' does not say which way" in lab.take(text)
    assert "which way" not in other.take(text.replace("unit", "unit,better") + ",higher")


@pytest.mark.parametrize("nightly", [True, False])
@pytest.mark.parametrize(
    ("cells", "revision"),
    [
        (("0x5003604", "83899908"), "0x5003604"),
        (("240", "0xf0", "240.0"), "0xf0"),
        (("240", "0x240"), "0x240"),
        (("240",), "0x240"),
        (("218104720.0",), "0xd000390"),
    ],
)
def test_bare_digits_follow_the_file(lab, cells, revision, nightly):
    lab.take(table("microcode", *cells, nightly=nightly))
    assert {each.run.environment["microcode"] for each in lab.runs()} == {revision}


def test_bare_digits_follow_what_the_host_has_run(tmp_path):
    (path := tmp_path / "in.csv").write_text(table("microcode", "240"))
    for host, revision in (("h", "0xf0"), ("other", "0x240")):
        (found,) = read_file(path, load_catalogue(), Options(revisions={host: {0xF0}})).runs
        assert found.run.environment["microcode"] == revision


@pytest.mark.parametrize("column", ["microcode", "kernel"])
def test_words_for_no_value_are_blank(lab, other, column):
    lab.take(table(column, "Unknown", "0xf0", "N/A", nightly=False))
    other.take(table(column, "UNKNOWN", "n/a"))
    assert [each.run.environment for each in lab.runs()] == [{column: "0xf0"}]
    assert [each.run.environment for each in other.runs()] == [{}, {}]
