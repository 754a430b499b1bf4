import csv
import re
from dataclasses import replace
from datetime import datetime, timezone
from uuid import UUID
from xml.etree import ElementTree

import pytest

from sgxbench.analysis.charts import chart_of
from sgxbench.analysis.vocabulary import Vocabulary
from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError
from sgxbench.records import Case, Params, Run, RunResults, Samples, Series
from sgxbench.store import Store
from sgxbench_dashboard.export._figure_files import figures
from sgxbench_dashboard.plotting._plots import colour_of
from sgxbench_dashboard.plotting._print_plots import save

ODD_HOST = r"=1+$\oops{$<b>"


def run_of(day, host, rates, **fields):
    """A pointer chase in which each setting has its rate."""
    time = datetime(2025, 1, day, tzinfo=timezone.utc)
    run = replace(Run(str(UUID(int=day)), host, time, "synthetic", {}), **fields)
    samples = []
    for setting, rate in rates.items():
        for size in (2**14, 2**20):
            params = Params({"bytes": size, "accesses": 1000, "pages": "4k"})
            case = Case("pointer-chase", "memory/chase", params, setting)
            series = Series(host, run.source, case, "throughput", "accesses/s", "higher")
            noise = (0.9, 1, 1 / 0.9) if setting != "plain" else (1, 1, 1)
            samples.append(Samples(series, dict(enumerate(rate * each for each in noise))))
    return RunResults(run, tuple(samples))


@pytest.fixture
def db(tmp_path):
    authors = {"paper": "edbt", "credit": "Data of the authors"}
    with Store.open(tmp_path / "results.db", create=True) as store:
        store.add(run_of(1, "old", {"plain": 8, "ssbd": 6}))
        store.add(run_of(2, ODD_HOST, {"plain": 8, "sim": 4}))
        store.add(run_of(3, "theirs", {"plain": 8, "sgx": 2}, source="imported", details=authors))
    return tmp_path / "results.db"


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def words(svg):
    """Matplotlib puts each line's text in a comment beside its outlines."""
    parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
    tree = ElementTree.parse(svg, parser)
    return " ".join(node.text.strip() for node in tree.iter(ElementTree.Comment))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_figures_carry_their_values_and_labels_and_repeat_exactly(sgxbench, db, tmp_path):
    done = sgxbench("figures", "--out", "a", "--db", db)
    assert done.stdout.split() == ["a/pointer-chase.pdf", "a/authors/pointer-chase.pdf"]
    out = tmp_path / "a"

    ours, theirs = rows(out / "pointer-chase.csv"), rows(out / "authors/pointer-chase.csv")
    assert [(r["x"], r["simulated"], r["n"]) for r in ours] == [
        ("16384", "yes", "3"),
        ("1048576", "yes", "3"),
    ]
    assert float(ours[0]["low"]) < float(ours[0]["value"]) == pytest.approx(0.5)
    assert ours[0]["host"] == f"'{ODD_HOST}"
    assert float(theirs[0]["value"]) == pytest.approx(0.25)
    assert (theirs[0]["source"], theirs[0]["credit"]) == ("imported", "Data of the authors")

    text = words(out / "pointer-chase.svg")
    for label in ("Synthetic, with simulated values", r"$\oops{$", "no evidence about SGX"):
        assert label in text
    assert re.search("Imported.*Data of the authors", words(out / "authors/pointer-chase.svg"))
    assert colour_of("sgx") in (out / "authors/pointer-chase.svg").read_text()

    pdf = (out / "pointer-chase.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) == pytest.approx(3.33 * 72)

    (tmp_path / "matplotlibrc").write_text("text.usetex: True\nlines.linewidth: 9\n")
    sgxbench("figures", "--out", "b", "--db", db, env={"SOURCE_DATE_EPOCH": "1"})
    assert contents(tmp_path / "b") == contents(out)


def test_host_picks_the_run_and_a_users_file_is_kept(db, tmp_path):
    def draw():
        figures.callback(out=tmp_path / "a", host="old", db=db)

    draw()
    table = tmp_path / "a/pointer-chase.csv"
    assert {(row["host"], row["setting"]) for row in rows(table)} == {("old", "ssbd")}

    table.write_text("mine")
    with pytest.raises(UsageError, match=r"pointer-chase\.csv"):
        draw()
    assert table.read_text() == "mine"


def test_nothing_is_written_without_something_to_draw(sgxbench, db, tmp_path):
    done = sgxbench("figures", "--out", "a", "--db", db, "--host", "nowhere", status=2)
    assert "'nowhere'" in done.stderr
    with Store.open(tmp_path / "empty.db", create=True):
        pass
    assert "no run" in sgxbench("figures", "--out", "a", "--db", "empty.db", status=2).stderr
    assert not (tmp_path / "a").exists()


@pytest.mark.parametrize("kind", ["bars", "stacked"])
def test_bars_and_stacks_name_their_traces(kind, store_of, tmp_path):
    catalogue = load_catalogue()
    with Store.open(store_of({})) as store:
        results = store.results(store.runs()[0].uuid)
    figure = next(each for each in catalogue.figures.values() if each.kind == kind)
    chart = chart_of(figure, results, Vocabulary(catalogue))
    save(chart, results.run, pdf=tmp_path / "a.pdf", svg=tmp_path / "a.svg")
    text = words(tmp_path / "a.svg")
    for trace in (trace for panel in chart.panels for trace in panel.traces):
        assert trace.name in text
        assert not trace.layer or trace.layer.label in text
