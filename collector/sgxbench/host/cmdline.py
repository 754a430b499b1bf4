"""The kernel's command line, made fit for a public report.

Command lines carry passwords, tokens and addresses under names that nobody can list. So the
list is of the values to keep, and every other value is left out.
"""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

HIDDEN = "..."

_MOVES_A_NUMBER = """
    mitigations spec_* spectre_* ssbd mds l1tf l1d_flush tsx tsx_async_abort retbleed srbds pti
    mmio_stale_data gather_data_sampling reg_file_data_sampling indirect_target_selection tsa
    vmscape split_lock_detect clearcpuid mem_encrypt nosmt maxcpus nr_cpus isolcpus nohz nohz_full
    rcu_nocbs irqaffinity preempt idle intel_idle.* processor.max_cstate intel_pstate amd_pstate
    cpufreq.* cpuidle.* transparent_hugepage hugepages hugepagesz default_hugepagesz mem numa
    numa_balancing iommu intel_iommu amd_iommu clocksource tsc microcode.*
""".split()  # noqa: SIM905
_SWITCH = re.compile(r"\d|on|off|yes|no|y|n|true|false|auto|force", re.IGNORECASE)
_WORD = re.compile(r'(?:[^\s"]|"[^"]*"?)+')


def public_cmdline(cmdline: str) -> str:
    words = []
    for word in _WORD.findall(cmdline):
        if word == "--":  # The rest is init's arguments, not the kernel's.
            break
        name, equals, value = word.replace('"', "").partition("=")
        # The kernel takes - and _ in a name as the same.
        known = any(fnmatchcase(name.replace("-", "_"), pattern) for pattern in _MOVES_A_NUMBER)
        words.append(name + equals + (value if known or _harmless(value) else HIDDEN))
    return " ".join(words)


def _harmless(value: str) -> bool:
    return not value or _SWITCH.fullmatch(value) is not None
