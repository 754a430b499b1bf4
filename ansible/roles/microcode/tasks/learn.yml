---
# After check.yml or crossing.yml, or both.
- name: Learn the BIOS's revision, where only a boot can tell it
  when: microcode_host.learn | default(false) or microcode_under_sgx.learn | default(false)
  block:
    - name: Say what check mode cannot know
      ansible.builtin.debug:
        msg: >-
          The microcode is NOT checked against the BIOS's revision. A real run learns that first,
          by a boot without microcode and a boot back.
      changed_when: true
      when: ansible_check_mode

    - name: Boot once without microcode
      ansible.builtin.include_tasks: bare_boot.yml
      when: not ansible_check_mode
