import html
import json
import re

import plotly.graph_objects as go
import pytest

from sgxbench.definitions import SETTINGS, load_catalogue
from sgxbench.records import Run
from sgxbench.services._lab import origin_id
from sgxbench_dashboard.app import create_app, explain_errors
from sgxbench_dashboard.pages._wording import number
from sgxbench_dashboard.plotting._plots import colour_of

CATALOGUE = load_catalogue()
RUN = f"/paper/hosts/{origin_id(Run('', 'lab', None, 'synthetic', {}))}"


def get(db, url):
    app = create_app(db, CATALOGUE)
    explain_errors(app)
    return app.test_client().get(url)


def text(db, url="/"):
    main = get(db, url).text.partition('<main id="main">')[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", main)).split())


def plots(db, suite):
    page = get(db, f"{RUN}/{suite}.html").text
    return [json.loads(plot) for plot in re.findall(r"data-plot='([^']*)'", page)]


def test_without_sgx_the_first_sentence_says_so_and_what_ssbd_stands_in_for(store_of):
    first = text(store_of({})).partition(". ")[0]
    assert first.startswith("This host has no SGX, so nothing here is an SGX measurement")
    assert "speculative store bypass, and not for memory encryption" in first


@pytest.mark.parametrize(
    ("fields", "start"),
    [
        ({"environment": {"sgx": "yes"}}, "This host has SGX, but this run used no enclave"),
        ({"environment": {}, "settings": ["sim"]}, "This run used no hardware enclave"),
        ({"environment": {}, "settings": ["sgx"]}, "These numbers are synthetic, not measured"),
    ],
)
def test_only_samples_from_an_enclave_are_called_sgx(store_of, fields, start):
    assert text(store_of(fields)).startswith(start)


def test_headlines_are_computed_from_the_samples_and_carry_their_source(store_of):
    page = text(store_of({}))
    assert "Naive histogram synthetic 2.00× the time with ssbd" in page
    assert "Naive radix join synthetic 0.500× the throughput with ssbd" in page


def test_skips_are_grouped_by_reason_and_shown_beside_their_figure(store_of):
    db = store_of({})
    assert text(db).count("this host has 1 NUMA node") == 1
    assert "Skipped 4 cases of numa/join: this host" in text(db, f"{RUN}/numa.html")


@pytest.mark.parametrize("status", ["running", "interrupted", "complete"])
def test_an_unfinished_run_is_marked_on_every_page(store_of, status):
    db = store_of({"status": status})
    for url in ("/", f"{RUN}/", f"{RUN}/scan.html"):
        assert ("is unfinished" in text(db, url)) == (status != "complete")


def test_an_empty_store_says_how_to_fill_it(store_of):
    db = store_of()
    assert "sgxbench run" in text(db)
    assert "sgxbench run" in text(db, "/paper/")


def test_each_edmm_figure_says_that_it_shows_page_faults(store_of):
    db = store_of({})
    assert text(db, f"{RUN}/edmm.html").count("page faults, not EDMM") == len(plots(db, "edmm")) > 0


def test_every_plot_is_valid_and_a_setting_keeps_its_colour(store_of):
    db = store_of({"settings": ["plain", "ssbd", "sgx", "sim"]})
    figures = [go.Figure(plot) for suite in CATALOGUE.suites for plot in plots(db, suite)]
    assert len(figures) >= len(CATALOGUE.figures)
    for trace in (trace for figure in figures for trace in figure.data if trace.hovertext):
        colour = trace.marker.color if trace.type == "bar" else trace.line.color
        name = trace.name.rpartition(", ")[2].removesuffix(" (simulated)")
        assert colour == colour_of("plain" if name == "modelled EPC" else name)
    assert len({colour_of(setting) for setting in SETTINGS}) == len(SETTINGS)


def test_the_table_has_the_values_that_are_drawn(store_of):
    db = store_of({})
    trace = plots(db, "mutex")[0]["data"][0]
    value, up, down = trace["y"][0], *(trace["error_y"][key][0] for key in ("array", "arrayminus"))
    row = f"lock-free plain {number(value)} {number(value - down)} to {number(value + up)} 3"
    assert row in text(db, f"{RUN}/mutex.html")


def test_an_unknown_page_or_a_lost_store_is_explained(store_of):
    db = store_of({})
    assert get(db, "/paper/nothing/").status_code == 404
    assert get(db, "/paper/hosts/nothing/").status_code == 404
    assert get(db, f"{RUN}/nothing.html").status_code == 404
    db.unlink()
    assert get(db, "/").status_code == 503
    assert str(db) in text(db)


@pytest.mark.parametrize(
    ("value", "spelt"),
    [(0.5, "0.500"), (9.996, "10.0"), (12345.6, "12,346"), (0.00012345, "0.000123"), (0, "0.00")],
)
def test_numbers_have_three_significant_digits(value, spelt):
    assert number(value) == spelt


def test_a_wide_interval_does_not_flatten_the_values(store_of):
    for plot in plots(store_of({}), "mutex"):
        tallest = max(max(trace["y"]) for trace in plot["data"])
        assert tallest < plot["layout"]["yaxis"]["range"][1] < 1.6 * tallest


def test_sim_is_called_simulated_wherever_it_is_drawn_or_listed(store_of):
    db = store_of({"settings": ["plain", "sim"]})
    assert text(db).startswith("This host has no SGX, so nothing here is an SGX measurement")
    assert "sim is simulated" in text(db)
    for suite in {each.suite for each in CATALOGUE.benchmarks.values() if "sim" in each.settings}:
        traces = [trace for plot in plots(db, suite) for trace in plot["data"]]
        drawn = [each for each in traces if colour_of("sim") in json.dumps(each)]
        labels = [label for t in drawn for label in (t["name"], *t.get("hovertext", ()))]
        assert labels
        assert all("simulated" in label for label in labels)
        page = text(db, f"{RUN}/{suite}.html")
        assert not re.search(r"\bsim\b(?! \(simulated\)| is simulated)", page)


def test_with_sgx_the_headlines_lead_with_sgx_against_plain(store_of):
    page = text(store_of({"settings": ["plain", "ssbd", "sgx"], "environment": {"sgx": "yes"}}))
    assert "Headline ratios Naive radix join synthetic 0.250× the throughput in sgx" in page
    assert page.rindex("in sgx, against plain") < page.index("with ssbd, against plain")
    for title in ("Scan to a bitmap", "Growing with EDMM", "Task queue with a mutex"):
        assert page.count(title) == 1


def test_a_setting_that_the_host_lacks_is_explained_once_a_page(store_of):
    db = store_of({"skipped": ["sgx", "sgx-outside"]})
    for url in ("/", *(f"{RUN}/{suite}.html" for suite in CATALOGUE.suites)):
        page = text(db, url)
        assert "Every case in sgx and sgx-outside was skipped: this CPU has no SGX" in page
        assert page.count("was skipped: this CPU has no SGX") == 1
    assert "Only an enclave gives these numbers" in text(db, f"{RUN}/mutex.html")


def test_a_bar_of_zero_is_marked(store_of):
    [trace] = plots(store_of({"settings": ["plain", "sgx"]}), "mutex")[1]["data"]
    assert (trace["y"][:2], trace["text"]) == ([0, 0], ["0", "0", ""])


def test_stacks_that_share_a_colour_are_named_once_each(store_of):
    [plot] = plots(store_of({}), "tpch")
    bars = [
        (trace["offsetgroup"], x, label.strip())
        for trace in plot["data"]
        for x, label in zip(trace["x"], trace.get("text", ()), strict=False)
        if label
    ]
    assert sorted(bars) == [
        (f"{group} {setting}", query, name)
        for group, name in enumerate(["naive", "unrolled"])
        for setting in ("plain", "ssbd")
        for query in range(4)
    ]


def test_a_figure_has_its_number_in_each_version_of_the_paper(store_of):
    page = text(store_of({}), f"{RUN}/join.html")
    assert "EDBT Figure 6; arXiv Figure 6" in page
    assert "EDBT Figure 7; arXiv Figures 7 and 9" in page
