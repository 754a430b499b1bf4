---
- name: See whether a boot is due
  ansible.builtin.stat:
    path: "{{ microcode_pending }}"
  register: microcode_waiting

- name: Wait for a run that began meanwhile
  ansible.builtin.shell: "[ ! -e /tmp/sgxbench.lock ] || flock 0 </tmp/sgxbench.lock"
  changed_when: false
  when:
    - lab_allow_reboot | default(false) | bool
    - microcode_differs | bool

- name: Reboot
  ansible.builtin.reboot:
    reboot_timeout: "{{ microcode_reboot_timeout_s }}"
  register: microcode_boot
  when:
    - lab_allow_reboot | default(false) | bool
    - microcode_differs | bool

- name: Say that the change waits for a boot
  ansible.builtin.debug:
    msg: "the change of microcode is NOT in effect until the host boots: reboot it, or set lab_allow_reboot"
  when: microcode_differs | bool and microcode_boot is skipped
