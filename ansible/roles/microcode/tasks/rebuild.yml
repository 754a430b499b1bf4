---
- name: Note that a boot is due
  ansible.builtin.copy:
    content: ""
    dest: "{{ microcode_pending }}"
    mode: "0644"

- name: Rebuild every initramfs
  ansible.builtin.command: update-initramfs -u -k all
  changed_when: true
