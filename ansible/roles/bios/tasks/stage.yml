---
- name: Apply the next stage
  ansible.builtin.import_tasks: bmc.yml
  vars:
    bios_only_check: false

- name: Wait for the host
  ansible.builtin.wait_for_connection:
    timeout: "{{ bios_timeout_seconds }}"
  when: bios_stage.applied is defined

- name: Go on to the next stage
  ansible.builtin.include_tasks: stage.yml
  when: bios_stage.applied is defined
