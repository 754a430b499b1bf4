"""The SGX checks, on made-up /dev and /proc folders.

The registers are those that the owners of these CPUs reported to github.com/ayeks/SGX-hardware.
"""

import json
import os
import socket
from pathlib import Path

import pytest
from click.testing import CliRunner

from sgxbench.cli._checking import doctor
from sgxbench.errors import WorkError
from sgxbench.host.environment import read_environment
from sgxbench.host.sgx import read_sgx
from sgxbench.host.topology import read_topology
from sgxbench.running import drivers


def cpuid(ebx, ecx, capabilities, *sections):
    registers = {"7.0.ebx": ebx, "7.0.ecx": ecx, "12.0.eax": capabilities}
    for subleaf, section in enumerate(sections, 2):
        names = (f"12.{subleaf}.{name}" for name in ("eax", "ebx", "ecx", "edx"))
        registers.update(zip(names, section, strict=True))
    return registers


XEON_5315Y = cpuid(0xF3BFB7EF, 0x40417F5E, 0x403, (0x18000001, 0x70, 0xE7800002, 0xF))
TWO_ICE_LAKES = cpuid(
    0xF3BFB7EF, 0x40417F5E, 0x403, (0xC00001, 0x40, 0x7EC00002, 0), (0xC00001, 0x80, 0x7F400002, 0)
)
XEON_E_2276G = cpuid(0x29C6FBF, 0x40000000, 1, (0x70200001, 0, 0x5D80001, 0))
TURNED_OFF = cpuid(0x29C67AF, 0x40000000, 0)
# Its leaf 0x12 is another leaf's, whose bits look like SGX1 and SGX2.
IVY_BRIDGE = cpuid(0x281, 0, 7, (0x100, 0x240, 0, 0))

RUNTIME = "usr/lib/x86_64-linux-gnu/libsgx_urts.so.2"
MOUNTS = "/dev/sda1 / ext4 rw 0 0\nudev /dev devtmpfs rw,nosuid 0 0\nshm /dev/shm tmpfs noexec 0 0"


@pytest.fixture
def ready(host, monkeypatch):
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    host.ice_lake()
    host.write({"dev/sgx_enclave": "", "dev/sgx_provision": "", RUNTIME: "a library"})
    host.write({"proc/misc": "125 sgx_enclave\n126 sgx_provision", "proc/self/mounts": MOUNTS})
    (host.root / "var/run/aesmd").mkdir(parents=True)
    with monkeypatch.context() as patch, socket.socket(socket.AF_UNIX) as aesmd:
        patch.chdir(host.root / "var/run/aesmd")  # A socket's path must be short.
        aesmd.bind("aesm.socket")
    return host


def problems(host):
    checks = read_sgx(XEON_5315Y, host.root).checks
    return [name for name, check in checks.items() if check.problem]


def obstacle(host):
    return read_sgx(XEON_5315Y, host.root).obstacle


def test_a_ready_host_passes_every_check(ready):
    assert problems(ready) == []
    assert obstacle(ready) is None


@pytest.mark.parametrize(
    ("registers", "mebibytes"),
    [(XEON_5315Y, 65144), (TWO_ICE_LAKES, 2028 + 2036), (XEON_E_2276G, 93.5), (IVY_BRIDGE, 0)],
)
def test_the_epc_is_the_sum_of_its_sections(tmp_path, registers, mebibytes):
    assert read_sgx(registers, tmp_path).epc_bytes == mebibytes * 2**20


@pytest.mark.parametrize(
    ("registers", "cause"),
    [
        ({}, "no SGX"),
        (IVY_BRIDGE, "no SGX"),
        (TURNED_OFF, "it is off"),
        (XEON_E_2276G, "lacks SGX2"),
        (XEON_5315Y | {"7.0.ecx": 0x417F5E}, "no flexible launch control"),
        (XEON_5315Y | {"12.2.eax": 0}, "PRMRR"),
    ],
)
def test_what_the_cpu_lacks_is_told_apart(ready, registers, cause):
    assert cause in read_sgx(registers, ready.root).obstacle


@pytest.mark.parametrize(
    ("removed", "fix"),
    [
        (["dev/sgx_enclave"], "--device /dev/sgx_enclave"),
        (["dev/sgx_enclave", "proc/misc"], "CONFIG_X86_SGX"),
        ([RUNTIME], "package libsgx-urts"),
    ],
)
def test_what_is_missing_is_told_apart(ready, removed, fix):
    for name in removed:
        (ready.root / name).unlink()
    assert fix in obstacle(ready)


def test_a_launch_control_that_the_bios_locked_is_seen(ready):
    ready.edit("proc/cpuinfo", " sgx_lc", "")
    assert "locked" in obstacle(ready)


@pytest.mark.parametrize(
    ("name", "check", "group"),
    [("sgx_enclave", "device", "sgx"), ("sgx_provision", "provision", "sgx_prv")],
)
def test_a_closed_device_names_its_group(ready, monkeypatch, name, check, group):
    access = os.access  # No file mode stops root, who may be running this.
    monkeypatch.setattr(
        os, "access", lambda path, mode: access(path, mode) and not (mode and path.name == name)
    )
    assert problems(ready) == [check]
    assert f"-aG {group} " in read_sgx(XEON_5315Y, ready.root).checks[check].problem


def test_only_the_mount_in_effect_for_the_device_counts(ready):
    ready.edit("proc/self/mounts", "rw,nosuid", "rw,noexec,nosuid")
    assert "remount,exec" in obstacle(ready)
    text = (ready.root / "proc/self/mounts").read_text()
    ready.write({"proc/self/mounts": f"{text}tmpfs /dev tmpfs rw 0 0"})
    assert obstacle(ready) is None


def test_the_stub_is_an_obstacle_only_where_the_loader_would_take_it(ready, monkeypatch):
    ready.write({"sdk/lib64/libsgx_urts.so.2": "Please use the correct uRTS library from PSW"})
    assert obstacle(ready) is None
    monkeypatch.setenv("LD_LIBRARY_PATH", "/nowhere:/sdk/lib64")
    assert "stub" in obstacle(ready)


def test_a_runtime_in_the_loaders_cache_is_found(ready):
    (ready.root / RUNTIME).unlink()
    ready.write({"psw/libsgx_urts.so.2": "", "etc/ld.so.cache": "glibc\0/psw/libsgx_urts.so.2\0"})
    assert read_sgx(XEON_5315Y, ready.root).checks["runtime"].found == "/psw/libsgx_urts.so.2"


def test_what_only_edmm_and_quotes_need_stops_no_enclave(ready):
    ready.write({"proc/sys/kernel/osrelease": "5.15.0-91-generic"})
    (ready.root / "dev/sgx_provision").unlink()
    (ready.root / "var/run/aesmd/aesm.socket").unlink()
    assert problems(ready) == ["edmm_kernel", "provision", "aesmd"]
    assert obstacle(ready) is None


@pytest.fixture
def description():
    try:
        return drivers.describe()
    except WorkError as error:
        pytest.skip(str(error))


def test_the_drivers_registers_agree_with_the_kernels_flags(description):
    flags = Path("/proc/cpuinfo").read_text().split()
    assert bool(description.sgx["7.0.ebx"] >> 8 & 1) == ("bmi2" in flags)
    if read_environment()["sgx"] == "yes":
        assert read_sgx(description.sgx).epc_bytes > 0


@pytest.mark.usefixtures("description")
@pytest.mark.parametrize(
    ("registers", "shown", "hidden"),
    [
        (XEON_5315Y, ["63.62 GiB", "64 GiB on node 1", "aesmd", "package libsgx-urts"], []),
        (TURNED_OFF, ["it is off", "sdk"], ["lacks SGX2", "libsgx-urts"]),
        ({}, ["no SGX", "sdk"], ["it is off", "libsgx-urts"]),
    ],
)
def test_doctor_shows_the_checks_that_matter(ready, monkeypatch, registers, shown, hidden):
    (ready.root / RUNTIME).unlink()
    sgx = read_sgx(registers, ready.root)
    monkeypatch.setattr("sgxbench.services._diagnosing.read_sgx", lambda _: sgx)
    monkeypatch.setattr(
        "sgxbench.services._diagnosing.read_topology", lambda: read_topology(ready.root)
    )
    monkeypatch.setattr("sgxbench.services._diagnosing._try", lambda *_: None)
    section = CliRunner().invoke(doctor).stdout.partition("\nSGX\n")[2].partition("\n\n")[0]
    assert [text for text in shown + hidden if text in section] == shown
    found = json.loads(CliRunner().invoke(doctor, ["--json"]).stdout)["sgx"]
    assert list(found["checks"]) == [*sgx.checks, "sdk"]
    assert found["obstacle"] == sgx.obstacle
