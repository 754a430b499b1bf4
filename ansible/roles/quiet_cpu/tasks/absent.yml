---
- name: Restore what the settings were, and read them back
  ansible.builtin.command:
    argv: [/usr/local/sbin/sgxbench-quiet-cpu, restore, --root, "{{ quiet_cpu_root }}"]
    removes: /usr/local/sbin/sgxbench-quiet-cpu

- name: Remove the service and its settings
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop:
    - /etc/systemd/system/multi-user.target.wants/sgxbench-quiet-cpu.service
    - /etc/systemd/system/sgxbench-quiet-cpu.service
    - /etc/sgxbench/quiet-cpu.json
    - /usr/local/sbin/sgxbench-quiet-cpu

- name: Declare none of them
  ansible.builtin.include_role:
    name: declare
  vars:
    declare_facts: { turbo: "", governor: "", smt: "", numa_balancing: "" }
