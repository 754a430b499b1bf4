---
quiet_cpu_wanted:
  turbo_off: "{{ quiet_cpu_turbo_off | bool }}"
  smt_off: "{{ quiet_cpu_smt_off | bool }}"
  numa_balancing_off: "{{ quiet_cpu_numa_balancing_off | bool }}"
  governor: "{{ quiet_cpu_governor or '' }}"
  max_idle_latency_us: "{{ '' if quiet_cpu_max_idle_latency_us is false else quiet_cpu_max_idle_latency_us }}"
quiet_cpu_apt_file: /etc/apt/apt.conf.d/zz-sgxbench-quiet
quiet_cpu_stops_upgrades: "{{ quiet_cpu_state == 'present' and quiet_cpu_unattended_upgrades_off | bool }}"
quiet_cpu_report: "{{ quiet_cpu_applied.stdout | from_json }}"
