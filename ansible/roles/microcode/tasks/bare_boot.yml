---
# The host puts its microcode back by itself, so that losing the controller costs one boot at most.
- name: Install the program that restores each initramfs
  ansible.builtin.copy:
    src: restore-initramfs
    dest: "{{ microcode_restorer }}"
    mode: "0755"

- name: Write the unit that runs it at the next boot
  ansible.builtin.template:
    src: restore.service.j2
    dest: /etc/systemd/system/{{ microcode_restorer_unit }}
    mode: "0644"

- name: Enable the unit  # noqa: command-instead-of-module
  ansible.builtin.command: systemctl enable {{ microcode_restorer_unit }}
  changed_when: true

- name: Boot without microcode
  block:
    - name: Take the microcode out of each initramfs
      microcode_strip:

    - name: Boot into the BIOS's microcode
      ansible.builtin.import_tasks: reboot.yml
  always:
    - name: Restore each initramfs, and remove the unit
      ansible.builtin.shell: |
        set -e
        {{ microcode_restorer }}
        touch {{ microcode_pending }}
        systemctl disable {{ microcode_restorer_unit }}
        rm /etc/systemd/system/{{ microcode_restorer_unit }} {{ microcode_restorer }}
      changed_when: true

- name: Read the BIOS's revision
  microcode_inspect:
    host: "{{ microcode_settings }}"
  register: microcode_bare

- name: Record it
  ansible.builtin.import_tasks: record.yml
  vars:
    microcode_seen: "{{ microcode_bare }}"

# At once, so that no refusal or later failure leaves the host running without its microcode.
- name: Boot back
  ansible.builtin.import_tasks: reboot.yml

- name: Refuse to go on without the revision
  ansible.builtin.fail:
    msg: >-
      Even after a boot without microcode, the kernel's log does not give the BIOS's revision. Check
      that the host boots an initramfs from /boot, or give the revision as microcode_bios_revision.
  when: microcode_bare.floor == 'unknown'

- name: Judge the release again
  ansible.builtin.include_tasks: check.yml
  when: microcode_host is defined

- name: Judge SGX under this microcode again
  ansible.builtin.include_tasks: crossing.yml
  when: microcode_under_sgx.floor is defined
