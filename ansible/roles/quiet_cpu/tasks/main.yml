---
- name: Check the state asked for
  ansible.builtin.assert:
    that: quiet_cpu_state in ['present', 'absent']
    fail_msg: "unknown quiet_cpu_state '{{ quiet_cpu_state }}': choose from present, absent"
    quiet: true

- name: Quiet the CPU, or undo that
  ansible.builtin.include_tasks: "{{ quiet_cpu_state }}.yml"

- name: Stop unattended upgrades, or allow them again
  ansible.builtin.import_tasks: upgrades.yml
