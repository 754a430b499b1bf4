---
- name: Look for a pin
  ansible.builtin.stat:
    path: "{{ microcode_release_file }}"
  register: microcode_pin

# The record of the release goes last, so that a removal that is cut short is taken up again.
- name: Remove the pin
  when: microcode_pin.stat.exists
  block:
    # Other refusals must not stand in the way of removing a pin that makes the host hang.
    - name: Refuse to let the package's microcode cross release 20230214
      microcode_inspect:
        release: none
        root: "{{ microcode_root }}"
        unpin: true
        may_cross: "{{ microcode_allow_crossing_20230214 }}"
      register: microcode_unpinned
      failed_when: "'crosses release' in microcode_unpinned.msg | default('')"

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

    - name: Forget the release
      ansible.builtin.file:
        path: "{{ microcode_release_file }}"
        state: absent

- name: Boot without the pin
  ansible.builtin.import_tasks: reboot.yml
  vars:
    microcode_differs: "{{ microcode_waiting.stat.exists }}"
