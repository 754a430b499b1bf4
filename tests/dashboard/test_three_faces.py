"""The command, the API and a browser give one answer, and for tests/cases the right one."""

import csv
import io
import json
import random
import re
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from click.testing import CliRunner

from sgxbench.cli.main import main
from sgxbench.definitions import load_catalogue
from sgxbench_dashboard.app import create_app

CATALOGUE = load_catalogue()
CASES = Path(__file__).parents[1] / "cases"
A, B = "0xd0003b9", "0xd0003d1"


def percent(fraction):
    return f"{fraction:+.1%}".replace("-", "−")


def size(document, change):
    if document.get("kind") == "failing":
        return "stopped"
    return (
        f"{document['difference']:+.3g} {document['unit']}" if change is None else percent(change)
    )


class Faces:
    """Each answer that it gives has been seen to be the same in all three."""

    def __init__(self, table, db, page, on_loopback):
        self.db, self.page = db, page
        self.command("import", table)
        app = create_app(db, CATALOGUE)
        self.client, self.url = app.test_client(), on_loopback(app)

    def command(self, *words, status=0):
        done = CliRunner().invoke(main, [*map(str, words), "--db", str(self.db)])
        assert done.exit_code == status, done.output
        return done.stdout

    def texts(self, selector):
        return [" ".join(each.split()) for each in self.page.locator(selector).all_inner_texts()]

    def open(self, path, selector):
        assert self.page.goto(self.url + path).ok
        assert self.page.locator("html").evaluate("e => e.scrollWidth <= e.clientWidth"), path
        return self.texts(selector)

    def compare(self, a=A, b=B, tolerance=3):
        (answer,) = json.loads(self.command("compare", a, b, "--tolerance", tolerance, "--json"))
        query = f"?a={a}&b={b}&tolerance={tolerance}"
        assert self.client.get(f"/api/v1/compare{query}").json["items"] == [answer]
        release = [f"/microcode/releases/20240312/?tolerance={tolerance}"] * (b == B)
        for path in (*release, f"/compare/{query}"):
            assert self.open(path, ".lead .verdict") == [answer["verdict"]]
            assert self.texts(".grounds") == [answer["reason"]]
            assert self.texts(".next")[0].startswith(answer["next"]["text"])
            assert self.texts(".meetings .verdict") == [m["verdict"] for m in answer["meetings"]]
        assert self.texts(".ratios td:nth-child(2) b") == [
            size(row, None) if row["ratio"] is None else f"{row['ratio']:.3f}"
            for row in answer["series"]
        ]
        return answer

    def changes(self):
        changes = json.loads(self.command("regressions", "--json"))
        assert self.client.get("/api/v1/regressions").json == changes
        findings = {}
        for change in changes:
            findings.setdefault(change["finding"], []).append(change)
        assert len(self.open("/findings/", ".finding")) == len(findings)
        alerts = {change["finding"] for change in changes if change["alert"]}
        assert len(self.texts(".finding .tag.open")) == len(alerts)
        for name, own in findings.items():
            sizes = self.open(f"/findings/{name}/", "td.case + td")
            assert sizes == [size(change, change["change"]) for change in own]
        return changes

    def map(self, benchmark="own/join"):
        """Its cells, oldest first. The map's verdict is at the configuration's tolerance."""
        (answer,) = json.loads(self.command("compare", A, B, "--tolerance", 1, "--json"))
        assert self.open("/microcode/", ".verdicts .verdict") == [answer["verdict"]]
        cells = self.texts(f'#plain tr:has(th:text-is("{benchmark}")) td')[::-1]
        for cell, meeting in zip(cells, answer["meetings"], strict=True):
            for row in meeting["series"]:
                if (row["benchmark"], row["verdict"]) == (benchmark, "unsafe") and row["ratio"]:
                    back = meeting["kind"] == "rollback"
                    moved = abs(row["ratio"] ** (-1 if back else 1) - 1)
                    assert f"{moved:.1%} {'better' if back else 'worse'}" in cell
        return cells


@pytest.fixture
def faces_of(tmp_path, page, on_loopback):
    return lambda table: Faces(table, tmp_path / "s.db", page, on_loopback)


def ratios(answer):
    return [meeting["series"][0]["ratio"] for meeting in answer["meetings"]]


def rollback_stays_slow(faces):
    answer = faces.compare()
    assert answer["verdict"] != "safe"
    assert "The meetings disagree" in answer["reason"]
    assert ratios(answer) == pytest.approx([0.8, 1], abs=0.01)
    assert faces.map()[1].startswith("no change")


def rollback_half_recovers(faces):
    answer = faces.compare()
    assert answer["verdict"] == "unsafe"
    assert ratios(answer) == pytest.approx([0.7, 0.82], abs=0.01)
    assert [cell.split()[1] for cell in faces.map()] == ["worse", "better"]


def series_stops(faces):
    answer = faces.compare()
    assert answer["verdict"] != "safe"
    assert "stopped under B: own/scan" in answer["reason"]
    assert [(c["benchmark"], c["kind"]) for c in faces.changes()] == [("own/scan", "failing")]
    assert faces.map("own/scan") == ["stopped 1 of 1 series"]


def sweep_abba(faces):
    answer = faces.compare()
    assert (answer["verdict"], ratios(answer)) == ("unsafe", pytest.approx([0.75], abs=0.01))
    assert re.match(r"2[45]\.\d% worse", faces.map()[0])


def drift_no_step(faces):
    (drift,) = faces.changes()
    assert (drift["kind"], drift["change"]) == ("drift", pytest.approx(0.27, abs=0.02))
    assert drift["cause"] != "microcode"
    assert faces.compare()["verdict"] != "unsafe"
    assert "worse" not in faces.map()[0]


def drift_and_step(faces):
    step, drift = faces.changes()
    assert (drift["kind"], step["kind"], step["cause"]) == ("drift", "step", "microcode")
    assert [step["change"], ratios(faces.compare())[0] - 1] == pytest.approx([0.1] * 2, abs=0.02)
    assert "worse" in faces.map()[0]


def steady_drift(faces):
    (drift,) = faces.changes()
    assert (drift["kind"], drift["alert"]) == ("drift", True)
    assert faces.open("/", ".lead")[0].startswith(
        f"The largest is a drift of {size(drift, drift['change'])}"
    )
    faces.page.goto(f"{faces.url}/series/")
    faces.page.get_by_role("link", name="own/join time").click()
    faces.page.locator(".plot .textpoint", has_text="drift").wait_for()


def mended(faces):
    (fall,) = (change for change in faces.changes() if change["direction"] == "regression")
    assert fall["ended"]
    assert not fall["alert"]
    faces.command("regressions", "--fail", status=0)
    assert faces.open("/", "h1")[0].startswith("No regression is open")
    assert "ended" in faces.texts(".finding .tag")


def lucky_baseline(faces):
    answer = faces.compare("previous", "latest")
    assert answer["verdict"] != "unsafe"
    assert "A is the odd one" in answer["reason"]


def crosses_zero(faces):
    (change,) = faces.changes()
    (row,) = faces.compare()["series"]
    assert (change["change"], row["ratio"]) == (None, None)
    table = faces.client.get(f"/compare/comparison.csv?a={A}&b={B}").data.decode("utf-8-sig")
    (line,) = csv.DictReader(io.StringIO(table))
    differences = change["difference"], row["difference"], float(line["difference"])
    assert differences == pytest.approx([20] * 3, abs=0.2)
    assert re.match(r"\+(19\.9|20|20\.1) dB better", faces.map()[0])


@pytest.mark.parametrize("table", sorted(CASES.glob("*.csv")), ids=lambda path: path.stem)
def test_each_case_gives_its_right_result(faces_of, table):
    globals()[table.stem.replace("-", "_")](faces_of(table))


def random_history(luck):
    """Two to four stays by turns under A and B. Nights are lost, and a series may drift or stop."""
    yield "host,time,microcode,kernel,benchmark,setting,unit,value"
    time, kernel, age = datetime(2025, 1, 1, tzinfo=timezone.utc), 0, 0
    drift, last = luck.choice([0, 0.003]), luck.choice([15, 1000, 1000])
    for turn in range(luck.randint(2, 4)):
        cost, kernel = (
            luck.choice([1, 0.8, 0.9] if turn % 2 else [1, 1, 0.9]),
            kernel + (luck.random() < 0.2),
        )
        for _ in range(luck.choice([2, 8, 14, 20])):
            age += luck.choice([1, 1, 1, 1, 4])
            start = f"lab,{(time + timedelta(days=age)).isoformat()},{(A, B)[turn % 2]},6.{kernel}"
            levels = {"join": cost * (1 - drift) ** age}
            levels |= {"scan": 1} if age <= last and luck.random() < 0.9 else {}
            for name, level in levels.items():
                yield f"{start},own/{name},plain,rows/s,{100 * level * luck.gauss(1, 0.005)}"


@pytest.mark.parametrize("seed", range(8))
def test_random_histories_get_one_answer(faces_of, tmp_path, seed):
    luck = random.Random(seed)
    (tmp_path / "history.csv").write_text("\n".join(random_history(luck)))
    faces = faces_of(tmp_path / "history.csv")
    answer = faces.compare(tolerance=luck.choice([1, 3, 12]))
    faces.changes()
    assert len(faces.map()) == len(answer["meetings"])
