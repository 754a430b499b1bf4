"""Curation, through the commands, the API and a push. Night 8 brings a lasting regression."""

import json
import random
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner

import sgxbench
from sgxbench.attestation.digest import run_digest
from sgxbench.cli.main import main
from sgxbench.definitions.config import Config
from sgxbench.services import _analysis, _curating
from sgxbench.services._tracking import Tracker
from sgxbench.services._verifying import run_named
from sgxbench.store import Store
from sgxbench.store._curation import under
from sgxbench.store.merging import derived_uuid

TOKEN = {"Authorization": "Bearer the-token"}
TOOLS = Path(__file__).parents[1] / "cases" / "several-programs"


@pytest.fixture
def do(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(db, *words, status=0):
        words = [*map(str, words), "--db", str(db)]
        done = CliRunner().invoke(main, words, env={"SGXBENCH_TOKEN": "the-token"})
        assert done.exit_code == status, done.output
        assert done.exception is None or isinstance(done.exception, SystemExit), done.exception
        return done.stdout if status == 0 else done.output

    return run


@pytest.fixture
def nights(night):
    def make(numbers, host="lab"):
        """With UUIDs that differ from their first character, as real ones do."""
        own = ((n, night(n, host)) for n in numbers)
        return [replace(r, run=replace(r.run, uuid=derived_uuid(host, n))) for n, r in own]

    return make


@pytest.fixture
def central(filled, app_of, on_loopback):
    app = app_of(db := filled("central.db"))
    return db, on_loopback(app), app.test_client()


def uuid(number, host="lab"):
    return derived_uuid(host, number)


def findings(db):
    with Store.open(db) as store:
        return [(f.id, f.run.host, f.status) for f in Tracker(Config()).findings(store)]


def hosts(db):
    with Store.open(db) as store:
        return {host: len(store._runs_of((host, source))) for host, source in store.versions()}


def answers(do, db):
    """What every reader says."""
    tables = sgxbench.open(db)
    return [
        do(db, "regressions", "--json"),
        do(db, "compare", "0xd0003b9", "0xd0003d1", "--tolerance", "3", "--json"),
        do(db, "compare", "previous", "latest", "--json"),
        do(db, "claims", "--json"),
        do(db, "export", "--format", "csv"),
        tables.samples().to_pylist(),
    ]


def test_an_excluded_run_counts_as_never_measured_until_it_is_included(do, filled, nights, app_of):
    db = filled("all.db", nights(range(15)))
    without = filled("without.db", nights(n for n in range(15) if n not in (3, 8, 14)))
    site, other = (app_of(each).test_client() for each in (db, without))
    series = site.get("/api/v1/series").json["items"][0]["id"]
    routes = ["regressions", "hosts", "claims", "compare?a=0xd0003b9&b=0xd0003d1"]

    def served(client):
        return [client.get(f"/api/v1/{r}").json for r in (*routes, f"series/{series}/history")]

    before, shown, (name, *_) = answers(do, db), served(site), findings(db)[0]
    do(db, "curate", "exclude", uuid(3)[:6].upper(), uuid(8), uuid(14), "--note", "a backup ran")
    # The finding keeps its name, although it now begins a night later.
    assert findings(db)[0][0] == name
    unnamed = json.dumps([answers(do, without), served(other)], default=str)
    expected = unnamed.replace(findings(without)[0][0], name)
    assert json.dumps([answers(do, db), served(site)], default=str) == expected
    listed = [run["excluded"] for run in site.get("/api/v1/runs").json["items"]]
    assert listed == [n in (3, 8, 14) for n in range(15)]
    assert sgxbench.open(db).runs()["excluded"].to_pylist() == listed
    assert "is excluded" in do(db, "compare", uuid(3)[:8], "latest", status=2)
    assert "Nothing changed" in do(db, "curate", "exclude", uuid(3))
    do(db, "curate", "include", uuid(3), uuid(8), uuid(14))
    assert (answers(do, db), served(site)) == (before, shown)


def test_an_analysis_that_began_before_an_exclusion_is_not_kept(do, filled, nights):
    db, key = filled("own.db", nights(range(12))), ("lab", "synthetic")
    assert findings(db)
    with Store.open(db) as store:
        label = store._label(key, "found")
        parts = {part: store._document(key, part) for part in ("found", "progress")}
        _curating.exclude(store, map(uuid, range(8, 12)))
        store._keep(key, label, parts)
        assert store._label(key, "found") is None
    assert findings(db) == []


def test_a_rename_during_an_analysis_does_not_disturb_it(filled, nights, monkeypatch):
    db = filled("own.db", nights(range(12)))
    costs = _analysis._costs

    def interrupted(*arguments):
        with Store.open(db) as other:
            _curating.rename(other, "lab", "rack")
        return costs(*arguments)

    monkeypatch.setattr(_analysis, "_costs", interrupted)
    with Store.open(db) as store:
        for changes in (3, 0):
            analysis = _analysis.analysis_of(store, ("lab", "synthetic"), Tracker(Config()))
            assert len(analysis.changes) == changes
    assert findings(db)[0][1] == "rack"


def test_a_host_whose_runs_are_all_excluded_is_still_exported(do, filled, nights, app_of):
    db = filled("own.db", nights([0]) + nights([1], "other"))
    do(db, "curate", "exclude", uuid(0))
    assert hosts(db) == {"other": 1}
    for page in ("/", f"/runs/{uuid(0)}/"):
        assert app_of(db).test_client().get(page).status_code == 200
    assert do(db, "export", "--host", "lab").count(uuid(0)) == 2
    assert "excluded" in do(db, "curate", "runs", "--host", "lab")


def test_findings_keep_their_names_and_rulings_through_renames(do, filled, nights):
    db = filled("own.db", nights(range(14)))
    [(name, _, _)], before = findings(db), do(db, "export")
    first = do(db, "curate", "rename", "lab", "rack-1").split()[0]
    assert findings(db) == [(name, "rack-1", "open")]
    do(db, "triage", name, "--as", "expected")
    second = do(db, "curate", "rename", "rack-1", "rack-2").split()[0]
    assert findings(db) == [(name, "rack-2", "expected")]
    assert do(db, "regressions", "--host", "lab") == do(db, "regressions", "--host", "rack-2")
    back = do(db, "curate", "rename", "rack-2", "lab").split()[0]
    assert findings(db) == [(name, "lab", "expected")]
    for record, host in ((back, "rack-2"), (second, "rack-1"), (first, "lab")):
        do(db, "curate", "undo", record)
        assert findings(db) == [(name, host, "expected")]
    assert {*before.splitlines()} < {*do(db, "export").splitlines()}
    assert do(db, "curate", "list").count("(undone)") == 3


def test_two_names_become_one_history_and_part_again(do, filled, nights):
    db = filled("own.db", nights(range(8), "old") + nights(range(8, 14)))
    before = do(db, "export")
    assert findings(db) == []
    record = do(db, "curate", "rename", "old", "lab").split()[0]
    assert (hosts(db), findings(db)[0][1:]) == ({"lab": 14}, ("lab", "open"))
    whole = filled(
        "whole.db", [under(r, "lab") for r in nights(range(8), "old")] + nights(range(8, 14))
    )
    assert answers(do, db) == answers(do, whole)
    do(db, "curate", "undo", record)
    assert (hosts(db), findings(db)) == ({"lab": 6, "old": 8}, [])
    assert {*before.splitlines()} < {*do(db, "export").splitlines()}


def test_a_quote_still_covers_a_run_that_is_renamed_and_excluded(do, filled, nights, tmp_path):
    db = filled("own.db", [measured := nights([0])[0]])
    do(db, "curate", "rename", "lab", "rack")
    (tmp_path / "table.csv").write_text(do(db, "export", "--format", "csv"))
    do(db, "curate", "exclude", uuid(0))
    (tmp_path / "all.jsonl").write_text(do(db, "export"))
    for file in ("table.csv", "all.jsonl"):
        do("copy.db", "import", file)
    for each in (db, tmp_path / "copy.db"):
        with Store.open(each) as store:
            assert run_digest(run_named(store, uuid(0)[:8])) == run_digest(measured)


def curate_in_every_way(do, db):
    do(db, "triage", findings(db)[0][0], "--as", "expected")
    do(db, "curate", "exclude", uuid(2), uuid(3), "--note", "the fan failed")
    do(db, "curate", "include", uuid(2))
    do(db, "curate", "rename", "lab", "rack")
    do(db, "curate", "note", "rack", "5 Jan 2025", "new fan")
    do(db, "curate", "undo", do(db, "curate", "retire", "rack").split()[0])


def test_it_survives_an_export_a_repeated_import_and_a_backup(do, filled, nights, tmp_path):
    db = filled("own.db", nights(range(14)))
    (tmp_path / "early.jsonl").write_text(do(db, "export"))
    (tmp_path / "early.csv").write_text(do(db, "export", "--format", "csv"))
    curate_in_every_way(do, db)
    (tmp_path / "late.jsonl").write_text(export := do(db, "export", "--host", "lab"))
    (tmp_path / "late.csv").write_text(do(db, "export", "--format", "csv"))
    expected = answers(do, db), do(db, "curate", "list", "--json"), export
    assert "Curation: 7 new records of 7" in do("copy.db", "import", "late.jsonl")
    do(db, "backup", "backup.db")
    for each in (db, tmp_path / "copy.db", tmp_path / "backup.db"):
        said = do(each, "import", "early.jsonl", "early.csv", "late.jsonl", "late.csv")
        assert "0 new samples of rack from" in said
        assert "Stored, but excluded: 1 run" in said
        assert "0 new samples" in do(each, "import", "late.jsonl", "--host", "rack")
        assert (
            answers(do, each),
            do(each, "curate", "list", "--json"),
            do(each, "export"),
        ) == expected
    do("other.db", "import", "late.jsonl", "--host", "other")
    assert hosts(tmp_path / "other.db") == {"other": 13}


def test_lines_give_the_same_outcome_in_any_order(do, filled, nights, tmp_path):
    db = filled("own.db", nights(range(14)))
    curate_in_every_way(do, db)
    lines = do(db, "export").splitlines()
    random.Random(1).shuffle(lines)
    for line in lines:
        (tmp_path / "line.jsonl").write_text(line)
        do("copy.db", "import", "line.jsonl")
    copy = tmp_path / "copy.db"
    assert (hosts(copy), findings(copy)) == ({"rack": 13}, findings(db))


def test_another_tools_files_find_their_runs_again(do, tmp_path):
    files, db = sorted(TOOLS.glob("0[0-2]-*")), tmp_path / "own.db"
    do(db, "import", *files[:-1], "--host", "ci")
    do(db, "curate", "exclude", do(db, "curate", "runs").splitlines()[1].split()[0])
    do(db, "curate", "rename", "ci", "pool")
    assert "Joined 1 set" in do(db, "import", *files, "--host", "ci")
    for name in ("ci", "pool"):
        assert "Imported 0 new samples" in do(db, "import", *files, "--host", name)
    assert hosts(db) == {"pool": 2}


def test_an_exclusion_outlives_the_uuid_that_a_table_gave_its_run(do, filled, nights, tmp_path):
    (tmp_path / "whole.jsonl").write_text(do(filled("own.db", nights(range(2))), "export"))
    (tmp_path / "table.csv").write_text(
        "host,time,source,benchmark,setting,unit,value\n"
        "lab,2025-01-01T00:00:00Z,synthetic,mine/query,plain,s,1\n"
    )
    do("copy.db", "import", "table.csv")
    do("copy.db", "curate", "exclude", do("copy.db", "curate", "runs").splitlines()[1].split()[0])
    do("copy.db", "import", "whole.jsonl")
    with Store.open(tmp_path / "copy.db") as store:
        assert store._excluded() == {uuid(0)}


def test_a_push_restores_nothing_and_either_name_lands_in_one_history(do, filled, nights, central):
    db, url, _ = central
    do(own := filled("own.db", nights(range(12))), "push", url)
    do(db, "curate", "exclude", uuid(3))
    do(db, "curate", "rename", "lab", "rack")
    filled("own.db", nights([12]))
    said = do(own, "push", url)
    assert "sent 1 run" in said
    assert "fetched 0 rulings and 2 records" in said
    filled("own.db", nights([13], "rack") + nights([14]))
    assert "sent 2 runs" in do(own, "push", url)
    assert hosts(db) == hosts(own) == {"rack": 14}
    assert do(own, "push", url).splitlines() == [
        "sent 0 runs, with 0 new samples and 0 new rulings; the server already had 15"
    ]
    do(own, "curate", "undo", json.loads(do(own, "curate", "list", "--json"))[1]["id"])
    do(own, "push", url)
    assert hosts(db) == hosts(own) == {"lab": 13, "rack": 1}


def test_renames_made_apart_end_the_same_in_both_stores(do, filled, nights, central):
    db, url, _ = central
    do(own := filled("own.db", nights(range(2))), "push", url)
    do(db, "curate", "rename", "lab", "here")
    do(own, "curate", "rename", "lab", "there")
    do(own, "push", url)
    assert hosts(db) == hosts(own) == {"there": 2}


def test_a_ruling_on_the_dashboard_reaches_the_host(do, filled, nights, central):
    _, url, site = central
    do(own := filled("own.db", nights(range(14))), "push", url)
    site.post("/api/v1/curation/rename", json={"host": "lab", "new": "rack"}, headers=TOKEN)
    [finding] = site.get("/api/v1/findings?host=lab").json["items"]
    for state, status in (("expected", 0), ("open", 1)):
        site.post(f"/api/v1/findings/{finding['id']}/triage", json={"state": state}, headers=TOKEN)
        assert "fetched 3 rulings" in do(own, "push", url)
        do(own, "regressions", "--fail", status=status)


def test_a_rename_that_a_host_cannot_follow_does_not_stop_its_push(do, filled, nights, central):
    db, url, _ = central
    do(filled("own.db", nights([0])), "push", url)
    do(db, "curate", "rename", "lab", "rack")
    own = filled("own.db", [*nights([1]), in_other_units(nights([2], "rack")[0])])
    assert "sent 1 run" in do(own, "push", url, "--host", "lab")
    assert (hosts(own), hosts(db)) == ({"lab": 2, "rack": 1}, {"rack": 2})


def in_other_units(results):
    samples = (replace(s, series=replace(s.series, unit="B/s")) for s in results.samples)
    return replace(results, samples=tuple(samples))


def test_a_retired_host_fails_nothing_and_stays_readable(do, filled, nights):
    db = filled("own.db", nights(range(14)))
    renamed = do(db, "curate", "rename", "lab", "rack").split()[0]
    retired = do(db, "curate", "retire", "rack").split()[0]
    changes = json.loads(do(db, "regressions", "--json", "--fail"))
    assert [each["alert"] for each in changes] == [False] * 3
    do(db, "curate", "undo", renamed)
    assert findings(db)[0][1:] == ("lab", "retired")
    do(db, "curate", "undo", retired)
    do(db, "regressions", "--fail", status=1)


def test_the_api_makes_and_lists_what_the_command_does(do, filled, nights, app_of):
    site = app_of(db := filled("own.db", nights(range(3)))).test_client()

    def post(action, status=200, headers=TOKEN, **body):
        answer = site.post(f"/api/v1/curation/{action}", json=body, headers=headers)
        assert answer.status_code == status, answer.text
        return answer.json

    post("exclude", 401, {}, runs=[uuid(0)])
    assert "'ffff'" in post("exclude", 400, runs=[uuid(0), "ffff"])["error"]
    post("retire", 400, host="lab", reason="gone")
    assert len(post("exclude", runs=[uuid(0), uuid(1)], note="noise")["records"]) == 2
    post("include", runs=[uuid(1)])
    post("rename", host="lab", new="rack")
    post("note", host="lab", at="2025-01-02T10:00+01:00", note="new fan")
    [retirement] = post("retire", host="rack")["records"]
    assert [each["retired"] for each in site.get("/api/v1/hosts").json["items"]] == [True]
    post("undo", id=retirement["id"])
    assert post("exclude", runs=[uuid(0)]) == {"records": []}
    listed = site.get("/api/v1/curation?host=rack").json["items"]
    assert listed == json.loads(do(db, "curate", "list", "--json"))
    assert [each["undone"] for each in listed] == [False] * 5 + [True, False]
    assert (listed[4]["at"], hosts(db)) == ("2025-01-02T09:00:00+00:00", {"rack": 2})


def test_bad_input_is_quoted_and_changes_nothing(do, filled, night, nights):
    runs = [night(0), night(1), *nights([1], "twin"), *nights([5], "gone"), *nights([7], "was")]
    db = filled("own.db", [*runs, in_other_units(nights([9], "bytes")[0])])
    retired = do(db, "curate", "retire", "gone").split()[0]
    do(db, "curate", "rename", "was", "is")
    undoing = do(db, "curate", "undo", do(db, "curate", "retire", "lab").split()[0]).split()[0]
    before = do(db, "export")
    for words, said in [
        (["exclude", night(0).run.uuid, "ffff"], "no run 'ffff'"),
        (["exclude", "6c61"], "2 runs start with '6c61'"),
        (["exclude", ""], "too short"),
        (["retire", "LAB"], "did you mean 'lab'"),
        (["retire", "lab", "--note", "x" * 2001], "2,001"),
        (["rename", "lab", " "], "bad name ' '"),
        (["rename", "lab", "twin"], "not one host"),
        (["rename", "lab", "was"], "former name of 'is'"),
        (["rename", "was", "other"], "now named 'is'"),
        (["rename", "gone", "lab"], f"first undo {retired}"),
        (["rename", "bytes", "lab"], "'B/s'"),
        (["note", "lab", "soon", "text"], "'soon'"),
        (["note", "lab", "2025-01-01", " "], "empty"),
        (["note", "lab", "2025-01-01", "\x1b[2J"], "cannot be printed"),
        (["undo", "12345678"], "no record '12345678'"),
        (["undo", undoing], "make it again"),
    ]:
        assert said in do(db, "curate", *words, status=2)
    assert do(db, "export") == before


@pytest.mark.parametrize(
    ("change", "said"),
    [({"action": "delete"}, "action"), ({"subject": "x"}, "subject"), ({"at": None}, "at")],
)
def test_a_bad_line_is_refused(do, filled, nights, tmp_path, change, said):
    do(db := filled("own.db", nights([0])), "curate", "note", "lab", "2025-01-01", "text")
    line = json.loads(do(db, "export").splitlines()[0])
    (tmp_path / "bad.jsonl").write_text(json.dumps(line | {"curation": line["curation"] | change}))
    assert f"curation.{said}" in do(db, "import", "bad.jsonl", status=2)


def test_a_new_record_follows_one_from_a_clock_that_is_ahead(filled, nights):
    with Store.open(filled("own.db", nights([0]))) as store:
        [record] = _curating.exclude(store, [uuid(0)])
        store._add_curation([replace(record, time=record.time + timedelta(days=9))])
        _curating.include(store, [uuid(0)])
        assert len(store.runs()) == 1


def test_a_host_keeps_no_ruling_of_one_that_it_had_joined(do, filled, nights, central):
    db, url, _ = central
    do(filled("lab.db", nights(range(14))), "push", url)
    do(other := filled("other.db", nights([14, 15], "other")), "push", url)
    do(db, "triage", findings(db)[0][0], "--as", "expected")
    said = CliRunner().invoke(main, ["curate", "rename", "lab", "other", f"--db={db}"])
    record = said.stdout.split()[0]
    assert f"now one history. To part them, undo {record}" in said.stderr
    assert "fetched 0 rulings and 1 record" in do(other, "push", url)
    assert "fetched 3 rulings" in do(filled("lab.db"), "push", url)
    do(db, "curate", "undo", record)
    assert "0 new rulings" in do(other, "push", url)
    with Store.open(db) as store:
        assert [each.series.host for each in store.triage()] == ["lab"] * 3


def test_the_dashboard_refuses_a_hosts_rename_onto_its_neighbour(do, filled, nights, central):
    db, url, _ = central
    do(filled("other.db", nights([0], "other")), "push", url)
    do(own := filled("own.db", nights([0])), "push", url)
    record = do(own, "curate", "rename", "lab", "other").split()[0]
    filled("own.db", nights([1]))
    assert "'lab' and 'other' each have a run at" in do(own, "push", url, status=1)
    assert hosts(db) == {"lab": 2, "other": 1}
    do(own, "curate", "undo", record)
    do(own, "push", url)
    assert hosts(db) == {"lab": 2, "other": 1}


def test_a_note_may_have_joiners(do, filled, nights):
    db, text = filled("own.db", nights([0])), "Auf\u200clage 👨\u200d💻"
    do(db, "curate", "note", "lab", "2025-03-01", text)
    assert json.loads(do(db, "curate", "list", "--json"))[0]["note"] == text
