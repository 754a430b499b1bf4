import pytest
from hypothesis import given
from hypothesis import strategies as st

from sgxbench.definitions import Parameter, load_catalogue
from sgxbench.errors import UsageError

SUITE = """
title = "T"
summary = "S"
order = 1

[benchmark."toy/one"]
title = "One"
summary = "S"
params.rows = { type = "rows", default = "1KB", help = "H" }
params.seed = { type = "int", default = 1, optional = true, help = "H" }
params.shape = { type = "choice", choices = ["a", "b"], default = "a", help = "H" }
metrics.rate = { unit = "rows/s", title = "R" }
metrics.time = { unit = "s", title = "T" }
metrics.hits = { unit = "count", title = "H", better = "higher" }

[experiment.sweep]
title = "E"
benchmark = "toy/one"
settings = ["plain"]
grid = { shape = ["b", "a"], rows = [1, 2] }
cases = [{ seed = 1 }, { seed = 2 }]
smoke.grid = { rows = [1, "8B"] }
smoke.cases = [{}]
quick.blocks = 3
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "toy").mkdir()
        (tmp_path / "toy/suite.toml").write_text(text)
        return load_catalogue(tmp_path)

    return load


def parse(kind, text):
    return Parameter(type=kind, default=1, help="").parse("p", text)


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("rows", "100MB", 13_107_200),
        ("rows", "100 mib", 13_107_200),
        ("rows", "1e6", 1_000_000),
        ("rows", "1_000", 1000),
        ("bytes", "1.5kB", 1536),
        ("int", "9007199254740993", 2**53 + 1),
        ("float", "1E-2", 0.01),
        ("threads", "ALL", "all"),
        ("nodes", "1+0", "0+1"),
    ],
)
def test_each_spelling_has_one_value(kind, text, value):
    assert parse(kind, text) == value


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("rows", "100M"),
        ("rows", "1,000"),
        ("rows", "1.5"),
        ("rows", "-1"),
        ("bytes", "1e99999999"),
        ("bytes", "1e30GB"),
        ("float", "nan"),
        ("threads", "0"),
        ("threads", "1025"),
        ("nodes", "0,1"),
        ("file", "a\tb"),
        ("file", "a\nb"),
    ],
)
def test_a_bad_value_is_quoted(kind, text):
    with pytest.raises(UsageError) as error:
        parse(kind, text)
    assert repr(text) in str(error.value)


@given(
    st.sampled_from(["int", "float", "bytes", "rows", "threads", "node", "nodes"]),
    st.text("0123456789.e_+- kKmiB²", max_size=8),
)
def test_any_text_is_refused_or_parses_to_a_value_that_parses_to_itself(kind, text):
    try:
        value = parse(kind, text)
    except UsageError:
        return
    assert parse(kind, value) == value


def test_cases_and_grid_are_crossed_in_written_order(load):
    experiment = load(SUITE).experiments["sweep"]

    def points(profile):
        return ["{seed}{shape}{rows}".format(**p.params) for p in experiment.points[profile]]

    assert points("paper") == ["1b1", "1b2", "1a1", "1a2", "2b1", "2b2", "2a1", "2a2"]
    assert points("smoke") == ["1b1", "1a1"]
    assert experiment.blocks == {"smoke": 2, "quick": 3, "claims": 10, "paper": 10}


def test_an_optional_parameter_enters_the_key_only_off_its_default(load):
    benchmark = load(SUITE).benchmarks["toy/one"]
    assert benchmark.key(benchmark.resolve({"seed": "1"})) == {"rows": 128, "shape": "a"}
    assert benchmark.key(benchmark.resolve({"seed": "0"}))["seed"] == 0


def test_the_unit_gives_the_better_direction_unless_it_is_written(load):
    benchmark = load(SUITE).benchmarks["toy/one"]
    assert benchmark.headline == "rate"
    assert [metric.better for metric in benchmark.metrics.values()] == ["higher", "lower", "higher"]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("settings =", "setings =", "experiment.sweep.setings: unknown key"),
        ('["plain"]', '["plane"]', "experiment.sweep: unknown setting 'plane'"),
        ('"8B"', '"8X"', "experiment.sweep: bad value '8X' for rows"),
        ("{ seed = 2 }", "{ sead = 2 }", "did you mean 'seed'?"),
        ("{ seed = 2 }", "{ rows = 2 }", "'rows' is in both cases and grid"),
        ('default = "a"', 'default = "c"', "params.shape: bad value 'c' for default"),
        ('title = "One"', 'title = "One"\nuse_params = ["x"]', "unknown group 'x'"),
        ("order = 1", "order = ", "line 4"),
    ],
)
def test_a_mistake_names_its_file_and_key(load, right, wrong, message):
    with pytest.raises(UsageError, match=r"toy/suite\.toml: ") as error:
        load(SUITE.replace(right, wrong))
    assert message in str(error.value)


def test_the_suites_come_in_their_order():
    assert list(load_catalogue().suites)[:5] == ["join", "scan", "numa", "edmm", "mutex"]
