"""The series on which a release is ruled first."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.definitions._headline_series import headline_cases, headline_series, unmatched_rules
from sgxbench.definitions.config import Config, load_config
from sgxbench.errors import UsageError
from sgxbench.host.topology import Cpu
from sgxbench.records import Case, Params, Series
from sgxbench.running.planning._request import planned_cases
from sgxbench.running.planning._resources import Resources, place

CATALOGUE = load_catalogue()
SUITE = """
title = "T"
summary = "S"
order = 1

[benchmark."toy/one"]
title = "One"
summary = "S"
params.rows = { type = "rows", default = 1, help = "H" }
metrics.rate = { unit = "rows/s", title = "R" }

[experiment.size]
title = "E"
benchmark = "toy/one"
grid = { rows = [1, 2, 3] }
quick.grid = { rows = [1, 2] }

[[headline]]
"""


def measured(settings, profile="quick", nodes=2, threads=32):
    """Every series of a host like the paper's."""
    cpus = tuple(Cpu(i, i, i // 16) for i in range(16 * nodes))
    host = Resources(cpus, tuple(range(nodes)), threads, 2**39, dict.fromkeys(range(nodes), 2**36))
    found = []
    for experiment in CATALOGUE.experiments.values():
        wanted = {*experiment.settings, "sim"} - set(experiment.left_out[profile])
        for point in experiment.points[profile]:
            benchmark = CATALOGUE.benchmarks[point.benchmark]
            placement = place(benchmark, point.params, host)
            if placement.node_shortage or placement.cpu_shortage:
                continue
            for setting in wanted & set(settings) & set(point.only_in):
                case = Case(
                    experiment.name, benchmark.name, benchmark.key(placement.params), setting
                )
                found += [
                    Series("h", benchmark.source, case, name, metric.unit, metric.better)
                    for name, metric in benchmark.metrics.items()
                ]
    return found


def rules(*tables):
    return Config.model_validate({"headline": list(tables)})


def imported(benchmark, setting="plain", metric="time", **params):
    case = Case("imported", benchmark, Params(params), setting)
    return Series("h", "imported", case, metric, "s", "lower")


@pytest.mark.parametrize("profile", ["smoke", "quick", "paper"])
@pytest.mark.parametrize("nodes", [1, 2])
@pytest.mark.parametrize("settings", ["plain ssbd sgx sgx-outside sim", "plain ssbd sim", "plain"])
def test_every_host_has_one_or_two_series_a_suite_in_its_best_setting(profile, nodes, settings):
    series = measured(settings.split(), profile, nodes)

    chosen = headline_series(series, Config())

    assert 10 <= len(chosen) <= 20
    suites = Counter(CATALOGUE.experiments[each.case.experiment].suite for each in chosen)
    assert suites.keys() == CATALOGUE.suites.keys()
    assert max(suites.values()) == 2
    for each in chosen:
        had = {s.case.setting for s in series if s.case.experiment == each.case.experiment}
        assert each.case.setting == next(s for s in ("sgx", "ssbd", "plain") if s in had)
    assert headline_cases({s.case for s in series}, Config()) == {s.case for s in chosen}


def test_the_plan_of_this_host_has_its_headline(sgxbench):
    planned = planned_cases(sgxbench("run", "--profile", "smoke", "--dry-run", "--json").stdout)

    assert 10 <= len(headline_cases(planned, Config())) <= 20


def test_other_profiles_and_fewer_cpus_do_not_displace_the_nightly_series():
    nightly = measured(["sgx"])
    others = measured(["sgx"], "smoke") + measured(["sgx"], "paper") + measured(["sgx"], threads=4)

    assert headline_series(others + nightly, Config()) == headline_series(nightly, Config())


@pytest.mark.parametrize(("nodes", "expected"), [(2, "1"), (1, "0")])
def test_a_list_gives_values_by_preference(nodes, expected):
    chosen = headline_series(measured(["sgx"], nodes=nodes), Config())

    [numa] = [each.case for each in chosen if each.case.experiment == "numa-join"]
    assert numa.params["thread_nodes"] == expected


def test_the_configuration_replaces_the_marks():
    params = {"variant": "tun*", "threads": "all", "build_rows": "100MB"}
    config = rules({"experiment": "join-variants", "benchmark": "join/rho", "params": params})
    series = measured(["plain", "sgx", "sim"]) + measured(["sgx"], threads=4)

    [chosen] = headline_series(series, config)

    assert (chosen.case.setting, chosen.metric) == ("sgx", "throughput")
    assert (chosen.case.params["variant"], chosen.case.params["threads"]) == ("tuned", 16)
    assert headline_cases({each.case for each in series}, config) == {chosen.case}


def test_the_configuration_chooses_among_imported_series():
    plain, sgx = imported("own/a", size=1), imported("own/a", "sgx", size=1)
    other, known = imported("own/b", "our-vm"), imported("join/rho", metric="latency")
    series = [plain, sgx, other, known, imported("own/a", size=2), imported("own/c", "sim")]

    def chosen(**table):
        return headline_series(series, rules(table))

    assert not headline_series(series, Config())
    assert chosen(benchmark="own/a", params={"size": 1}) == {sgx}
    assert chosen(setting="plain", params={"size": 1}) == {plain}
    assert chosen(benchmark="own/[bc]") == {other}
    assert chosen(benchmark="join/rho") == chosen(metric="lat*") == {known}


def test_a_rule_that_fits_no_series_and_no_suite_is_named():
    config = rules(
        {"benchmark": "join/rho", "params": {"threads": 7}},
        {"benchmark": "own/a"},
        {"benchmark": "join/rho", "params": {"variant": "unroled"}},
    )

    [complaint] = unmatched_rules([imported("own/a")], config)

    assert "number 3" in complaint
    assert "'unroled'" in complaint


@pytest.mark.parametrize(
    ("mark", "complaint"),
    [
        ('experiment = "sise"', "'sise'"),
        ('experiment = "size"\nbenchmark = "toy/two"', "'toy/two'"),
        ('experiment = "size"\nmetric = "speed"', "'speed'"),
        ('experiment = "size"\nparams.row = 1', "'row'"),
        ('experiment = "size"\nparams.rows = 3', "'quick' of 'size' has no point"),
        ('experiment = "size"', "several points of 'size': add rows"),
    ],
)
def test_a_mark_must_single_out_a_nightly_point(tmp_path, mark, complaint):
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy/suite.toml").write_text(SUITE + mark)

    with pytest.raises(UsageError, match=rf"suite.toml: headline.0: .*{re.escape(complaint)}"):
        load_catalogue(tmp_path)


def test_list_shows_the_marks_or_what_replaces_them(sgxbench, tmp_path):
    assert re.search(r"join-variants +join/rho +throughput +variant=unr", sgxbench("list").stdout)

    config = tmp_path / "sgxbench.toml"
    config.write_text('[[headline]]\nbenchmark = "own/*"\n')
    done = sgxbench("list", "--json")
    assert [each["benchmark"] for each in json.loads(done.stdout)["headline"]] == ["own/*"]
    assert "matches nothing: {'benchmark': 'own/*'}" in done.stderr

    config.write_text('[[headline]]\nsetting = "sim"\n')
    assert "headline.0.setting: 'sim' says nothing" in sgxbench("list", status=2).stderr


def test_the_manuals_rules_match(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/suites/suites.md").read_text()
    [text] = re.findall(r"```toml\n(# sgxbench.toml.*?)```", manual, re.DOTALL)
    (tmp_path / "sgxbench.toml").write_text(text)
    config = load_config(tmp_path / "sgxbench.toml")

    assert len(headline_series([*measured(["sgx"]), imported("own/join")], config)) == 2
