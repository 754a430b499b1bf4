"""The registry of settings, and that a script is really in the setting that it is stored under."""

import json
import os
import subprocess
import sys
from datetime import datetime, timedelta, timezone
from pathlib import Path
from types import SimpleNamespace
from uuid import UUID

import pytest
from click.testing import CliRunner

from sgxbench._settings import setting_named
from sgxbench.analysis.vocabulary import setting_label
from sgxbench.cli.main import main
from sgxbench.definitions import SETTINGS, load_catalogue
from sgxbench.errors import UsageError
from sgxbench.records import Case, Params, Run, RunResults, Samples, Series
from sgxbench.running import settings
from sgxbench.running.measuring._runner import carry_out
from sgxbench.running.planning._preparation import prepare
from sgxbench.running.planning._request import Request
from sgxbench.services._measuring import measure_case
from sgxbench.store import Store
from sgxbench_dashboard.plotting._plots import colour_of

GUIDE = Path(__file__).parents[2] / "docs/suites/settings.md"
SUITE = """
title = "Mine"
summary = "A script that reports its own state."
order = 1

[benchmark."mine/state"]
title = "State"
summary = "Its own state"
script = "state.py"
settings = ["plain", "ssbd", "sgx", "sim", "gramine"]
params.proves = { type = "int", default = 0, help = "Whether it says that it used Gramine" }
metrics.time = { unit = "s", title = "Time" }

[experiment.mine]
title = "Mine"
benchmark = "mine/state"
settings = ["plain", "ssbd", "sgx", "sim", "gramine"]
grid = { proves = [0, 1] }
"""
SCRIPT = """
import os
from sgxbench.host.sysfs import ROOT, read_fields
from sgxbench.running.replies import Measurement, Needs
from sgxbench.running.script import serve

def run(asked):
    seen = read_fields(ROOT / "proc/self/status").get("Speculation_Store_Bypass", "")
    proofs = {"seen": seen, "leads": str(os.getpgrp() == os.getpid())}
    proofs |= {"gramine": "1.9"} if asked.fields["proves"] == "1" else {}
    return Measurement(metrics={"time": 1}, answer=os.nice(0), proofs=proofs)

serve(lambda asked: Needs(memory_bytes=1, setup_seconds=0, seconds=0), run)
"""


@pytest.fixture
def suites(tmp_path):
    (folder := tmp_path / "suites/mine").mkdir(parents=True)
    (folder / "suite.toml").write_text(SUITE)
    (folder / "state.py").write_text(SCRIPT)
    return folder.parent


@pytest.fixture
def every_setting(monkeypatch):
    """A host that seems to have SGX, the SDK and Gramine."""
    monkeypatch.setattr(settings.Settings, "obstacle", lambda *_, **__: None)
    monkeypatch.setattr(settings.Settings, "_sgx", SimpleNamespace(epc_bytes=2**40))
    monkeypatch.setattr(settings, "_epc_shortage", lambda *_: None)


@pytest.fixture
def added(tmp_path, monkeypatch):
    """The manual's example, as one more file of the launchers in each process that starts."""
    (folder := tmp_path / "launchers").mkdir()
    (folder / "_nice.py").write_text(GUIDE.read_text().split("```python\n")[1].split("```")[0])
    (tmp_path / "sitecustomize.py").write_text(
        f"from sgxbench.running import launchers\nlaunchers.__path__.append({str(folder)!r})"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


def python(program, *arguments):
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def nights(path, names, slowed):
    """Twenty nights. The last ten take 30% longer in the slowed settings."""
    start = datetime(2025, 1, 1, tzinfo=timezone.utc)
    with Store.open(path, create=True) as store:
        for night in range(20):
            run = Run(str(UUID(int=night + 1)), "h", start + timedelta(night), "synthetic", {})
            samples = []
            for name in names:
                series = Series(
                    "h", run.source, Case("e", "e/b", Params(), name), "t", "s", "lower"
                )
                level = 1.3 if night >= 10 and name in slowed else 1
                samples.append(Samples(series, {0: level + night * 7 % 5 / 1000}))
            store.add(RunResults(run, tuple(samples)))


@pytest.mark.usefixtures("added")
def test_one_file_adds_a_setting_that_kernels_and_scripts_run_in(sgxbench, db, stored, suites):
    found = json.loads(sgxbench("doctor", "--json").stdout)["settings"]
    assert list(found)[:4] == ["plain", "ssbd", "nice", "sgx"]
    assert found["nice"]["available"]

    words = ("scan/range", "bytes=16KB", "--repeat=1", "--setting=nice", "--json")
    proofs = json.loads(sgxbench("measure", *words).stdout)["proofs"]
    assert (proofs["nice"], proofs["ssbd"]) == ("19", "off")

    sgxbench("run", "--experiment=scan-threads", "--profile=smoke", "--blocks=1", "--setting=nice")
    [results] = stored()
    assert {each.series.case.setting for each in results.samples} == {"nice"}
    assert {each.proofs["nice"] for each in results.evidence} == {"19"}

    (suites / "mine/suite.toml").write_text(SUITE.replace('"ssbd"', '"nice"'))
    program = """if True:
        import json, pathlib, sys
        from sgxbench.analysis.vocabulary import setting_label
        from sgxbench.definitions import load_catalogue
        from sgxbench.services._measuring import measure_case
        from sgxbench_dashboard.plotting._plots import colour_of
        script = load_catalogue(pathlib.Path(sys.argv[1])).benchmarks["mine/state"]
        [done] = measure_case(script, script.resolve({}), "nice", 1, None, False, None).measurements
        print(json.dumps([done.answer, setting_label("nice"), colour_of("nice")]))
    """
    assert python(program, suites) == [19, "nice (lowest priority)", "#f0e442"]


@pytest.mark.usefixtures("added")
def test_the_analysis_takes_an_added_settings_control(sgxbench, db, tmp_path):
    unit = tmp_path / "launchers/_nice.py"
    unit.write_text(unit.read_text().replace('control="plain"', 'control="ssbd", on_sgx=True'))
    nights(db, ("plain", "ssbd", "nice"), slowed=("plain", "nice"))
    changes = json.loads(sgxbench("regressions", "--json").stdout)
    # Against plain, which slowed as much, it would be "all-settings".
    assert {each["setting"]: each["scope"] for each in changes}["nice"] == "enclave-only"


def test_a_stored_setting_that_no_file_defines_is_analysed_and_claims_nothing(db):
    nights(db, ("plain", "tdx"), slowed=("tdx",))
    [change] = json.loads(CliRunner().invoke(main, ["regressions", "--json"]).stdout)
    assert (change["setting"], change["scope"]) == ("tdx", "unknown")
    assert (setting_label("tdx"), colour_of("tdx")) == ("tdx", "#888888")
    assert (setting_named("tdx").on_sgx, setting_named("tdx").native) == (False, False)


def test_the_records_fit_together():
    records = [setting_named(name) for name in SETTINGS]
    for field in ("name", "colour", "order"):
        assert len({getattr(each, field) for each in records}) == len(records)
    for each in records:
        assert {each.control, each.simulates} <= {None, *SETTINGS} - {each.name}
        assert each.simulated == ("simulated" in each.label)


def test_reading_the_registry_loads_nothing_that_measures():
    loaded = python(
        "import json, sys, sgxbench._settings as it; it.all_settings(); "
        "print(json.dumps(list(sys.modules)))"
    )
    assert not {"subprocess", "ctypes", "pydantic", "numpy", "scipy"} & {*loaded}
    assert all("launchers" in name for name in loaded if name.startswith("sgxbench.running."))


@pytest.mark.usefixtures("every_setting")
def test_a_script_is_stored_only_under_a_setting_that_was_proved(suites, db):
    request = Request(profile="smoke", blocks=1)
    with Store.open(db, create=True) as store:
        results = carry_out(prepare(load_catalogue(suites), store, "h", request, "start"), store)
    proofs = {(e.case.setting, e.case.params["proves"]): e.proofs for e in results.evidence}
    skips = {(g.case.setting, g.case.params["proves"]): g.reason for g in results.gaps}
    assert {each.series.case for each in results.samples} == {e.case for e in results.evidence}
    assert {gap.kind for gap in results.gaps} == {"skipped"}

    assert (proofs["plain", 0]["ssbd"], proofs["plain", 0]["leads"]) == ("off", "True")
    if ("ssbd", 0) in proofs:
        assert (proofs["ssbd", 0]["ssbd"], proofs["ssbd", 0]["seen"]) == ("on", "thread mitigated")
    else:
        assert "does not let a process disable" in skips["ssbd", 0]
    assert all("holds only kernels" in skips[name, 1] for name in ("sgx", "sim"))
    assert proofs["gramine", 1]["gramine"] == "1.9"
    assert "no proof 'gramine'" in skips["gramine", 0]


@pytest.mark.usefixtures("every_setting")
def test_a_kernel_that_lists_gramine_is_refused_with_the_reason():
    kernel = load_catalogue().benchmarks["scan/range"].model_copy(update={"settings": SETTINGS})
    with pytest.raises(UsageError, match="only a script can start gramine-sgx"):
        measure_case(kernel, kernel.resolve({"bytes": "16KB"}), "gramine", 1, None, False, None)
