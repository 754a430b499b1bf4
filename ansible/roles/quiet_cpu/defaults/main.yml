---
# `absent` undoes all that this role did, without a reboot.
quiet_cpu_state: present

# Each of these that is false or empty leaves its setting as the host has it.
quiet_cpu_turbo_off: true
quiet_cpu_smt_off: true
quiet_cpu_numa_balancing_off: true
quiet_cpu_unattended_upgrades_off: true
quiet_cpu_governor: performance
# Idle states that take longer than this to wake from are disabled. 2 keeps polling and C1,
# and on Sapphire Rapids C1E too.
quiet_cpu_max_idle_latency_us: 2

# Where /sys, /proc and /run are. Tests point it at a made-up host.
quiet_cpu_root: /

# true accepts bare metal on which the kernel has no governor to set.
quiet_cpu_trust_firmware: false
