"""An Ice Lake server as its /sys and /proc show it."""

from pathlib import Path

ROLES = Path(__file__).parents[2] / "ansible/roles"
CPUS = "sys/devices/system/cpu"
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


def lay_out(root, files):
    (root / "run").mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root
