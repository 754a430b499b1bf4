"""`regressions` and `triage`, with the operator's configuration."""

import json

import pytest


@pytest.fixture
def db(lab, tmp_path, monkeypatch):
    monkeypatch.setenv("SGXBENCH_DB", str(tmp_path / "lab.db"))
    lab.change(20, microcode="0xd000999")
    lab.add(steps={20: 1.05}, noise=0.003)
    lab.add("scan/range", steps={20: 1.2})
    lab.add("scan/range", "sim", steps={10: 1.2})
    return lab.save(tmp_path / "lab.db", nights=30)


def listed(sgxbench, *options):
    return json.loads(sgxbench("regressions", "--json", *options).stdout)


def test_triage_quiets_fail_and_outlives_new_runs_but_not_a_new_regression(sgxbench, lab, db):
    text = sgxbench("regressions", "--fail", status=1).stdout
    assert "2 series got worse: microcode 0xd000390 → 0xd000999" in text
    assert "lab (synthetic)" in text
    assert "sim (simulated)" in text
    first = listed(sgxbench)[0]
    assert first["time"] == "2025-01-21T00:00:00+00:00"
    assert first["changed"] == {"microcode": ["0xd000390", "0xd000999"]}

    sgxbench("triage", first["finding"], "--as", "expected", "--benchmark", "scan/*")
    sgxbench("regressions", "--fail", status=1)
    sgxbench("triage", first["finding"], "--as", "acknowledged", "--note", "seen")
    lab.save(db, nights=40)
    sgxbench("regressions", "--fail")
    assert (listed(sgxbench)[0]["triage"], listed(sgxbench)[0]["note"]) == ("acknowledged", "seen")

    next(iter(lab.series.values()))[50:] *= 1.1
    lab.save(db)
    assert [each["time"][:10] for each in listed(sgxbench) if each["alert"]] == ["2025-02-20"]
    sgxbench("triage", first["finding"], "--as", "open")
    assert sum(each["alert"] for each in listed(sgxbench)) == 3


@pytest.mark.parametrize(
    ("config", "alerts"),
    [
        ("[alerts]\nleast_percent = 10", ["scan/range"]),
        ('[alerts]\nmetrics = ["throughput"]', []),
        ('[[alerts.rule]]\nbenchmark = "scan/*"\nalert = false', ["join/rho"]),
        ('[[alerts.rule]]\nbenchmark = "scan/*"\nleast_percent = 50', ["join/rho"]),
    ],
)
def test_the_configuration_chooses_what_alerts(sgxbench, db, tmp_path, config, alerts):
    (tmp_path / "sgxbench.toml").write_text(config)
    changes = listed(sgxbench)
    assert len(changes) == 3
    assert [each["benchmark"] for each in changes if each["alert"]] == alerts


def test_the_user_can_name_a_release(sgxbench, db, tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/c.toml").write_text('releases = ["more.csv"]')
    (tmp_path / "etc/more.csv").write_text(
        'Ours\r\nRelease;CPU;FMS;Revision;Advisories\r\n\r\n2026-05-12;X;06-6A-06;0D000999;"a;b"\r\n'
    )
    release = listed(sgxbench, "--config", "etc/c.toml")[0]["release"]
    assert release == {"name": "20260512", "date": "2026-05-12", "advisories": ["A", "B"]}

    (tmp_path / "etc/more.csv").write_text("release,cpu,fms,revision,advisories\n5/12/2026,,,,")
    error = sgxbench("regressions", "--config", "etc/c.toml", status=2).stderr
    assert "line 2: bad value '5/12/2026'" in error


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["regressions", "--host", "lap"], "did you mean 'lab'?"),
        (["regressions", "--config", "none.toml"], "none.toml: No such file"),
        (["regressions", "--config", "bad.toml"], "alerts.least: unknown key"),
        (["triage", "abc", "--as", "expected"], "no finding 'abc'"),
    ],
)
def test_bad_usage(sgxbench, db, tmp_path, words, message):
    (tmp_path / "bad.toml").write_text("[alerts]\nleast = 1")
    assert message in sgxbench(*words, status=2).stderr
