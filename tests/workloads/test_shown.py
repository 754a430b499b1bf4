"""Outside suites, as a reader sees them who has only the store."""

import html
import json
import re
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from urllib.request import urlopen
from uuid import UUID

import pytest
from click.testing import CliRunner

import sgxbench as library
from sgxbench.cli.main import main
from sgxbench.definitions import load_catalogue
from sgxbench.definitions._carried import to_carry, with_carried
from sgxbench.definitions._headline_series import headline_cases
from sgxbench.definitions.config import Config
from sgxbench.errors import UsageError
from sgxbench.records import Case, Params, Run, RunResults, Samples, Series
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app

SHIPPED = load_catalogue(config=Config())
QUERY = """command = ["./engine", "{rows}"]
params.rows = { type = "int", default = 1000, help = "Rows in the table" }
metrics.throughput = { unit = "rows/s", title = "Throughput", pattern = '([0-9.]+) rows/s' }
"""
SIZES = """
[experiment.mine-size]
title = "The query by size"
benchmark = "mine/query"
grid = { rows = [1000, 2000] }
"""
HEAD = """title = "Mine"
summary = "Ours."
[benchmark."mine/query"]
title = "Query"
summary = ""
own_enclave.sgx = ["./in-enclave", "{rows}"]
"""
MINE = HEAD + QUERY + SIZES
CLAIM = """
[paper.ours]
citation = "Our report"
hardware = "SGXv2: one socket"
[claim.mine-enclave]
paper = "ours"
figure = "mine-size"
ratio = "In the enclave over outside"
value = 0.5
where = { rows = 2000 }
numerator = { setting = "sgx" }
denominator = { setting = "plain" }
"""
MARK = '[[headline]]\nexperiment = "mine-size"\nparams.rows = 1000\n'
DECLARED = "declared, not proved"


@pytest.fixture
def command(tmp_path, monkeypatch):
    """In this process, where a night takes a fraction of the time."""
    monkeypatch.chdir(tmp_path)
    for module in ("run", "_ratio"):
        monkeypatch.setattr(f"sgxbench.cli.{module}.stop_on_signals", lambda: None)

    def run(*words, status=0):
        done = CliRunner().invoke(main, [*map(str, words)], catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done

    return run


def night(day, text=MINE, host="lab", slow=1.0, revision="0x1", name="mine"):
    """`slow` scales the larger query in the enclave."""
    time = datetime(2025, 1, 1, tzinfo=timezone.utc) + timedelta(days=day)
    facts = {"microcode": revision, "program.mine/query": "1"}
    run = Run(str(UUID(int=day)), host, time, "synthetic", facts, details={f"suite.{name}": text})
    samples = []
    for rows in (1000, 2000):
        for setting, rate in (("plain", 100), ("sgx", 50 * (slow if rows == 2000 else 1))):
            case = Case("mine-size", "mine/query", Params({"rows": rows}), setting)
            series = Series(host, "synthetic", case, "throughput", "rows/s", "higher")
            values = {n: rate * (1 + (n + day % 3) / 2000) for n in range(3)}
            samples.append(Samples(series, values))
    return RunResults(run, tuple(samples))


def release(text=MINE):
    """Twelve nights, in the last six of which new microcode slows one series."""
    new = {"slow": 0.8, "revision": "0x2"}
    return [night(day, text, **(new if day > 5 else {})) for day in range(12)]


@pytest.fixture
def add(tmp_path):
    def to_store(*runs):
        with Store.open(tmp_path / "s.db", create=True) as store:
            store.add_all(runs)

    to_store()
    return to_store


@pytest.fixture
def get(tmp_path, add):
    """From one dashboard, which starts on the empty store."""
    client = create_app(tmp_path / "s.db", SHIPPED).test_client()

    def answer(url):
        response = client.get(url)
        assert response.status_code == 200, url
        return response.json["items"] if response.is_json else response.text

    return answer


def suite_page(get, name="mine"):
    return get(re.search(rf'href="([^"]*/{name}\.html)"', get("/paper/"))[1])


def test_a_suite_is_run_pushed_and_shown_and_its_slowdown_becomes_a_finding(
    suite, command, on_loopback, tmp_path, monkeypatch
):
    central = tmp_path / "central.db"
    with Store.open(central, create=True):
        url = on_loopback(create_app(central, SHIPPED, token="the-token"))

    def get(path):
        with urlopen(url + path) as response:
            return response.read().decode()

    assert "mine" not in get("/paper/")
    for rate in (100, 70):
        folder = suite(QUERY + SIZES, f'echo "$(($1 * {rate} + $$ % 10)) rows/s"')
        for _ in range(4):
            command("run", "mine", "--setting", "plain", "--blocks", 1, "--db", "lab.db")
    assert len((folder / "suite.toml").read_text().splitlines()) < 20
    monkeypatch.delenv("SGXBENCH_SUITES")
    folder.rename(tmp_path / "gone")
    monkeypatch.setenv("SGXBENCH_TOKEN", "the-token")
    command("push", url, "--db", "lab.db")

    page = suite_page(get)
    [trace] = json.loads(re.search("data-plot='(.*?)'", page)[1])["data"]
    assert "The query by size" in page
    assert trace["y"] == pytest.approx([70_000, 140_000], rel=0.001)
    changes = json.loads(get("/api/v1/regressions"))
    assert [each["change"] for each in changes] == pytest.approx([-0.3] * 2, abs=0.001)
    assert {name for each in changes for name in each["changed"]} == {"program.mine/query"}
    [finding] = json.loads(get("/api/v1/findings"))["items"]
    assert (finding["status"], finding["why"]) == ("open", "the program of mine/query was rebuilt")
    series = json.loads(get("/api/v1/series"))["items"][0]["id"]
    for path in ("/", f"/series/{series}/"):
        assert finding["why"] in html.unescape(get(path))
    assert finding["why"] in command("regressions", "--fail", "--db", central, status=1).stdout
    assert json.loads(command("regressions", "--json", "--db", central).stdout) == changes


def test_every_face_judges_a_carried_claim_alike_and_says_what_is_declared(
    add, get, command, tmp_path
):
    add(night(0, MINE + CLAIM))
    (tmp_path / "e.jsonl").write_text(command("export", "--db", "s.db").stdout)
    command("import", "e.jsonl", "--db", "other.db")
    faces = [
        get("/api/v1/claims?limit=1000"),
        json.loads(command("claims", "--json", "--db", "other.db").stdout),
        library.open(tmp_path / "other.db").claims().to_pylist(),
    ]
    for face in faces:
        assert (face[-1]["id"], face[-1]["verdict"]) == ("mine-enclave", "reproduced")
        assert face[-1]["measured"] == pytest.approx(0.5)
        assert DECLARED in face[-1]["reason"]
    assert DECLARED in command("claims", "--db", "other.db").stdout
    command("report", "--out", "report", "--db", "other.db")
    [page] = (tmp_path / "report").rglob("mine.html")
    for text in (page.read_text(), suite_page(get)):
        assert "In the enclave over outside" in text
        assert DECLARED in text


def test_a_finding_and_a_comparison_say_what_is_declared_with_no_definition(add, get, command):
    add(*release("not TOML"))
    assert [
        each["declared"]
        for each in json.loads(command("regressions", "--json", "--db", "s.db").stdout)
    ] == [True]
    for words in (["regressions"], ["compare", "rev:0x1", "rev:0x2"]):
        assert DECLARED in command(*words, "--db", "s.db").stdout
    [finding] = get("/api/v1/findings")
    for path in ("/", f"/findings/{finding['id']}/", "/microcode/"):
        assert DECLARED in get(path)
    for series in get("/api/v1/series"):
        in_enclave = series["setting"] == "sgx"
        assert get(f"/api/v1/series/{series['id']}/history")[0]["declared"] == in_enclave
        assert (DECLARED in get(f"/series/{series['id']}/")) == in_enclave


def test_a_configured_suite_counts_before_a_carried_one(add, command, tmp_path):
    add(night(0, MINE + CLAIM))
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "suite.toml").write_text(MINE + CLAIM.replace("0.5", "2.0"))
    (tmp_path / "lab.toml").write_text('suites = ["mine"]')
    judged = json.loads(command("claims", "--json", "--config", "lab.toml", "--db", "s.db").stdout)
    assert (judged[-1]["paper"], judged[-1]["verdict"]) == (2, "contradicted")


def test_the_headline_follows_the_newest_definition_from_any_host(add, get, command, tmp_path):
    def verdicts():
        asked = "rev:0x1", "rev:0x2"
        printed = command("compare", *asked, "--headline", "--json", "--db", "s.db").stdout
        faces = [
            json.loads(printed),
            get("/api/v1/compare?a=rev:0x1&b=rev:0x2&headline=true"),
            library.open(tmp_path / "s.db").compare(*asked, headline=True).to_pylist(),
        ]
        pair = create_app(tmp_path / "s.db", SHIPPED).test_client().get("/microcode/releases/0x2/")
        assert get("/microcode/releases/0x2/") == pair.text
        return {face[0]["verdict"] for face in faces}, pair.text

    add(*release())
    unmarked, page = verdicts()
    add(night(20, MINE + MARK, host="other"))
    marked, later = verdicts()
    assert (unmarked, marked) == ({"unsafe"}, {"safe"})
    assert "rows=1000" in later.partition("The headline series")[2].partition("</details>")[0]
    assert "rows=2000" in page.partition("The headline series")[2].partition("</details>")[0]


def test_stored_analysis_is_redone_only_for_a_definition_that_it_read(add, get, tmp_path):
    def bases(day, text):
        add(night(day, text, host="other"))
        get("/"), get("/api/v1/claims")
        with Store.open(tmp_path / "s.db") as store:
            return [store._label(("lab", "synthetic"), part).basis for part in ("claims", "costs")]

    add(*release(MINE + CLAIM))
    claims, costs = bases(20, MINE + CLAIM)
    reworded = MINE.replace("Query", "Lookup").replace("./engine", "./new")
    assert bases(21, reworded + CLAIM) == [claims, costs]
    edited = bases(22, MINE + CLAIM.replace("0.5", "0.6"))
    assert (edited[0] != claims, edited[1]) == (True, costs)
    marked = bases(23, MINE + CLAIM + MARK)
    assert (marked[0], marked[1] != costs) == (claims, True)


HUGE = MINE.replace("[1000, 2000]", str([*range(5001)]))


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("mine", "title = ", "Invalid value"),
        ("mine", MINE + "colour = 1", "colour: unknown key"),
        ("mine", MINE.replace("mine-size", "join-variants"), "'join-variants' is defined twice"),
        ("mine", HUGE + HUGE.partition("s' }\n")[2].replace("size]", "2]"), "10,000 points"),
        ("mine", MINE + "a." * 20_000 + "a = 1", "limit of 500 dots"),
        ("mine", "a = " + "[" * 5000, "nested too deeply"),
        ("mine", MINE.replace("Ours.", r"\u001b[2J"), "control character"),
        ("mine", MINE + CLAIM.replace("0.5", "inf"), "finite number"),
        ("mine", MINE + CLAIM.replace('"mine-size"', '"absent"'), "unknown figure 'absent'"),
        ("../mine", MINE, "not one word"),
        ("join", MINE, "own suites has that name"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_bad_definition_is_left_out_with_its_reason(add, get, command, name, text, said):
    other = 'title = "Scans"\nsummary = ""\n[experiment.own]\ntitle = ""\nbenchmark = "scan/range"'
    add(night(0, other, name="good"), night(1, text, name=name))
    for path in ("/paper/", f"/runs/{UUID(int=1)}/"):
        assert said in html.unescape(get(path))
    assert DECLARED in get("/series/")
    assert said in command("claims", "--db", "s.db").stderr
    shown = with_carried(SHIPPED, ((name, text), ("good", other)))
    assert shown.suites.keys() - SHIPPED.suites.keys() == {"good"}


def test_a_renamed_suite_takes_its_experiments_from_the_old_name():
    renamed = MINE.replace("mine/", "engine/")
    drawing = (
        'title = ""\nsummary = ""\n[figure.f]\nexperiment = "mine-size"\ntitle = ""\nx = "rows"'
    )
    shown = with_carried(SHIPPED, (("plots", drawing), ("engine", renamed), ("mine", MINE)))
    assert (shown.experiments["mine-size"].suite, [*shown._left_out]) == ("engine", ["mine"])
    assert "f" in shown.figures


def test_titles_stay_text_and_an_unfit_figure_says_why(add, get, command, tmp_path):
    title = r"<img src=x> $\frac$ 100%"
    figure = f"[figure.'../up']\nexperiment = 'mine-size'\ntitle = '{title}'\nx = 'rows'\n"
    times = "metrics.time = { unit = 's', title = 'Time' }\n"
    mixed = "[figure.mixed]\nexperiment = 'mine-size'\ntitle = ''\nx = 'phase'\n"
    mixed += "phases = ['throughput', 'time']"
    script = '[benchmark."mine/script"]\ntitle = ""\nsummary = ""\nscript = "absent.py"\n' + times
    one = night(
        0, HEAD + QUERY + times + script + SIZES + figure + f"x_title = '{title}'\n" + mixed
    )
    first = one.samples[0]
    timed = replace(first, series=replace(first.series, metric="time", unit="s", better="lower"))
    add(replace(one, samples=(*one.samples, timed)))
    page = suite_page(get)
    assert ("<img" in page, html.escape(title) in page) == (False, True)
    assert "has one axis for the units" in page
    done = command("figures", "--out", "out/figures", "--db", "s.db")
    assert "has one axis for the units" in done.stderr
    [drawn] = tmp_path.rglob("*.svg")
    assert drawn.parent == tmp_path / "out" / "figures"
    assert html.escape(title) in drawn.read_text()
    assert DECLARED in drawn.read_text()


def configured(tmp_path, **texts):
    for name, text in texts.items():
        (tmp_path / name).mkdir(exist_ok=True)
        (tmp_path / name / "suite.toml").write_text(text)
    return Config(suites=[str(tmp_path)])


def test_a_run_carries_the_suites_that_it_needs_and_no_other(tmp_path):
    bare = 'title = ""\nsummary = ""\n'
    texts = {
        "mine": MINE.replace("own_enclave", 'use_metrics = ["wall"]\nown_enclave'),
        "groups": bare + '[metrics.wall]\ntime = { unit = "s", title = "Time" }',
        "report": bare + CLAIM.replace("value", 'metric = "time"\nvalue'),
        "idle": bare + SIZES.replace("mine-size", "idle"),
        "wordy": bare + SIZES.replace("mine-size", "wordy") + "#" * 2**16,
    }
    catalogue = load_catalogue(config=configured(tmp_path, **texts))
    needed = {f"suite.{name}": texts[name] for name in ("mine", "groups", "report")}
    assert to_carry(catalogue, ["mine-size", "mine/query"]) == (needed, [])
    assert to_carry(catalogue, ["join-variants", "join/rho"]) == ({}, [])
    details, [warning] = to_carry(catalogue, ["wordy"])
    assert ("suite.wordy" in details, "limit of 65,536 characters" in warning) == (False, True)


@pytest.mark.parametrize(
    ("grid", "layout"),
    [
        ("{}", ("bars", "benchmark", "linear")),
        ("{ rows = [1, 2, 3, 4] }", ("lines", "rows", "linear")),
        ("{ rows = [1, 10, 100, 1000] }", ("lines", "rows", "log")),
        ("{ rows = [0, 10, 100, 1000] }", ("lines", "rows", "linear")),
    ],
)
def test_an_experiment_with_no_figure_gets_one(grid, layout):
    text = MINE.replace("{ rows = [1000, 2000] }", grid)
    figure = with_carried(SHIPPED, (("mine", text),)).figures["mine-size"]
    assert (figure.kind, figure.x, figure.x_scale) == layout


def test_a_suite_with_no_mark_is_in_a_sweeps_headline_unless_it_declines(tmp_path):
    cases = [each.series.case for each in night(0).samples]
    assert headline_cases(cases, configured(tmp_path, mine=MINE)) == {cases[-1]}
    assert headline_cases(cases, configured(tmp_path, mine="headline = []\n" + MINE)) == set()


def test_a_claim_on_all_threads_needs_the_papers_cores(tmp_path):
    text = (MINE + CLAIM).replace(
        "params.rows",
        'params.threads = { type = "threads", default = "all", help = "" }\nparams.rows',
    )
    config = configured(tmp_path, mine=text.replace("rows = 2000 }", 'threads = "all" }'))
    with pytest.raises(UsageError, match=r"needs host\.cores_per_socket in paper\.ours"):
        load_catalogue(config=config)


def test_a_grid_over_our_kernels_is_drawn_and_never_run_from_the_store(
    suite, command, get, monkeypatch
):
    grid = '[experiment.mine-scan]\ntitle = "Our scans"\nbenchmark = "scan/range"\n'
    suite(QUERY + grid + 'grid.bytes = ["4KB", "8KB"]')
    command("run", "mine", "--setting", "plain", "--blocks", 2, "--db", "s.db")
    monkeypatch.delenv("SGXBENCH_SUITES")
    assert len(json.loads(re.search("data-plot='(.*?)'", suite_page(get))[1])["data"][0]["y"]) == 2
    assert "unknown suite 'mine'" in command("run", "mine", "--db", "s.db", status=2).stderr


@pytest.mark.parametrize(
    "subject",
    [("mine/query",), ("--pattern", r"(\d+)", "--unit", "rows/s", "--", "echo", "{rows}")],
    ids=["of a suite", "typed"],
)
def test_a_stored_ratio_has_its_ratios_on_its_page(suite, command, get, subject):
    suite(QUERY, 'echo "$1 rows/s"')
    words = [*subject, "rows=10,25"] if len(subject) == 1 else ["rows=10,25", *subject]
    command("ratio", "--setting", "plain", "--blocks", 3, "--db", "s.db", *words)
    [run] = get("/api/v1/runs")
    page = get(f"/runs/{run['uuid']}/")
    assert re.findall('<td class="number">(baseline|2.50)<', page) == ["baseline", "2.50"]
    assert ("The definition of the suite mine" in page) == (len(subject) == 1)
    for series in get("/api/v1/series"):
        assert f'/runs/{run["uuid"]}/">its run</a>' in get(f"/series/{series['id']}/")
