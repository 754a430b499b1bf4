import math
import re

import pytest
from pydantic import ValidationError

from sgxbench.analysis.charts import chart_of
from sgxbench.analysis.headlines import headlines_of
from sgxbench.analysis.vocabulary import Vocabulary
from sgxbench.definitions import load_catalogue
from sgxbench.definitions.figures import Figure
from sgxbench.errors import UsageError
from sgxbench.records import Case, Params, Run, RunResults, Samples, Series

CATALOGUE = load_catalogue()
WORDS = Vocabulary(CATALOGUE)
MIB_OF_ROWS = 131072


def figure(**keys):
    base = {"experiment": "join-variants", "title": "T"}
    return Figure.model_validate(base | {"x": "variant"} | keys)


def series(values, setting="plain", benchmark="join/rho", metric="throughput", **params):
    experiment, source = params.pop("experiment", "join-variants"), params.pop("source", "measured")
    unit = CATALOGUE.benchmarks[benchmark].metrics[metric].unit
    case = Case(experiment, benchmark, Params(params), setting)
    return Samples(Series("h", source, case, metric, unit, "higher"), dict(enumerate(values)))


def run(*samples):
    return RunResults(Run("u", "h", None, samples[0].series.source, {}), samples)


def drawn(chart):
    return {
        (panel.title, trace.full_name): [(p.x.label, p.estimate.value) for p in trace.points]
        for panel in chart.panels
        for trace in panel.traces
    }


def test_bars_are_means_in_the_axis_unit_and_the_definitions_order():
    results = run(
        series([5e8], variant="tuned", threads=2, build_rows=100 * MIB_OF_ROWS),
        series([1e8, 3e8], variant="unrolled", threads=2, build_rows=100 * MIB_OF_ROWS),
    )
    chart = chart_of(figure(), results, WORDS)
    assert drawn(chart) == {("", "plain"): [("unrolled", 200), ("tuned", 500)]}
    assert chart.points[0].estimate.high == pytest.approx(200 * math.exp(12.706 / 2), rel=1e-3)
    assert chart.y_title == "Throughput (million rows/s)"
    assert chart.conditions == "join/rho; build_rows=100 MiB; threads=2"
    assert chart.error_bars.endswith("n = 1 to 2")


def test_cases_that_differ_get_panels_and_are_never_pooled():
    results = run(
        series([1e6], variant="naive", threads=16),
        series([2e6], variant="naive", threads=2),
        series([3e6], variant="naive", threads=2, skew=1.5),
    )
    assert drawn(chart_of(figure(), results, WORDS)) == {
        ("skew=0, threads=2", "plain"): [("naive", 2)],
        ("skew=0, threads=16", "plain"): [("naive", 1)],
        ("skew=1.5, threads=2", "plain"): [("naive", 3)],
    }


def test_an_imported_rerun_is_left_out_only_beside_the_case_that_it_repeats():
    results = run(
        series([2e6], variant="unrolled"),
        series([9e6], variant="unrolled", authors_flags="X"),
        series([4e6], variant="tuned", authors_passes="unrecorded"),
    )
    chart = chart_of(figure(), results, WORDS)
    assert drawn(chart) == {("", "plain"): [("unrolled", 2), ("tuned", 4)]}
    assert chart.conditions.endswith("; not drawn: reruns that differ only in authors_flags")
    (headline,) = headlines_of(CATALOGUE.figures["join-variants"], results, WORDS)
    assert headline.estimate.value == pytest.approx(2)


def test_a_size_keeps_the_unit_in_which_it_is_whole():
    results = run(*(series([1], build_rows=mib * MIB_OF_ROWS) for mib in (4000, 4096)))
    chart = chart_of(figure(x="build_rows"), results, WORDS)
    assert [point.x.label for point in chart.points] == ["4000 MiB", "4 GiB"]


def test_a_difference_that_the_layout_hides_is_stated_for_each_point():
    results = run(series([1], variant="naive", threads=1), series([1], variant="tuned", threads=2))
    chart = chart_of(figure(), results, WORDS)
    assert [point.particulars for point in chart.points] == ["threads=1", "threads=2"]
    assert "threads" not in chart.conditions


def test_a_ratio_needs_the_same_case_of_the_same_experiment():
    results = run(
        series([8, 4], variant="naive"),
        series([4, 2], "ssbd", variant="naive"),
        series([1, 1], "ssbd", variant="tuned"),
        series([1, 1], variant="tuned", experiment="rho-phases"),
    )
    chart = chart_of(figure(relative_to="plain"), results, WORDS)
    assert drawn(chart) == {("", "ssbd"): [("naive", pytest.approx(0.5))]}
    assert chart.points[0].estimate.high == pytest.approx(0.5)


def test_imported_repetitions_are_not_paired():
    results = run(
        series([8, 4], variant="naive", source="imported"),
        series([4, 2], "ssbd", variant="naive", source="imported"),
    )
    chart = chart_of(figure(relative_to="plain"), results, WORDS)
    assert chart.points[0].estimate.high > 1
    assert (chart.source, "Welch" in chart.error_bars) == ("imported", True)


def test_a_filter_reads_sizes_and_the_defaults_that_a_key_leaves_out():
    results = run(
        series([1e6], variant="naive", build_rows=MIB_OF_ROWS),
        series([2e6], variant="naive", build_rows=MIB_OF_ROWS, skew=1),
        series([3e6], variant="naive", build_rows=5),
    )
    chart = chart_of(figure(where={"build_rows": ["1MB", "2MB"], "skew": 0}), results, WORDS)
    assert drawn(chart) == {("", "plain"): [("naive", 1)]}
    assert chart_of(figure(where={"setting": "sgx"}), results, WORDS) is None


def test_a_phase_that_a_variant_lacks_is_absent_and_not_zero():
    results = run(
        series([0.25], metric="probe", variant="naive"),
        series([0.5], metric="copy_2", variant="naive"),
        series([0.125], metric="probe", variant="tuned"),
    )
    chart = chart_of(figure(kind="stacked", phases=["copy_2", "probe"]), results, WORDS)
    assert list(drawn(chart).items()) == [
        (("", "plain, Copy 2"), [("naive", 500)]),
        (("", "plain, Probe"), [("naive", 250), ("tuned", 125)]),
    ]
    assert chart.y_title == "Time (ms)"


@pytest.mark.parametrize(("setting", "labelled"), [("plain", True), ("ssbd", True), ("sgx", False)])
def test_native_edmm_numbers_are_labelled_as_page_faults(setting, labelled):
    results = run(series([1], setting, "edmm/join", experiment="output-growth"))
    chart = chart_of(figure(experiment="output-growth", x="output_memory"), results, WORDS)
    assert any("page faults" in note for note in chart.notes) == labelled


def test_a_headline_compares_only_cases_that_are_otherwise_alike():
    results = run(
        series([6], variant="tuned", threads=1),
        series([2], variant="unrolled", threads=1),
        series([1], "ssbd", variant="unrolled", threads=1),
        series([1], variant="unrolled", threads=1, skew=1),
        series([9], variant="tuned", threads=2),
    )
    (headline,) = headlines_of(CATALOGUE.figures["join-variants"], results, WORDS)
    assert headline.estimate.value == pytest.approx(3)
    assert headline.conditions == "plain; join/rho; threads=1"


def test_a_headline_can_compare_two_benchmarks():
    alike = {"experiment": "scan-ceiling", "bytes": 1 << 30}
    results = run(
        series([9], benchmark="scan/range", output="count", selectivity=0.01, **alike),
        series([10], benchmark="scan/bandwidth", access="read", **alike),
    )
    (headline,) = headlines_of(CATALOGUE.figures["scan-ceiling"], results, WORDS)
    assert headline.estimate.value == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("settings", "shown"),
    [(("ssbd", "sgx"), "sgx"), (("ssbd",), "ssbd"), (("sim",), "sim (simulated)")],
)
def test_a_picked_bar_shows_and_names_the_first_setting_that_the_run_has(settings, shown):
    speeds = {"plain": 4e6, "sgx": 3e6, "ssbd": 2e6, "sim": 1e6}
    results = run(
        *(
            series([speeds[each]], each, experiment="join-intro", variant=variant)
            for each in ("plain", *settings)
            for variant in ("unrolled", "naive")
        )
    )
    chart = chart_of(CATALOGUE.figures["join-intro"], results, WORDS)
    speed = speeds[settings[-1]] / 1e6
    assert [(p.x.label, p.estimate.value) for p in sorted(chart.points, key=lambda p: p.x)] == [
        (f"Naive RHO, {shown}", speed),
        (f"Unrolled RHO, {shown}", speed),
        ("Unrolled RHO, plain", 4),
    ]
    assert not chart.panels[0].side_by_side
    assert "CrkJoin" in chart.note


def test_a_reference_line_is_a_share_of_its_own_panels_highest_pick():
    results = run(
        series([4e6], variant="naive", threads=1),
        series([8e6], variant="tuned", threads=1),
        series([9e6], "sgx", variant="tuned", threads=1),
        series([2e6], variant="naive", threads=2),
        series([9e6], "sgx", variant="naive", threads=3),
    )
    line = {"label": "Half", "where": {"setting": "plain"}, "share": 0.5}
    panels = chart_of(figure(panels=["threads"], reference=line), results, WORDS).panels
    assert [panel.reference and panel.reference.value for panel in panels] == [4, 1, None]
    assert panels[0].side_by_side


@pytest.mark.parametrize(("version", "last"), [("EDBT", 17), ("arXiv", 21)])
def test_each_measured_figure_of_the_paper_is_drawn(version, last):
    defined = {
        (int(number), name)
        for name, each in CATALOGUE.figures.items()
        for number in re.findall(rf"{version} (\d+)", each.paper or "")
    }
    assert {number for number, _ in defined} == set(range(1, last + 1)) - {2}


def test_every_experiment_has_a_figure():
    assert {each.experiment for each in CATALOGUE.figures.values()} == set(CATALOGUE.experiments)


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"colour": "red"}, "colour"),
        ({"panels": ["variant"]}, "more than one"),
        ({"kind": "stacked"}, "phases go with"),
        ({"kind": "stacked", "phases": ["build"], "relative_to": "plain"}, "do not add up"),
        ({"x_scale": "log"}, "lines"),
        ({"x": "bar"}, "bars go with"),
        ({"bars": [{"label": "B", "settings": ["plain"]}]}, "bars go with"),
    ],
)
def test_a_figure_that_cannot_be_drawn_is_refused(keys, complaint):
    with pytest.raises(ValidationError, match=complaint):
        figure(**keys)


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"experiment": "join-variant"}, "'join-variant'"),
        ({"x": "varient"}, "'varient'"),
        ({"metric": "speed"}, "'speed'"),
        ({"relative_to": "native"}, "'native'"),
        ({"where": {"variant": "fast"}}, "'fast'"),
        ({"where": {"threads": "all"}}, "'all'"),
        ({"x": "bar", "bars": [{"label": "B", "settings": ["enclave"]}]}, "'enclave'"),
        ({"reference": {"label": "R", "where": {"variant": "fast"}}}, "'fast'"),
    ],
)
def test_a_name_that_the_experiment_lacks_is_refused(keys, complaint):
    with pytest.raises(UsageError, match=complaint):
        figure(**keys).check_against(CATALOGUE.experiments, CATALOGUE.benchmarks)


def test_a_simulated_case_is_never_a_side_of_a_headline():
    sides = {"numerator": {"variant": "tuned"}, "denominator": {"variant": "naive"}}
    compared = figure(headlines=[{"title": "H", "reads": "r", **sides}])
    settings, variants = ("plain", "sgx", "sim"), ("tuned", "naive")
    results = run(*(series([1], each, variant=v) for each in settings for v in variants))
    found = [(h.conditions, h.in_enclave) for h in headlines_of(compared, results, WORDS)]
    assert found == [("plain; join/rho", False), ("sgx; join/rho", True)]


def test_a_figure_cannot_rename_sim_out_of_its_label():
    renamed = figure(labels={"setting": {"sim": "enclave"}})
    chart = chart_of(renamed, run(series([1e6], "sim", variant="naive")), WORDS)
    assert list(drawn(chart)) == [("", "enclave (simulated)")]
