"""What the companion suites ask of the collector: models, sizes in EPCs, and a folder for files."""

import json
import os
from dataclasses import replace

import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.host._scratch import scratch_folder
from sgxbench.host.topology import Cpu
from sgxbench.records import RunResults
from sgxbench.running.planning._resources import Resources, place
from sgxbench.store import Store

CATALOGUE = load_catalogue()
BOTH = ["--experiment", "preload-schemes", "--experiment", "call-copy", "--profile", "smoke"]


def test_modelled_results_keep_their_label_through_export_claims_and_report(sgxbench, tmp_path):
    sgxbench("run", *BOTH, "--db", "a.db")
    (tmp_path / "a.jsonl").write_text(sgxbench("export", "--db", "a.db").stdout)
    sgxbench("import", "a.jsonl", "--db", "b.db")
    with Store.open(tmp_path / "b.db") as store:
        sources = {(each.case.benchmark, each.source) for each in store.series()}
        assert [run.status for run in store.runs()] == ["complete", "complete"]
    assert sources == {("preload/model", "modelled"), ("calls/copy", "measured")}

    claims = json.loads(sgxbench("claims", "--json", "--db", "b.db").stdout)
    assert sorted(each["id"] for each in claims) == sorted(CATALOGUE.claims)
    [modelled] = [each for each in claims if each["source"] == "modelled"]
    assert (modelled["id"], modelled["papers_hardware"][:5]) == ("preload-sequential", "SGXv1")

    sgxbench("report", "--db", "b.db", "--out", "report")
    assert "claims: " in (tmp_path / "report/index.html").read_text()
    pages = [path.read_text() for path in (tmp_path / "report").rglob("preload.html")]
    assert pages
    assert all("n = 2, modelled" in page and "n = 2, measured" not in page for page in pages)
    calls = [path.read_text() for path in (tmp_path / "report").rglob("calls.html")]
    assert any("Best by copying threads" in page for page in calls)


def test_a_run_of_models_alone_is_one_modelled_run(sgxbench, tmp_path):
    done = sgxbench("run", "--experiment", "preload-schemes", "--profile", "smoke", "--db", "a.db")
    assert "modelled samples" in done.stdout
    with Store.open(tmp_path / "a.db") as store:
        assert [run.source for run in store.runs()] == ["modelled"]


def test_measure_labels_a_model(sgxbench):
    result = json.loads(sgxbench("measure", "preload/model", "steps=100", "--json").stdout)
    assert result["source"] == "modelled"
    assert "throughput" not in result["metrics"]


@pytest.mark.parametrize(("epc", "size"), [({0: 2**30, 1: 2**30}, 2**33), ({}, None)])
def test_a_size_in_epcs_follows_all_nodes_or_is_skipped(epc, size):
    benchmark = CATALOGUE.benchmarks["oltp/paging"]
    host = Resources((Cpu(0, 0, 0), Cpu(1, 1, 1)), (0, 1), 2, None, epc)
    placement = place(benchmark, benchmark.resolve({"epc_multiple": 4}), host)
    assert (None if placement.node_shortage else placement.params["bytes"]) == size


def test_a_missing_temporary_folder_is_refused(sgxbench):
    done = sgxbench("measure", "io/write", "--temporary-folder", "absent", status=2)
    assert "'absent'" in done.stderr


def test_only_the_folders_of_killed_runs_are_swept(tmp_path, monkeypatch):
    monkeypatch.setenv("SGXBENCH_TMPDIR", str(tmp_path))
    left, users = tmp_path / "sgxbench-scratch-left", tmp_path / "mine"
    with scratch_folder() as busy:
        for folder in (left, users):
            folder.mkdir()
        for folder in (left, users, busy):
            os.utime(folder, (0, 0))
        with scratch_folder() as new:
            assert set(tmp_path.iterdir()) == {users, busy, new}
    assert list(tmp_path.iterdir()) == [users]


def test_a_resumed_run_keeps_its_temporary_folder(sgxbench, tmp_path):
    (tmp_path / "chosen").mkdir()
    sgxbench("run", "io", "--profile", "smoke", "--temporary-folder", "chosen", "--db", "a.db")
    with Store.open(tmp_path / "a.db") as store, Store.open(tmp_path / "b.db", True) as cut_short:
        cut_short.add(RunResults(replace(store.runs()[0], status="running"), ()))
    (tmp_path / "chosen").rmdir()
    done = sgxbench("run", "--resume", "--db", "b.db", status=1)
    assert f"cannot make a folder in {str(tmp_path / 'chosen')!r}" in done.stderr


def test_latest_and_previous_are_the_measured_runs(sgxbench):
    for _ in range(2):
        sgxbench("run", *BOTH, "--db", "a.db")
    said = sgxbench("compare", "previous", "latest", "--db", "a.db").stdout
    assert "(measured)" in said
    assert "modelled" not in said
