import json
import re
from pathlib import Path

import pytest

from sgxbench.host.cmdline import public_cmdline
from sgxbench.host.environment import read_environment
from sgxbench.host.topology import Cpu, read_topology
from sgxbench.host.warnings import warnings_for

CPUS = "sys/devices/system/cpu"


def test_the_papers_host_is_described_and_draws_no_warning(host):
    environment = read_environment(host.ice_lake())
    assert environment == {
        "cpu": "Intel(R) Xeon(R) Gold 6326 CPU @ 2.90GHz",
        "cpu_signature": "06-6a-06",
        "cpu_platform": "unknown",
        "microcode": "0xd0003d1",
        "bios_microcode": "unknown",
        "sockets": "2",
        "cores_per_socket": "16",
        "smt": "off",
        "numa_nodes": "2",
        "numa_balancing": "off",
        "l1d_bytes": "49152",
        "l2_bytes": "1310720",
        "l3_bytes": "25165824",
        "turbo": "off",
        "governor": "performance",
        "huge_pages": "madvise",
        "tsc": "invariant",
        "sgx": "yes",
        "epc_bytes": str(128 << 30),
        "hypervisor": "none",
        "bios": "Example 1.2",
        "os": "Ubuntu 22.04 LTS",
        "image": "none",
        "kernel": "6.5.0",
        "kernel_cmdline": "BOOT_IMAGE=... ro quiet intel_iommu=on",
        "mitigations": "gather_data_sampling: Mitigation: Microcode",
        "store_bypass": "thread vulnerable",
    }
    assert warnings_for(environment) == ()


def test_the_bioss_revision_holds_only_for_its_bios_and_cpu(host):
    facts = read_environment(host.ice_lake())
    record = {name: facts[name] for name in ("bios", "cpu", "cpu_signature")}
    record["revision"] = "0x0D000390"
    file = host.root / "etc/sgxbench/bios-microcode.json"
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(record))
    assert read_environment(host.root) == facts | {"bios_microcode": "0xd000390"}
    for text in ("{", "[]", *(json.dumps(record | {name: "other"}) for name in record)):
        file.write_text(text)
        assert read_environment(host.root) == facts


def test_what_varies_on_an_unchanged_host_is_no_fact(host):
    before = read_environment(host.ice_lake())
    host.edit("proc/cpuinfo", "2900.000", "801.337")
    host.edit("proc/meminfo", "527000000", "527000012")
    host.edit("proc/self/status", "0-31", "3")
    host.edit(f"{CPUS}/vulnerabilities/itlb_multihit", "VMX disabled", "Split huge pages")
    assert read_environment(host.root) == before


def test_without_proc_and_sys_every_fact_is_unknown(tmp_path):
    assert set(read_environment(tmp_path).values()) == {"unknown"}
    assert read_topology(tmp_path).nodes == (0,)
    assert read_topology(tmp_path).cpus[0] == Cpu(0, 0, 0)


def test_a_container_is_told_from_the_host_and_our_images_by_name(host):
    root = host.ice_lake()
    (root / ".dockerenv").touch()
    assert read_environment(root)["image"] == "unidentified"
    (root / "etc/sgxbench").mkdir()
    (root / "etc/sgxbench/image").write_text("sgxbench-suites:1.2.3 (libraries 0a)\n")
    assert read_environment(root)["image"] == "sgxbench-suites:1.2.3 (libraries 0a)"
    assert read_environment(root)["os"] == "unknown"
    (root / "run/host").mkdir(parents=True)
    (root / "run/host/os-release").write_text('PRETTY_NAME="The host\'s"')
    assert read_environment(root)["os"] == "The host's"


def test_a_host_without_sgx_has_no_epc(host):
    host.ice_lake()
    environment = read_environment(host.edit("proc/cpuinfo", " sgx sgx_lc", ""))
    assert (environment["sgx"], environment["epc_bytes"]) == ("no", "0")


def test_cores_are_distinct_across_sockets_and_shared_by_siblings(host):
    cpus = read_topology(host.ice_lake(threads_per_core=2)).cpus
    assert len({cpu.core for cpu in cpus}) == 32
    assert (cpus[0], cpus[16], cpus[48]) == (Cpu(0, 0, 0), Cpu(16, 16, 1), Cpu(48, 16, 1))


def test_affinity_narrows_the_cpus_but_not_the_nodes(host):
    host.ice_lake()
    topology = read_topology(host.edit("proc/self/status", "0-31", "2,4-5,40-63"))
    assert [cpu.id for cpu in topology.cpus] == [2, 4, 5]
    assert topology.nodes == (0, 1)


@pytest.mark.parametrize(
    ("file", "old", "new", "seen"),
    [
        (f"{CPUS}/intel_pstate/no_turbo", "1", "0", "turbo is on"),
        (f"{CPUS}/cpu7/cpufreq/scaling_governor", "performance", "powersave", "powersave"),
        ("proc/cpuinfo", "0xd0003d1", "0x0D0003B9", "(0xd0003b9,0xd0003d1)"),
        ("proc/cpuinfo", " nonstop_tsc", "", "not reported as invariant"),
        ("proc/cpuinfo", "fpu", "fpu hypervisor", "virtual machine"),
        ("proc/self/status", "vulnerable", "force mitigated", "no plain setting"),
        ("proc/sys/kernel/numa_balancing", "0", "1", "NUMA balancing is on"),
        ("sys/kernel/mm/transparent_hugepage/enabled", "[madvise] never", "[never]", "pages=huge"),
    ],
)
def test_one_bad_setting_draws_one_warning(host, file, old, new, seen):
    host.ice_lake()
    (warning,) = warnings_for(read_environment(host.edit(file, old, new, 1)))
    assert seen in warning


def test_smt_is_warned_about(host):
    environment = read_environment(host.ice_lake(threads_per_core=2))
    assert environment["cores_per_socket"] == "16"
    (warning,) = warnings_for(environment)
    assert warning.startswith("SMT is on")


@pytest.mark.parametrize("revision", ["0x1", "0x1000065", "0xffffffff"])
def test_a_guests_placeholder_microcode_is_warned_about(revision):
    warnings = warnings_for({"hypervisor": "QEMU", "microcode": revision})
    assert any(f"{revision} is a hypervisor's placeholder" in warning for warning in warnings)


@pytest.mark.parametrize(
    ("cmdline", "public"),
    [
        ("ro mitigations=auto,nosmt psi=1", "ro mitigations=auto,nosmt psi=1"),
        ("rd.iscsi.password=hunter2 pin=4711 nosmt", "rd.iscsi.password=... pin=... nosmt"),
        ('phrase="two words" "key=and more" quiet', "phrase=... key=... quiet"),
        ("ds=nocloud;s=https://user:pw@example.org/", "ds=..."),
        ("spec-store-bypass-disable=prctl -- --token abc", "spec-store-bypass-disable=prctl"),
    ],
)
def test_the_command_line_keeps_only_values_that_are_no_secret(cmdline, public):
    assert public_cmdline(cmdline) == public


def test_every_fact_is_documented(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/lab/hosts.md").read_text()
    assert set(read_environment(tmp_path)) <= set(re.findall(r"`(\w+)`", manual))
