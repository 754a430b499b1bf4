---
- name: Check the state asked for
  ansible.builtin.assert:
    that: quiet_cpu_state in ['present', 'absent']
    fail_msg: "unknown quiet_cpu_state '{{ quiet_cpu_state }}': choose from present, absent"
    quiet: true
