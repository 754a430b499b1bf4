---
- name: Read what the host runs, and what each initramfs carries
  microcode_inspect:
    host: "{{ microcode_settings }}"
  register: microcode_now

- name: Verify each initramfs
  ansible.builtin.assert:
    that: wrong == []
    fail_msg: >-
      {{ wrong | join(', ') }} would not load {{ microcode_host.revision }}:
      see what `update-initramfs -u -k all -v` says, and whether another hook adds microcode
    quiet: true
  vars:
    wrong: "{{ microcode_now.carried | dict2items | rejectattr('value', '==', microcode_host.revision) | map(attribute='key') | list }}"
  when: microcode_name != '' and not ansible_check_mode

- name: Boot into the change
  when: microcode_now.running != microcode_host.revision if microcode_name else microcode_now.pending
  vars:
    may_reboot: "{{ lab_allow_reboot | default(false) | bool }}"
  block:
    - name: Reboot, if that is allowed
      ansible.builtin.import_tasks: reboot.yml
      when: may_reboot

    - name: Say that the change waits for a boot
      ansible.builtin.debug:
        msg: "the change of microcode is NOT in effect until the host boots: reboot it, or set lab_allow_reboot"
      when: not may_reboot

    - name: Read back the running revision
      microcode_inspect:
        host: "{{ microcode_settings }}"
      register: microcode_booted
      when: may_reboot and microcode_name != ''

- name: Verify the running revision
  ansible.builtin.assert:
    that: after.running == microcode_host.revision
    fail_msg: >-
      release {{ microcode_name }} is {{ microcode_host.revision }}, but after a boot the host runs
      {{ after.running }}, and the BIOS's revision is {{ after.floor }}:
      {{ 'the BIOS has a later revision, and the kernel never loads an older one'
         if after.floor | int(0, 16) > microcode_host.revision | int(0, 16)
         else 'the kernel did not load it, so check that the host boots an initramfs from /boot' }}
    success_msg: "the host runs {{ microcode_host.revision }} (release {{ microcode_name }})"
  vars:
    after: "{{ microcode_now if microcode_booted is skipped else microcode_booted }}"
  when:
    - microcode_name != '' and not ansible_check_mode
    - microcode_booted is not skipped or not after.pending or after.running == microcode_host.revision
