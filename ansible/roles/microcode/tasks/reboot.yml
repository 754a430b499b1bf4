---
- name: Wait for a run that began meanwhile
  ansible.builtin.shell: "[ ! -e /tmp/sgxbench.lock ] || flock 0 </tmp/sgxbench.lock"
  changed_when: false

- name: Reboot
  ansible.builtin.reboot:
    reboot_timeout: "{{ microcode_reboot_timeout_s }}"
