"""The fact `sgx_runtime`, and the check of a host that has no PCCS."""

from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace

import pytest

from sgxbench.analysis.changes.environments import changed_facts
from sgxbench.definitions import load_catalogue
from sgxbench.host.sgx import _asks_no_pccs, runtime_version
from sgxbench.running import drivers
from sgxbench.running.measuring._runner import _require_same_build
from sgxbench.running.planning._preparation import _differences
from sgxbench.running.process import NoResultError
from sgxbench.services import _hardware_check

FILE = "libsgx_urts.so.2.0.109.0"
OLDER, NEWER = f"{FILE} (release 2.26.100.0)", f"{FILE} (release 2.29.100.1)"


def test_an_upgrade_is_seen_although_the_file_keeps_its_name(tmp_path, monkeypatch):
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    folder = tmp_path / "usr/lib/x86_64-linux-gnu"
    folder.mkdir(parents=True)
    (folder / "libsgx_urts.so.2").symlink_to(FILE)

    def fact(content):
        (folder / FILE).write_bytes(content)
        return runtime_version(tmp_path)

    assert runtime_version(tmp_path) is None
    assert fact(b"\x7fELF\0SGX_URTS_VERSION_2.26.100.0\0") == OLDER
    assert fact(b"\x7fELF\0SGX_URTS_VERSION_2.29.100.1\0") == NEWER
    assert fact(b"abc") == f"{FILE} (digest ba7816bf8f01)"


@pytest.mark.parametrize(
    ("before", "after", "changes"),
    [
        (FILE, OLDER, False),
        (NEWER, FILE, False),
        (OLDER, NEWER, True),
        ("libsgx_urts.so.2.0.10", OLDER, True),
        ("none", OLDER, True),
    ],
)
def test_the_spelling_alone_is_no_cause_and_starts_no_new_run(before, after, changes):
    sides = {"sgx_runtime": before}, {"sgx_runtime": after}
    assert changed_facts(*sides) == ({"sgx_runtime": (before, after)} if changes else {})
    assert bool(_differences(*sides)) == changes


def test_a_resumed_run_in_the_old_spelling_does_not_look_rebuilt(monkeypatch):
    monkeypatch.setattr(drivers, "describe", lambda: None)
    monkeypatch.setattr(drivers, "build_facts", lambda *_: {"sgx_runtime": OLDER})
    _require_same_build(SimpleNamespace(environment={"isa_level": "avx2", "sgx_runtime": FILE}))


@pytest.mark.parametrize(
    ("configuration", "result"),
    [
        ('{\n    "local_cache_only": true\n}', "skip"),
        ('{\n    "pccs_url": "https://pccs.example.org/"\n}', "fail"),
        ('{\n  // ,"local_cache_only": true\n}', "fail"),
    ],
)
def test_a_missing_quote_fails_only_where_a_pccs_is_asked(host, monkeypatch, configuration, result):
    def refuse(_):
        raise NoResultError("failed", "error 0xe001")

    host.write({"etc/sgx_default_qcnl.conf": configuration})
    driver = SimpleNamespace(probe=lambda _: {"mrenclave": "00"}, quote=refuse)
    settings = SimpleNamespace(enclave_driver=lambda _: nullcontext(driver))
    monkeypatch.setattr(_hardware_check, "Settings", lambda _: settings)
    monkeypatch.setattr(_hardware_check, "describe", lambda: SimpleNamespace(levels=["avx2"]))
    monkeypatch.setattr(_hardware_check, "_asks_no_pccs", partial(_asks_no_pccs, host.root))
    check = _hardware_check.HardwareCheck(load_catalogue(), "sgx")

    outcome = check._outcome("", check._quote)

    assert outcome.result == result
    assert "error 0xe001" in outcome.detail
