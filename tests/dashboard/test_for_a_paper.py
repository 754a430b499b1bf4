"""`sgxbench figures --bare --latex`."""

import html
import re
import subprocess
from dataclasses import replace
from datetime import datetime, timezone
from uuid import UUID
from xml.etree import ElementTree

import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.records import Case, Params, Run, RunResults, Samples, Series
from sgxbench.services._printing import printouts
from sgxbench.store import Store
from sgxbench_dashboard.app import create_app
from sgxbench_dashboard.export import _figure_files
from sgxbench_dashboard.export._latex import Table, document_part, escaped
from sgxbench_dashboard.export._paper_tables import tables_of
from sgxbench_dashboard.pages._wording import number

from ..needs import lack

CATALOGUE = load_catalogue()
ODD = r"[*] $\oops{$ 5% a_b & #1 ~^ <x> |y| --z"
# Their logarithms have the mean 0 and the deviation ln 1.1, so the t interval is 1.1 ** ±2.484.
NOISE = (1 / 1.1, 1, 1.1)


def results(day, source, values, host="lab", **fields):
    """`values` has a level for each case and metric. Outside `plain`, it has NOISE."""
    time = datetime(2025, 1, day, tzinfo=timezone.utc)
    run, samples = Run(str(UUID(int=day)), host, time, source, {}, **fields), []
    for (case, name), level in values.items():
        metric = CATALOGUE.benchmarks[case.benchmark].metrics[name]
        noise = (1, 1, 1) if case.setting == "plain" else NOISE
        series = Series(host, source, case, name, metric.unit, metric.better)
        samples.append(Samples(series, {at: level * each for at, each in enumerate(noise)}))
    return RunResults(run, tuple(samples))


def chase(size=2**20, **rates):
    params = Params({"bytes": size, "accesses": 1000, "pages": "4k"})
    cases = {Case("pointer-chase", "memory/chase", params, s): rate for s, rate in rates.items()}
    return {(case, "throughput"): rate for case, rate in cases.items()}


def model():
    point = next(iter(CATALOGUE.experiments["preload-schemes"].points["claims"]))
    key = CATALOGUE.benchmarks[point.benchmark].key
    return {
        (Case("preload-schemes", point.benchmark, params, "plain"), "time"): seconds
        for scheme, seconds in (("none", 10), ("dfp", 8))
        for params in [key(Params({**point.params, "scheme": scheme}))]
    }


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Stores the runs, and gives the folder that the command then wrote."""

    def run(*runs, catalogue=CATALOGUE, **flags):
        monkeypatch.setattr("sgxbench.services._suites.Suites.told", lambda *_: catalogue)
        with Store.open(tmp_path / "results.db", create=True) as store:
            store.add_all(runs)
        _figure_files.figures.callback(tmp_path / "out", None, tmp_path / "results.db", **flags)
        return tmp_path / "out"

    return run


def names(folder, pattern):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob(pattern))


def lines(svg):
    """Matplotlib puts each line's text in a comment beside its outlines."""
    parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
    return [node.text.strip() for node in ElementTree.parse(svg, parser).iter(ElementTree.Comment)]


def rows(path):
    ended = (line for line in path.read_text().splitlines() if line.endswith(r" \\"))
    return [line.removesuffix(r" \\").split(" & ") for line in ended]


def test_a_bare_figure_keeps_its_labels_and_its_caption_keeps_the_rest(sgxbench, tmp_path):
    authors = {"paper": "edbt", "credit": "Data of the authors"}
    with Store.open(tmp_path / "a.db", create=True) as store:
        store.add(results(1, "imported", chase(plain=8, sgx=2), "theirs", details=authors))
        store.add(results(2, "synthetic", chase(plain=8, sim=4), ODD, profile="smoke"))
    done = sgxbench("figures", "--bare", "--latex", "--out", "a", "--db", "a.db")
    ours, theirs = "a/pointer-chase.synthetic.simulated.smoke", "a/authors/pointer-chase.imported"
    written = [f"{ours}.pdf", f"{theirs}.pdf", f"{ours}.ratios.tex", f"{theirs}.ratios.tex"]
    assert done.stdout.split() == written

    drawn, title = (
        " ".join(lines(tmp_path / f"{ours}.svg")),
        CATALOGUE.figures["pointer-chase"].title,
    )
    assert "synthetic, with simulated values, smoke profile" in drawn
    assert "imported" in lines(tmp_path / f"{theirs}.svg")
    caption = (tmp_path / f"{ours}.caption.txt").read_text()
    for dropped in (title, ODD, "no evidence about SGX", "95% t intervals", "too small"):
        assert dropped in caption
        assert dropped not in drawn
        assert escaped(dropped) in (tmp_path / f"{ours}.caption.tex").read_text()
    pdf = (tmp_path / f"{ours}.pdf").read_bytes()
    assert b"/Type3" not in pdf
    assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) == pytest.approx(3.33 * 72)

    table = (tmp_path / f"{ours}.ratios.tex").read_text()
    assert "(ratio to plain): synthetic, with simulated values, smoke profile" in table
    assert rows(tmp_path / f"{ours}.ratios.tex")[1:] == [
        ["1 MiB", "sim (simulated)", "0.500", "0.395 to 0.634", "3"]
    ]
    assert re.search("(?s)Data of the authors.*Welch", (tmp_path / written[3]).read_text())


@pytest.mark.parametrize("days", [(1, 2), (2, 1)])
def test_a_hosts_modelled_figures_are_written_beside_its_measured_ones(write, days):
    measured = results(days[0], "measured", chase(plain=8, ssbd=4))
    out = write(measured, results(days[1], "modelled", model()))
    assert names(out, "*.pdf") == ["pointer-chase.pdf", "preload-schemes.pdf"]
    assert any(line.startswith("Modelled: host lab") for line in lines(out / "preload-schemes.svg"))


def test_a_model_is_named_in_its_files_on_its_axis_and_over_its_claims(write):
    runs = results(1, "measured", chase(plain=8, ssbd=4)), results(2, "modelled", model())
    out = write(*runs, bare=True, latex=True)
    assert names(out, "*.pdf") == ["pointer-chase.pdf", "preload-schemes.modelled.pdf"]
    assert "modelled" in lines(out / "preload-schemes.modelled.svg")
    assert "Published claims: modelled" in (out / "claims.modelled.tex").read_text()
    (claim,) = rows(out / "claims.modelled.tex")[1:]
    assert claim[1:] == ["0.814", "0.800", "0.800 to 0.800", "3", "reproduced"]


def test_the_tables_have_the_numbers_of_the_pages_and_of_the_api(store_of):
    db = store_of({"settings": ("plain", "ssbd", "sgx")})
    with Store.open(db) as store:
        (printout,) = printouts(store, CATALOGUE, None)
    tables = {name: own[0] for name, _, own in tables_of(printout, CATALOGUE)}

    client = create_app(db, CATALOGUE).test_client()
    claims = client.get("/api/v1/claims").json["items"]
    assert sorted(cells[2:] for _, cells in tables["claims"].rows) == sorted(
        (number(c["measured"]), " to ".join(map(number, c["interval"])), str(c["n"]), c["verdict"])
        for c in claims
        if c["measured"]
    )
    page = client.get("/paper/").text
    shown = re.findall(r'(?s)class="ratio">(.*?)×.*?95% interval (.*?), n = (\d+)', page)
    assert [cells[1:] for _, cells in tables["headlines"].rows] == shown
    scans = client.get(re.search(r'href="([^"]*/scan.html)"', page)[1]).text
    card = scans.partition('id="scan-size-relative"')[2].partition("</details>")[0]
    numbers = [cell for _, cells in tables["scan-size-relative"].rows for cell in cells[-3:]]
    assert numbers == re.findall(r'<td class="number">(.*?)</td>', card)

    # The store's rates are halved in ssbd and quartered in sgx. These figures are not relative.
    for name, wanted in (("join-overview", {"0.500", "0.250"}), ("tpch-queries", {"2.00", "4.00"})):
        assert {cells[-3] for _, cells in tables[name].rows} == wanted


def test_an_experiment_with_no_figure_has_ratios_and_says_what_has_none(write):
    catalogue = replace(CATALOGUE, figures={}, claims={})
    values = chase(2**20, plain=8, sgx=2) | chase(2**14, plain=8, ssbd=4) | chase(2**30, sgx=1)
    newer = results(2, "measured", model())
    out = write(results(1, "measured", values), newer, catalogue=catalogue, latex=True)
    assert [row[:3] for row in rows(out / "pointer-chase.ratios.tex")[1:]] == [
        ["bytes=16 KiB", "ssbd", "0.500"],
        ["bytes=1 MiB", "sgx", "0.250"],
    ]
    assert "1 value with no partner in plain" in (out / "pointer-chase.ratios.tex").read_text()


def test_a_suites_words_stay_text_and_its_names_stay_in_the_folder(write):
    own = {"title": ODD, "x_title": ODD, "y_scale": "log", "relative_to": None}
    figure = CATALOGUE.figures["pointer-chase"].model_copy(update=own)
    catalogue = replace(CATALOGUE, figures={"../my 5%": figure}, claims={})
    values = chase(plain=8e9, ssbd=4e5)
    out = write(results(1, "measured", values), catalogue=catalogue, bare=True, latex=True)
    stem = "+2e+2e+2fmy+205+25"
    assert names(out.parent, "*.pdf") == [f"out/{stem}.pdf"]
    drawn = [html.unescape(line).replace("- -", "--") for line in lines(out / f"{stem}.svg")]
    assert [line for line in drawn if "$" in line] == [ODD]
    assert "10,000" in drawn
    assert rows(out / f"{stem}.ratios.tex")[0][0] == escaped(ODD)


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        (r"\input{x} 5% $a_b$", r"\textbackslash{}input\{x\} 5\% \$a\_b\$"),
        ("a & b\n\n#1 ^^M~", r"a \& b \#1 \textasciicircum{}\textasciicircum{}M\textasciitilde{}"),
        ("[1] * --x", r"{[}1{]} {*} -\kern0pt{}-x"),
        ("sgx ÷ plain, −3 µs", r"sgx $\div$ plain, $-$3 $\mu$s"),
        ("Zu\u0308rich é 中\x00", r"Z\"{u}rich \'{e} {[}U+4E2D{]}{[}U+0000{]}"),
    ],
)
def test_text_is_escaped(text, latex):
    assert escaped(text) == latex


@pytest.mark.needs("pdflatex")
def test_latex_sets_any_character_and_a_long_table_within_the_page(tmp_path):
    if subprocess.run(["kpsewhich", "booktabs.sty"], capture_output=True).returncode:
        lack("texlive-latex-recommended")
    codes = [*range(0x250), *range(0x390, 0x3D0), *range(0x2010, 0x2030), 0x2212, 0x1F600]
    cells = [("", (chr(code) * 2, ODD)) for code in codes]
    table = Table(ODD, [(ODD, "wrapped"), ("", "left")], [(ODD, ("(a)", "")), *cells], [ODD])
    (tmp_path / "table.tex").write_text(document_part([table]), encoding="ascii")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,tabularx}"
        r"\begin{document}\input{table}\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout
