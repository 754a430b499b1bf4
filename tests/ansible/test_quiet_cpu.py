"""The role quiet_cpu, on made-up /sys and /proc folders."""

import json
import subprocess
import sys

from .made_up import CPUS, ROLES, SERVER, lay_out

WANTED = {
    "turbo_off": True,
    "smt_off": True,
    "numa_balancing_off": True,
    "governor": "performance",
    "max_idle_latency_us": 2,
}
QUIET = {"turbo": "off", "governor": "performance", "smt": "off", "numa_balancing": "off"}


def quiet_cpu(action, root, status=0, **changes):
    command = [sys.executable, ROLES / "quiet_cpu/files/quiet_cpu.py", action, "--root", root]
    done = subprocess.run([*command, "--wanted", json.dumps(WANTED | changes)], capture_output=True)
    assert (done.returncode, done.stderr) == (status, b"")
    return json.loads(done.stdout or "null")


def altered(root):
    now = {name: (root / name).read_text() for name in SERVER}
    return {name: text for name, text in now.items() if text != SERVER[name]}


def test_settings_are_applied_once_and_restored(tmp_path):
    lay_out(tmp_path, SERVER)
    assert len(quiet_cpu("read", tmp_path)["wrong"]) == 5
    assert altered(tmp_path) == {}
    first = quiet_cpu("apply", tmp_path)
    assert first["changed"]
    assert first["set"] == QUIET | {"idle_states": "at most 2 us"}
    assert altered(tmp_path) == {
        "proc/sys/kernel/numa_balancing": "0",
        f"{CPUS}/intel_pstate/no_turbo": "1",
        f"{CPUS}/smt/control": "off",
        f"{CPUS}/cpu0/cpufreq/scaling_governor": "performance",
        f"{CPUS}/cpu0/cpuidle/state3/disable": "1",
    }
    assert not quiet_cpu("apply", tmp_path)["changed"]
    quiet_cpu("restore", tmp_path)
    assert altered(tmp_path) == {}


def test_what_is_not_wanted_is_left_alone(tmp_path):
    lay_out(tmp_path, SERVER)
    quiet_cpu(
        "apply", tmp_path, smt_off=False, turbo_off=False, governor="", max_idle_latency_us=""
    )
    assert list(altered(tmp_path)) == ["proc/sys/kernel/numa_balancing"]


def test_what_a_guest_lacks_is_never_reported_as_set(tmp_path):
    lay_out(tmp_path, {"proc/cpuinfo": "flags : hypervisor", f"{CPUS}/smt/control": "notsupported"})
    report = quiet_cpu("apply", tmp_path)
    assert report["set"] == {}
    assert set(report["unavailable"]) == {*QUIET, "idle_states"}


def test_a_write_that_does_not_last_fails(tmp_path):
    turbo = lay_out(tmp_path, SERVER) / CPUS / "intel_pstate/no_turbo"
    turbo.unlink()
    turbo.symlink_to("/dev/null")
    report = quiet_cpu("apply", tmp_path, status=1)
    assert list(report["wrong"]) == ["turbo"]
    assert "turbo" not in report["set"]


def test_a_container_is_quieted_once_and_restored(lab_container, tmp_path):
    host = lab_container
    host.put(lay_out(tmp_path / "host", SERVER), "/host")
    turbo = f"cat /host/{CPUS}/intel_pstate/no_turbo"

    def play(*options, **variables):
        options = "--tags", "quiet_cpu", *options
        return host.play("site.yml", *options, quiet_cpu_root="/host", **variables)[1]

    assert play("--check")
    assert host.shell(f"[ ! -e /etc/sgxbench ]; {turbo}") == "0"
    assert play()
    assert host.declared() == QUIET | {"sgx": "yes", "enclave": "production"}
    assert host.shell(turbo) == "1"
    assert play() == 0
    play(quiet_cpu_state="absent")
    assert host.declared() == {"sgx": "yes", "enclave": "production"}
    assert host.shell(f"{turbo}; find /etc /usr/local -name '*quiet*'") == "0"
