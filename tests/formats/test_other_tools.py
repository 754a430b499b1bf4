import json
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared/data/results"
LINUX = {"date": "2025-03-04T02:00:00+00:00", "host_name": "lab", "executable": "./build/bench"}


def google(entries, **context):
    return json.dumps({"context": LINUX | context, "benchmarks": entries}, indent=1)


def entry(name="BM", time=1500.0, unit="us", **more):
    return {"name": name, "real_time": time, "time_unit": unit, **more}


def test_another_system_and_unit_continue_the_series(lab):
    lab.take(google([entry()], mhz_per_cpu=2000, load_avg=[1], num_cpus=2))
    windows = {"host_name": "LAB", "executable": "C:\\x\\Bench.exe", "date": "03/05/25 02:00:00"}
    second = google([entry(time=1.5, unit="ms")], mhz_per_cpu=2100, num_cpus=2, **windows)
    assert "line 3: bad value '03/05/25 02:00:00'" in lab.take(second, status=2)
    assert "read as UTC" in lab.take(second, "--date-order", "mdy")
    one, two = lab.runs()
    assert one.samples == two.samples
    assert one.run.environment == two.run.environment == {"num_cpus": "2"}


def test_only_finished_repetitions_become_samples(lab):
    entries = [entry(), entry(time=float("nan")), entry("F", error_occurred=True)]
    entries += [entry("S", skipped=True), entry("rolling_mean")]
    entries += [entry(f"BM_{suffix}") for suffix in ("mean", "stddev", "max", "BigO")]
    said = lab.take(google(entries), env={"SGXBENCH_HOST": "lasting"})
    assert lab.values() == [{("BM", "time"): [0.0015], ("rolling_mean", "time"): [0.0015]}]
    for part in ("means (4)", "infinite (1)", "failed repetitions (1)", "of lasting"):
        assert part in said
    assert [gap.kind for gap in lab.runs()[0].gaps] == ["failed", "skipped"]


@pytest.mark.parametrize("bad", ["fast", -1.5])
def test_a_bad_value_is_named_with_its_line(lab, bad):
    text = google([entry(), entry(time=bad)])
    line = text[: text.index(json.dumps(bad))].count("\n") + 1
    assert f"line {line}: bad value {bad!r}" in lab.take(text, status=2)


def test_both_versions_of_hyperfine_give_the_same_run(lab):
    old = {"command": "./x -n 2", "times": [0.5, 0.1, 0.25], "exit_codes": [0, 1, 0]}
    measurements = [
        {"time_wall_clock": {"value": value, "unit": "second"}, "exit_code": code}
        for value, code in ((0.25, 0), (0.5, 0), (9, None))
    ]
    new = {"command": ".\\x.exe -n 2", "measurements": measurements}
    assert "--time" in lab.take(json.dumps({"results": [old]}))
    assert "0 new" in lab.take(json.dumps({"schema_version": 2, "results": [new]}))
    lab.take(json.dumps({"results": [old]}), "--time", "2025-03-04T03:00+01:00")
    assert lab.values() == [{("./x -n 2", "time"): [0.5, 0.25]}] * 2
    assert [each.run.time and each.run.time.hour for each in lab.runs()] == [None, 2]


@pytest.mark.skipif(
    not SHARED.is_dir(), reason="needs other tools' files in ../shared/data/results"
)
def test_real_files_come_in_once_and_go_round(lab, other):
    lab.command("import", SHARED)
    values = {key: each for run in lab.values() for key, each in run.items()}
    assert len(values["BM_EdgeCreation", "time"]) == 20
    assert values["UM_Latency_GPUToGPU/4/0/1/manual_time", "time"][0] == pytest.approx(216.36031e-6)
    assert len(values["sleep 0.1", "time"]) == 27
    assert not [name for name, _ in values if name.endswith(("_mean", "_stddev", "_cv", "Fails"))]
    assert "0 new samples" in lab.command("import", SHARED)
    other.take(table := lab.export("csv"))
    assert other.export("csv") == table
    assert "0 new samples" in other.take(lab.export())
    assert "0 new samples" in lab.take(table)
