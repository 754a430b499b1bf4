"""The claims, on the authors' own files."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from sgxbench.analysis.claims import judge
from sgxbench.definitions import load_catalogue
from sgxbench.formats.readers import find_files, read_file
from sgxbench.formats.source import Options

SHARED = Path(__file__).parents[3] / "shared"
DATA = SHARED / "data" / "edbt-2025"
CATALOGUE = load_catalogue()

pytestmark = pytest.mark.skipif(
    not DATA.is_dir(), reason="needs the authors' files in ../shared/data"
)


@pytest.fixture(scope="module")
def runs():
    return [read_file(path, CATALOGUE, Options()).runs[0] for path in find_files([DATA])[0]]


def ratios(runs):
    return {each.id: each.estimate and each.estimate.value for each in judge(CATALOGUE, runs)}


def test_every_claim_is_what_the_raw_files_give(sgxbench):
    text = (SHARED / "EXPERIMENTS.md").read_text()
    raw = {
        k: float(v) for k, v in re.findall(r"^\| `([\w-]+)`.*\| ([\d.]+) \|$", text, re.MULTILINE)
    }
    assert len(raw) == 31
    sgxbench("import", DATA)
    found = {
        each["id"]: each["measured"] for each in json.loads(sgxbench("claims", "--json").stdout)
    }
    assert {name: found.get(name) for name in raw} == pytest.approx(raw, rel=0.02)


def test_every_claim_moves_with_the_samples(runs):
    def scaled(samples):
        # One side of each claim has one of these more than the other, or another setting.
        case = samples.series.case
        factor = {"sgx": 1.5, "ssbd": 1.2}.get(case.setting, 1)
        factor *= 2 ** len(
            {case.benchmark, *case.params.values()} & {"join/crkjoin", "mutex", "0+1"}
        )
        factor *= 2 if "heap" in case.params else 1
        return replace(samples, values={k: v * factor for k, v in samples.values.items()})

    before = ratios(runs)
    after = ratios([replace(run, samples=tuple(map(scaled, run.samples))) for run in runs])
    assert all(abs(after[name] / value - 1) > 0.15 for name, value in before.items() if value)
    assert after["rho-naive"] == pytest.approx(1.5 * before["rho-naive"])


def test_no_claim_rests_on_a_case_that_departs_from_the_papers(runs):
    def without_the_papers(run):
        cases = [(each, each.series.case) for each in run.samples]
        kept = [s for s, c in cases if c.setting != "sgx" or "authors_mitigation" in c.params]
        return replace(run, samples=tuple(kept))

    judged = {each.id: each for each in judge(CATALOGUE, map(without_the_papers, runs))}
    assert judged["rho-naive"].verdict == "not-measured"
    assert "authors_mitigation=yes" in judged["rho-naive"].reason


@pytest.mark.parametrize("name", ["intro", "rho-numa", "slow-malloc", "scale-up", "join-overview"])
def test_a_renamed_file_is_the_same_run(runs, tmp_path, name):
    (copy := tmp_path / "copy.csv").write_bytes(next(DATA.rglob(f"{name}.csv")).read_bytes())
    (original,) = (run for run in runs if run.run.details["file"] == f"{name}.csv")
    assert read_file(copy, CATALOGUE, Options()).runs[0].run.uuid == original.run.uuid
