---
# The service sgxbench-quiet-cpu applies these at each boot, and `sgxbench-quiet-cpu read` shows them.
# One that does not take fails the run. One that the host lacks is shown as NOT set, and not declared.

# `absent` undoes all that this role did, without a reboot. What the BIOS turned off stays off.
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
