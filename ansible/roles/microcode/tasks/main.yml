---
- name: Check the release's name
  ansible.builtin.assert:
    that: microcode_name | string is match('([0-9]{8}[a-z0-9-]*)?$')
    fail_msg: "microcode_release '{{ microcode_release }}' is not the name of a release, such as 20240312"
    quiet: true

- name: Pin the release, or remove the pin
  ansible.builtin.include_tasks: "{{ 'pin' if microcode_name else 'unpin' }}.yml"
