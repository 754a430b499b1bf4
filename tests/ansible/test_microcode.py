"""The role microcode, on made-up /sys and /proc folders."""

import importlib.util
import os
import struct
import subprocess
import sys
from functools import partial

import pytest

from ..needs import need
from .made_up import CPUINFO, ROLES, SERVER, lay_out

INTEL = os.environ.get("SGXBENCH_TEST_MICROCODE")
OLD_LOG = "microcode: microcode updated early to revision 0xd0003b9\nLinux version 6.1"


def load(name):
    file = ROLES / f"microcode/module_utils/{name}.py"
    spec = importlib.util.spec_from_file_location(name, file)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


rules, formats = load("microcode_rules"), load("microcode_formats")


def blob(revision, signature=0x606A6, platforms=0x87):
    """An update with no content, in the format of Intel's manual, volume 3A, "Microcode Update"."""
    words = [1, revision, 0x01012024, signature, 0, 1, platforms, 976, 1024]
    words[4] = -sum(words) % 2**32
    return struct.pack("<9I", *words).ljust(1024, b"\0")


def ice_lake(running):
    return rules.Cpu("06-6a-06", 0x606A6, 1, (running,), "Xeon")


def test_the_cpu_is_named_as_intel_names_it(tmp_path):
    assert rules.read_cpu(lay_out(tmp_path, SERVER)) == ice_lake(0xD0003B9)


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
        (OLD_LOG, None),
        ("Linux version 5.15\nmicrocode: Microcode Update Driver: v2.2.", 0xD0003B9),
        ("a log that has lost its start", None),
    ],
)
def test_the_floor_is_known_only_if_the_log_shows_it(log, floor):
    assert rules.logged_floor(ice_lake(0xD0003B9), log) == floor


@pytest.mark.parametrize(
    ("logged", "kept", "given", "floor"),
    [
        (0x30, ("1.0", "0x10", "kernel"), 0x20, "0x30"),
        (None, ("1.0", "0x10", "kernel"), 0x20, "0x10"),
        (None, ("1.0", "0x10", "inventory"), 0x20, "0x20"),
        (None, ("1.0", "damaged", "kernel"), None, None),
        (None, ("0.9", "0x10", "kernel"), None, None),
        (None, ("0.9", "0x10", "inventory"), 0x10, None),
        (None, ("0.9", "0x10", "inventory"), 0x20, "0x20"),
    ],
)
def test_a_kept_floor_holds_only_for_its_bios(logged, kept, given, floor):
    kept = dict(zip(("bios", "revision", "source"), kept, strict=True))
    assert rules.floor_record({"bios": "1.0"}, logged, kept, given).get("revision") == floor


def test_a_given_floor_must_be_one_that_the_host_could_have():
    cpu = ice_lake(0xD0003B9)
    assert rules.given_floor(cpu, 0xD000390) == rules.given_floor(cpu, "0x0D000390") == 0xD000390
    for value in ("0xd0003d1", 20240312, "latest", True):
        with pytest.raises(rules.RefusalError, match="microcode_bios_revision"):
            rules.given_floor(cpu, value)


@pytest.mark.parametrize(
    ("running", "floor", "revision", "may_cross", "cause"),
    [
        (0xD0003D1, 0xD0003B9, 0xD0003A5, True, "below the BIOS's 0xd0003b9"),
        (0xD0003D1, 0xD0003B9, 0xD0003B9, False, None),
        (0xD000375, 0xD000375, 0xD000389, False, "crosses release 20230214"),
        (0xD000375, None, 0xD0003D1, False, "crosses release 20230214"),
        (0xD0003D1, None, 0xD0003D1, False, "may cross release 20230214"),
        (0xD0003D1, None, 0xD0003B9, True, "may be too old"),
        (0xD0003D1, None, 0xD0003D1, True, None),
        (0xD000375, 0xD000375, 0xD0003D1, True, None),
        (0xD000389, 0xD000389, 0xD0003D1, False, None),
        (0xD000363, 0xD000363, 0xD000375, False, None),
    ],
)
def test_the_floor_and_the_crossing(running, floor, revision, may_cross, cause):
    arguments = ice_lake(running), revision, floor
    if cause:
        with pytest.raises(rules.RefusalError, match=cause):
            rules.check_revision(*arguments, may_cross=may_cross)
    else:
        assert rules.check_revision(*arguments, may_cross=may_cross) is None


def test_only_a_blob_for_this_cpu_and_platform_counts():
    file = blob(1, platforms=0x10) + blob(2, signature=0x806F8) + blob(3)
    assert [each.revision for each in formats.updates_in(file) if each.fits(0x606A6, 1)] == [3]
    for bad in (b"<html>Sign in</html>" * 100, file[:-4], file + b"\1", file[:-1] + b"\1"):
        with pytest.raises(ValueError, match=r"header|update"):
            formats.updates_in(bad)


@pytest.mark.skipif(not INTEL, reason="SGXBENCH_TEST_MICROCODE names no clone of Intel's microcode")
@pytest.mark.parametrize(
    ("name", "cpuid", "platform", "revision"),
    [
        ("06-6a-06", 0x606A6, 0x01, 0xD0003D1),
        ("06-8f-07", 0x806F7, 0x80, 0x2B000590),
        ("06-8f-08", 0x806F8, 0x10, 0x2C000290),
    ],
)
def test_intels_own_files_are_read(name, cpuid, platform, revision):
    show = ["git", "-C", INTEL, "show", f"microcode-20240312:intel-ucode/{name}"]
    updates = formats.updates_in(subprocess.check_output(show))
    assert [each.revision for each in updates if each.fits(cpuid, platform)] == [revision]


def test_microcode_is_found_in_an_initramfs_and_cut_out_of_it():
    first, second = formats.updates_in(blob(1) + blob(2))
    image = formats.early_archive(first) + formats.early_archive(second) + b"\x1f\x8b the rest"
    assert image.index(first.content) % 16 == 0
    assert formats.early_updates(image) == [first]
    stripped = formats.without_microcode(image)
    assert b"GenuineIntel" not in stripped
    assert stripped.count(b"TRAILER!!!") == 2
    assert stripped.index(b"\x1f\x8b the rest") % 4 == 0


def test_the_archive_of_iucode_tool_is_read(tmp_path):
    (program,) = need("iucode_tool")
    (tmp_path / "blob").write_bytes(blob(7))
    subprocess.run([program, "--write-earlyfw=cpio", "-tb", "blob"], cwd=tmp_path, check=True)
    assert formats.early_updates((tmp_path / "cpio").read_bytes()) == formats.updates_in(blob(7))


def test_an_initramfs_is_restored_unless_it_was_rebuilt_or_removed(tmp_path):
    lay_out(tmp_path, {f"sgxbench-initrd.img-{n}": "original" for n in (1, 2, 3)})
    lay_out(tmp_path, {"initrd.img-1": "stripped", "initrd.img-2": "rebuilt"})
    for file in tmp_path.glob("*initrd*"):
        os.utime(file, (0, 200 if file.name == "initrd.img-2" else 100))
    subprocess.run([ROLES / "microcode/files/restore-initramfs", tmp_path], check=True)
    left = {file.name: file.read_text() for file in tmp_path.glob("*initrd*")}
    assert left == {"initrd.img-1": "original", "initrd.img-2": "rebuilt"}


def test_microcode_that_grub_would_load_first_is_refused(tmp_path):
    lay_out(tmp_path, {"vmlinuz-6.8": "", "initrd.img-6.8": "", "initrd.img-6.8.bak": ""})
    assert rules.initramfs_images(tmp_path) == [tmp_path / "initrd.img-6.8"]
    with pytest.raises(rules.RefusalError, match="GRUB"):
        rules.initramfs_images(lay_out(tmp_path, {"microcode.cpio": ""}))


@pytest.fixture
def host(lab_container, tmp_path):
    """Ice Lake under Linux 6.1, which has loaded an update over a BIOS's unknown revision."""
    host = lab_container
    for release, content in {
        "20230512": blob(0xD000390),
        "20240312": blob(0xD0003D1),
        "20240813": blob(0xD0003D1),
        "20250211": blob(0xD0003F5, signature=0x806F8),
    }.items():
        (tmp_path / release).write_bytes(content)
    (tmp_path / "newer").write_bytes(blob(0xD000410))
    host.put(lay_out(tmp_path / "host", SERVER | {"log": OLD_LOG}), "/host")
    host.put(tmp_path / "newer", "/newer")
    # The kernel's log is made up too. The package's hook stands in for one that loads the newest.
    host.shell(r"""
        apt-get install -qq --no-install-recommends initramfs-tools iucode-tool
        printf '#!/bin/sh\ncat /host/log\n' > /usr/local/bin/dmesg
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
    return host


def in_initramfs(host):
    return host.shell("iucode_tool -l -tr /boot/initrd.img-6.1 | grep -o '0xd000...'")


def pin(host, folder, release, *options, playbook="microcode.yml", **variables):
    variables |= {"microcode_release": release, "microcode_root": "/host"}
    files = {release: str(folder / str(release))} if release else {}
    return host.play(playbook, *options, microcode_files=files, **variables)


def test_a_container_is_pinned_once_and_unpinned(host, tmp_path):
    play = partial(pin, host, tmp_path)
    play("20240813", fails="but that release has 0xd0003e7")
    play("20250211", fails="no blob for this CPU")
    play("20240312", fails="set lab_allow_reboot to learn it")
    assert play("20240312", "--check", microcode_bios_revision=0xD0003A5)[1]
    assert host.shell("ls /etc/sgxbench 2>/dev/null || true") == ""
    assert in_initramfs(host) == "0xd000410"

    assert "NOT in effect" in play(20240312, microcode_bios_revision="0xd0003a5")[0]
    assert host.declared() == {"microcode": "0xd0003d1"}
    host.shell("update-initramfs -u -k all")
    assert in_initramfs(host) == "0xd0003d1"
    assert "GenuineIntel.bin" in host.shell("lsinitramfs /boot/initrd.img-6.1")

    # A boot that does not load it, and then one that does.
    host.shell("rm /run/sgxbench-microcode-pending")
    play("20240312", fails="the kernel did not load it")
    host.shell("sed -i s/0xd0003b9/0xd0003d1/ /host/proc/cpuinfo")
    output, changed = play("20240312")
    assert "the host runs 0xd0003d1" in output
    assert changed == 0

    # Under another BIOS the package's microcode may cross, but a host that hangs has a way back.
    host.shell("""
        mkdir -p /host/sys/class/dmi/id /host/lib/firmware/intel-ucode
        echo 2.0 > /host/sys/class/dmi/id/bios_version
        cp /newer /host/lib/firmware/intel-ucode/06-6a-06
    """)
    play("", fails="may cross release 20230214")
    host.shell("echo dis_ucode_ldr > /host/proc/cmdline")
    play("")
    assert host.declared() == {}
    assert in_initramfs(host) == "0xd000410"

    host.shell("echo ro > /host/proc/cmdline; dpkg --remove initramfs-tools")
    assert play("20240312", fails="needs the package initramfs-tools")[1] == 0


def test_one_boot_learns_the_bioss_revision_before_anything_else_changes(host, tmp_path):
    # A boot of the made-up host, whose BIOS has 0xd0003a5. Ansible tells one by its ID.
    stand_ins = {
        "shutdown": """#!/bin/sh
            loaded=$(iucode_tool -l -tr /boot/initrd.img-6.1 | grep -o '0xd000...')
            echo "${loaded:-none}" >> /host/boots
            sed -i "s/0xd000.../${loaded:-0xd0003a5}/" /host/proc/cpuinfo
            echo "${loaded:+microcode: microcode updated early} Linux version 6.1" > /host/log
        """,
        "cat": """#!/bin/sh
            [ "$1" != /proc/sys/kernel/random/boot_id ] || exec wc -l /host/boots
            exec /bin/cat "$@"
        """,
        "systemctl": "#!/bin/sh",
    }
    host.put(f"{lay_out(tmp_path / 'bin', stand_ins)}/.", "/usr/local/sbin")
    host.shell("""
        chmod +x /usr/local/sbin/*; ln -sf /usr/local/sbin/shutdown /sbin/shutdown
        mkdir -p /etc/systemd/system; touch /host/boots
    """)
    tags = "--tags", "quiet_cpu,microcode"
    play = partial(pin, host, tmp_path, "20230512", *tags, playbook="site.yml", lab_sgx=False)
    play(lab_allow_reboot=True, fails="below the BIOS's 0xd0003a5")
    assert host.shell("cat /host/boots").split() == ["none", "0xd000410"]
    assert host.shell("find /boot /etc /usr/local -path '*sgxbench*' -type f").split() == [
        "/etc/sgxbench/bios-microcode.json"
    ]
    assert play(lab_allow_reboot=True, fails="below the BIOS's 0xd0003a5")[1] == 0
    output = pin(host, tmp_path, "20240312", lab_allow_reboot=True)[0]
    assert "the host runs 0xd0003d1" in output
