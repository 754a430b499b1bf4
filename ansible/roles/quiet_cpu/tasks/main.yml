---
- name: Check before anything changes
  ansible.builtin.import_tasks: check.yml

- name: Quiet the CPU, or undo that
  ansible.builtin.include_tasks: "{{ quiet_cpu_state }}.yml"

- name: Stop unattended upgrades, or allow them again
  ansible.builtin.import_tasks: upgrades.yml
