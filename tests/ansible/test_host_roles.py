"""The roles quiet_cpu and microcode, on made-up /sys and /proc folders."""

import importlib.util
import json
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
ROLES = CHECKOUT / "ansible/roles"
CPUS = "sys/devices/system/cpu"
WANTED = {
    "turbo_off": True,
    "smt_off": True,
    "numa_balancing_off": True,
    "governor": "performance",
    "max_idle_latency_us": 2,
}
QUIET = {"turbo": "off", "governor": "performance", "smt": "off", "numa_balancing": "off"}
CPUINFO = (
    "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 106\nmodel name\t: Xeon\n"
    "stepping\t: 6\nmicrocode\t: 0xd0003b9\nflags\t\t: fpu sgx\n"
)
SERVER = {
    "proc/cpuinfo": CPUINFO,
    "proc/cmdline": "ro quiet",
    "proc/sys/kernel/numa_balancing": "1",
    f"{CPUS}/intel_pstate/no_turbo": "0",
    f"{CPUS}/smt/control": "on",
    f"{CPUS}/cpu0/microcode/processor_flags": "0x1",
    f"{CPUS}/cpu0/cpufreq/scaling_governor": "powersave",
    f"{CPUS}/cpu0/cpuidle/state1/latency": "1",
    f"{CPUS}/cpu0/cpuidle/state1/disable": "0",
    f"{CPUS}/cpu0/cpuidle/state3/latency": "170",
    f"{CPUS}/cpu0/cpuidle/state3/disable": "0",
    f"{CPUS}/cpu1/online": "0",
    f"{CPUS}/cpu1/cpufreq/scaling_governor": "powersave",
}

spec = importlib.util.spec_from_file_location(
    "microcode_rules", ROLES / "microcode/module_utils/microcode_rules.py"
)
rules = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(rules)

needs_iucode_tool = pytest.mark.skipif(
    not shutil.which("iucode_tool"), reason="the package iucode-tool is not installed"
)


def lay_out(root, files):
    (root / "run").mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def quiet_cpu(action, root, status=0, **changes):
    command = [sys.executable, ROLES / "quiet_cpu/files/quiet_cpu.py", action, "--root", root]
    done = subprocess.run([*command, "--wanted", json.dumps(WANTED | changes)], capture_output=True)
    assert (done.returncode, done.stderr) == (status, b"")
    return json.loads(done.stdout or "null")


def altered(root):
    now = {name: (root / name).read_text() for name in SERVER}
    return {name: text for name, text in now.items() if text != SERVER[name]}


def blob(revision, signature=0x606A6, platforms=0x87):
    """An update with no content, in the format of Intel's manual, volume 3A, "Microcode Update"."""
    words = [1, revision, 0x01012024, signature, 0, 1, platforms, 976, 1024]
    words[4] = -sum(words) % 2**32
    return struct.pack("<9I", *words).ljust(1024, b"\0")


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


def test_removing_a_pin_may_not_cross_release_20230214(tmp_path, monkeypatch):
    old = rules.Cpu("06-6a-06", "", (0xD000375,))
    rules.check_unpinned(old, tmp_path, 0xD000363, may_cross=False)
    lay_out(tmp_path, {"lib/firmware/intel-ucode/06-6a-06": "blob"})
    monkeypatch.setattr(rules, "revision_in", lambda *_: 0xD0003D1)
    with pytest.raises(rules.RefusalError, match="crosses release 20230214"):
        rules.check_unpinned(old, tmp_path, 0xD000363, may_cross=False)


def test_the_cpu_is_named_as_intel_names_it(tmp_path):
    cpu = rules.read_cpu(lay_out(tmp_path, SERVER))
    assert cpu == rules.Cpu("06-6a-06", "0x606a6,0x1", (0xD0003B9,))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"proc/cpuinfo": CPUINFO.replace("sgx", "hypervisor")}, "is a guest"),
        ({"proc/cpuinfo": CPUINFO.replace("GenuineIntel", "AuthenticAMD")}, "not Intel"),
        ({"proc/cmdline": "ro dis_ucode_ldr"}, "dis_ucode_ldr"),
    ],
)
def test_a_host_that_cannot_load_microcode_is_refused(tmp_path, files, cause):
    with pytest.raises(rules.RefusalError, match=cause):
        rules.read_cpu(lay_out(tmp_path, SERVER | files))


@pytest.mark.parametrize(
    ("log", "floor"),
    [
        ("Linux version 6.8\nmicrocode: Updated early from: 0x0d000390", 0xD000390),
        ("microcode: updated early: 0xd000390 -> 0xd0003b9, date = 2023-09-01", 0xD000390),
        ("microcode: microcode updated early to revision 0xd0003b9\nLinux version 5.15", None),
        ("Linux version 5.15\nmicrocode: Microcode Update Driver: v2.2.", 0xD0003B9),
        ("a log that has lost its start", None),
    ],
)
def test_the_floor_is_known_only_if_the_log_shows_it(log, floor):
    assert rules.bios_revision(rules.Cpu("06-6a-06", "", (0xD0003B9,)), log) == floor


@pytest.mark.parametrize(
    ("running", "floor", "revision", "may_cross", "cause"),
    [
        (0xD0003D1, 0xD0003B9, 0xD0003A5, True, "below the BIOS's 0xd0003b9"),
        (0xD0003D1, 0xD0003B9, 0xD0003B9, False, None),
        (0xD000375, 0xD000375, 0xD000389, False, "crosses release 20230214"),
        (0xD000375, None, 0xD0003D1, False, "crosses release 20230214"),
        (0xD000375, 0xD000375, 0xD0003D1, True, None),
        (0xD000389, 0xD000389, 0xD0003D1, False, None),
        (0xD000363, 0xD000363, 0xD000375, False, None),
    ],
)
def test_the_floor_and_the_crossing(running, floor, revision, may_cross, cause):
    arguments = rules.Cpu("06-6a-06", "", (running,)), revision, floor
    if cause:
        with pytest.raises(rules.RefusalError, match=cause):
            rules.check_revision(*arguments, may_cross=may_cross)
    else:
        assert rules.check_revision(*arguments, may_cross=may_cross) is None


@needs_iucode_tool
def test_only_a_blob_for_this_cpu_and_platform_counts(tmp_path):
    cpu, file = rules.read_cpu(lay_out(tmp_path, SERVER)), tmp_path / "blob"
    others = blob(0xE000001, platforms=0x10) + blob(0xF000001, signature=0x806F8)
    file.write_bytes(others)
    assert rules.revision_in(cpu, file) is None
    file.write_bytes(others + blob(0xD0003D1))
    assert rules.revision_in(cpu, file) == 0xD0003D1
    file.write_text("<html>Sign in to the proxy</html>" * 100)
    with pytest.raises(rules.RefusalError, match="not Intel microcode"):
        rules.revision_in(cpu, file)


def test_microcode_that_grub_would_load_first_is_refused(tmp_path):
    lay_out(tmp_path, {"vmlinuz-6.8": "", "initrd.img-6.8": "", "initrd.img-6.8.bak": ""})
    assert rules.initramfs_images(tmp_path) == [tmp_path / "initrd.img-6.8"]
    with pytest.raises(rules.RefusalError, match="GRUB"):
        rules.initramfs_images(lay_out(tmp_path, {"microcode.cpio": ""}))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["INVENTORY=no such.yml"], "there is no inventory 'no such.yml'"),
        (["INVENTORY=/dev/null", "CHECK=y"], "unknown CHECK 'y'"),
    ],
)
def test_make_provision_refuses_bad_input(words, message):
    done = subprocess.run(["make", "provision", *words], cwd=CHECKOUT, capture_output=True)
    assert done.returncode == 2
    assert message in done.stderr.decode()


def declared(container):
    return json.loads(container.shell("cat /etc/sgxbench/declared.json"))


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
    assert declared(host) == QUIET | {"sgx": "yes", "enclave": "production"}
    assert host.shell(turbo) == "1"
    assert play() == 0
    play(quiet_cpu_state="absent")
    assert declared(host) == {"sgx": "yes", "enclave": "production"}
    assert host.shell(f"{turbo}; find /etc /usr/local -name '*quiet*'") == "0"


def test_a_container_is_pinned_once_and_unpinned(lab_container, tmp_path):
    host = lab_container
    for release, content in {
        "20240312": blob(0xD0003D1),
        "20240813": blob(0xD0003D1),
        "20250211": blob(0xD0003F5, signature=0x806F8),
    }.items():
        (tmp_path / release).write_bytes(content)
    (tmp_path / "newer").write_bytes(blob(0xD000410))
    host.put(lay_out(tmp_path / "host", SERVER), "/host")
    host.put(tmp_path / "newer", "/newer")
    # The kernel's log is made up too. The package's hook stands in for one that loads the newest.
    host.shell(r"""
        apt-get install -qq --no-install-recommends initramfs-tools iucode-tool
        printf '#!/bin/sh\necho Linux version 1\n' > /usr/local/bin/dmesg
        hook=/usr/share/initramfs-tools/hooks/intel_microcode
        iucode_tool -q --write-earlyfw=/newer.cpio /newer
        printf '%s\n' '#!/bin/sh' '[ "$1" != prereqs ] || exit 0' \
            '. /usr/share/initramfs-tools/hook-functions' \
            'prepend_earlyinitramfs /newer.cpio' > $hook
        chmod +x /usr/local/bin/dmesg $hook
        mkdir -p /lib/modules/6.1; touch /boot/vmlinuz-6.1 /lib/modules/6.1/modules.builtin
        echo CONFIG_RD_GZIP=y > /boot/config-6.1
        printf 'MODULES=list\nCOMPRESS=gzip\n' > /etc/initramfs-tools/conf.d/small
        update-initramfs -c -k 6.1
    """)

    def play(release, *options, fails=None):
        files = {release: str(tmp_path / str(release))}
        variables = {"microcode_release": release, "microcode_files": files}
        return host.play(
            "microcode.yml", *options, fails=fails, microcode_root="/host", **variables
        )

    def in_initramfs():
        return host.shell("iucode_tool -l -tr /boot/initrd.img-6.1 | grep -o '0xd000...'")

    play("20240813", fails="but that release has 0xd0003e7")
    play("20250211", fails="no blob for this CPU")
    assert play("20240312", "--check")[1]
    assert host.shell("ls /etc/sgxbench 2>/dev/null || true") == ""
    assert in_initramfs() == "0xd000410"

    assert "NOT in effect" in play(20240312)[0]
    assert declared(host) == {"microcode": "0xd0003d1"}
    host.shell("update-initramfs -u -k all")
    assert in_initramfs() == "0xd0003d1"

    # A boot that does not load it, and then one that does.
    host.shell("rm /run/sgxbench-microcode-pending")
    play("20240312", fails="the kernel did not load it")
    host.shell("sed -i s/0xd0003b9/0xd0003d1/ /host/proc/cpuinfo")
    output, changed = play("20240312")
    assert "the host runs 0xd0003d1" in output
    assert changed == 0

    play("")
    assert declared(host) == {}
    assert in_initramfs() == "0xd000410"
