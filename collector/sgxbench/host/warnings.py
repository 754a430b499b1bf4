"""What about a host makes its numbers noisy or misleading. docs/lab/hosts.md has each fix."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from sgxbench.host.environment import UNKNOWN

# What guests are shown in place of the host's revision: KVM's defaults on Intel and on AMD,
# and Hyper-V's.
PLACEHOLDER_MICROCODE = frozenset({"0x0", "0x1", "0x1000065", "0xffffffff"})

# The states of /proc/self/status in which a process cannot get store bypass back.
FORCED_SSBD = frozenset({"thread force mitigated", "globally mitigated"})


def warnings_for(environment: Mapping[str, str]) -> tuple[str, ...]:
    """Each warning gives the value seen, why it matters, and the next step."""
    return (*_identity(environment), *_clock(environment), *_placement(environment))


def _identity(environment: Mapping[str, str]) -> Iterator[str]:
    hypervisor = environment.get("hypervisor", UNKNOWN)
    microcode = environment.get("microcode")
    if hypervisor not in ("none", UNKNOWN):
        yield (
            f"this host is a virtual machine (hypervisor: {hypervisor}), so other guests and "
            "nested paging can move its numbers: measure on bare metal before quoting them"
        )
        if microcode in PLACEHOLDER_MICROCODE:
            yield (
                f"microcode {microcode} is a hypervisor's placeholder, so the real revision and "
                "its updates cannot be seen: track microcode on bare metal"
            )
    if microcode == UNKNOWN:
        yield (
            "the microcode revision is unknown, so a change cannot be traced to a release: "
            "measure on x86-64 Linux, with /proc/cpuinfo readable"
        )
    elif microcode and "," in microcode:
        yield (
            f"the CPUs run different microcode ({microcode}), so a number depends on the core "
            "that gave it: reboot to load one revision on all of them"
        )
    if (state := environment.get("store_bypass")) in FORCED_SSBD:
        yield (
            f"speculative store bypass is already disabled ({state}), so there is no plain "
            "setting to compare with: boot with spec_store_bypass_disable=prctl"
        )


def _clock(environment: Mapping[str, str]) -> Iterator[str]:
    turbo, governor = environment.get("turbo"), environment.get("governor", UNKNOWN)
    if turbo == "on":
        yield (
            "turbo is on, so clock speed will vary between repetitions: "
            "turn it off as docs/lab/hosts.md shows"
        )
    elif turbo == UNKNOWN:
        yield (
            "turbo's state is unknown, so clock speed may vary between repetitions: "
            "check that it is off in the BIOS, or on the hypervisor's host"
        )
    if governor not in ("performance", UNKNOWN):
        yield (
            f"the governor is {governor}, so a short benchmark may start at a low clock speed: "
            "set it to performance as docs/lab/hosts.md shows"
        )
    if environment.get("tsc") == "variable":
        yield (
            "the time-stamp counter is not reported as invariant, so times may be wrong when "
            "the clock speed changes: use a host, or a guest CPU model, with an invariant TSC"
        )


def _placement(environment: Mapping[str, str]) -> Iterator[str]:
    if environment.get("smt") == "on":
        yield (
            "SMT is on, so other work can share a core with a measured thread: "
            "turn it off as docs/lab/hosts.md shows"
        )
    nodes = environment.get("numa_nodes", UNKNOWN)
    if environment.get("numa_balancing") == "on" and nodes not in ("1", UNKNOWN):
        yield (
            "NUMA balancing is on, so the kernel may unmap and move pages on the clock: "
            "run `sysctl kernel.numa_balancing=0` as root"
        )
    if environment.get("huge_pages") == "never":
        yield (
            "transparent huge pages are set to never, so pages=huge cannot be measured: "
            "set them to madvise as docs/lab/hosts.md shows"
        )
