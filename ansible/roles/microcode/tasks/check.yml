---
- name: Check the release's name
  ansible.builtin.assert:
    that: microcode_name | string is match('([0-9]{8}[a-z0-9-]*)?$')
    fail_msg: "microcode_release '{{ microcode_release }}' is not the name of a release, such as 20240312"
    quiet: true

- name: Read the blob on the controller
  ansible.builtin.slurp:
    src: "{{ query('ansible.builtin.first_found', [microcode_file], skip=true) | first | default(microcode_file) }}"
  delegate_to: localhost
  become: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  register: microcode_local
  when: microcode_file != ''

- name: Judge the release, or the removal of the pin
  microcode_inspect:
    change: "{{ 'pin' if microcode_name else 'unpin' }}"
    host: "{{ microcode_settings }}"
    pin:
      release: "{{ microcode_name | string }}"
      mirror: "{{ microcode_mirror }}"
      content: "{{ microcode_local.content | default(none) }}"
      sha256: "{{ microcode_checksum }}"
      table: "{{ lookup('ansible.builtin.file', microcode_table).splitlines() | select('match', microcode_name ~ ',') | list }}"
      hook: "{{ lookup('ansible.builtin.template', 'hook.j2') }}"
  register: microcode_host
