---
- name: Check before anything changes, unless the playbook has
  ansible.builtin.include_tasks: check.yml
  when: not (lab_checked | default(false) and microcode_host is defined)

- name: Learn the BIOS's revision
  ansible.builtin.import_tasks: learn.yml
  when: not lab_checked | default(false)

- name: Record the BIOS's revision
  ansible.builtin.import_tasks: record.yml
  vars:
    microcode_seen: "{{ microcode_host }}"

- name: Install the pin
  ansible.builtin.include_tasks: install.yml
  when: microcode_name != '' and not microcode_host.installed

- name: Remove the pin
  ansible.builtin.include_tasks: unpin.yml
  when: microcode_name == '' and microcode_host.pinned

- name: Bring the change into effect
  ansible.builtin.import_tasks: activate.yml
