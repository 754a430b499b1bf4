---
- name: Note that a boot is due, and rebuild every initramfs
  ansible.builtin.shell: touch {{ microcode_pending }} && update-initramfs -u -k all
  changed_when: true
