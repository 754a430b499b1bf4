---
- name: Remove the hook and its blob
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: ["{{ microcode_hook }}", "{{ microcode_archive }}"]

- name: Bring back the hook of the package intel-microcode
  community.general.dpkg_divert:
    path: "{{ microcode_package_hook }}"
    state: absent
    rename: true

- name: Rebuild without the pin
  ansible.builtin.import_tasks: rebuild.yml

- name: Declare no revision
  ansible.builtin.include_role:
    name: declare
  vars:
    declare_facts: { microcode: "" }

# Last, so that a removal that is cut short is taken up again.
- name: Forget the release
  ansible.builtin.file:
    path: "{{ microcode_release_file }}"
    state: absent
