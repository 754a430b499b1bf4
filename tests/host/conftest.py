import pytest

CPUS = "sys/devices/system/cpu"
NODES = "sys/devices/system/node"
FLAGS = "fpu constant_tsc nonstop_tsc avx2 avx512f ssbd sgx sgx_lc"


class FakeHost:
    """A folder laid out as /proc and /sys."""

    def __init__(self, root):
        self.root = root

    def write(self, files):
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")
        return self.root

    def edit(self, name, old, new, count=-1):
        text = (self.root / name).read_text()
        assert old in text
        return self.write({name: text.replace(old, new, count)})

    def ice_lake(self, threads_per_core=1, alternate=False):
        """The paper's host: two Xeon Gold 6326. Some firmware numbers their cores alternately."""
        count = 32 * threads_per_core
        node_of = [cpu % 2 if alternate else cpu % 32 // 16 for cpu in range(count)]
        self.write(
            {
                "proc/cpuinfo": "\n".join(
                    f"processor\t: {cpu}\nvendor_id\t: GenuineIntel\ncpu family\t: 6\n"
                    "model\t\t: 106\nmodel name\t: Intel(R) Xeon(R) Gold 6326 CPU @ 2.90GHz\n"
                    f"stepping\t: 6\nmicrocode\t: 0xd0003d1\ncpu MHz\t\t: 2900.000\n"
                    f"flags\t\t: {FLAGS}\n"
                    for cpu in range(count)
                ),
                "proc/cmdline": "BOOT_IMAGE=/vmlinuz-6.5.0 ro quiet intel_iommu=on",
                "proc/meminfo": "MemTotal: 527000000 kB\nMemAvailable:   8388608 kB",
                "proc/self/status": (
                    f"Speculation_Store_Bypass:\tthread vulnerable\n"
                    f"Cpus_allowed_list:\t0-{count - 1}"
                ),
                "proc/sys/kernel/osrelease": "6.5.0",
                "proc/sys/kernel/numa_balancing": 0,
                "etc/os-release": 'NAME="Ubuntu"\nPRETTY_NAME="Ubuntu 22.04 LTS"',
                "sys/class/dmi/id/bios_vendor": "Example",
                "sys/class/dmi/id/bios_version": "1.2",
                "sys/kernel/mm/transparent_hugepage/enabled": "always [madvise] never",
                f"{CPUS}/online": f"0-{count - 1}",
                f"{CPUS}/intel_pstate/no_turbo": 1,
                f"{CPUS}/vulnerabilities/meltdown": "Not affected",
                f"{CPUS}/vulnerabilities/gather_data_sampling": "Mitigation: Microcode",
                f"{CPUS}/vulnerabilities/itlb_multihit": "KVM: Mitigation: VMX disabled",
                f"{NODES}/online": "0-1",
            }
        )
        caches = [(1, "Data", 48), (1, "Instruction", 32), (2, "Unified", 1280)]
        for index, (level, kind, size) in enumerate([*caches, (3, "Unified", 24576)]):
            at = f"{CPUS}/cpu0/cache/index{index}"
            self.write({f"{at}/level": level, f"{at}/type": kind, f"{at}/size": f"{size}K"})
        for node in (0, 1):
            ranges = (f"{first}-{first + 15}" for first in range(16 * node, count, 32))
            if alternate:
                ranges = map(str, range(node, count, 2))
            at = f"{NODES}/node{node}"
            self.write({f"{at}/cpulist": ",".join(ranges), f"{at}/x86/sgx_total_bytes": 64 << 30})
        for cpu in range(count):
            at, siblings = f"{CPUS}/cpu{cpu}", range(cpu % 32, count, 32)
            self.write(
                {
                    f"{at}/topology/physical_package_id": node_of[cpu],
                    f"{at}/topology/core_id": cpu % 32 // 2 if alternate else cpu % 16,
                    f"{at}/topology/thread_siblings_list": ",".join(map(str, siblings)),
                    f"{at}/cpufreq/scaling_governor": "performance",
                }
            )
        return self.root


@pytest.fixture
def host(tmp_path):
    return FakeHost(tmp_path)
