---
# First, so that the nightly refuses a host on which the rest was cut short.
- name: Declare the revision
  ansible.builtin.include_role:
    name: declare
  vars:
    declare_facts:
      microcode: "{{ microcode_blob.revision }}"

- name: Record the release
  ansible.builtin.copy:
    content: "{{ microcode_name }}\n"
    dest: "{{ microcode_release_file }}"
    mode: "0644"

- name: Keep the blob as the kernel's early loader wants it
  ansible.builtin.copy:
    src: "{{ microcode_work.path }}/blob.cpio"
    remote_src: true
    dest: "{{ microcode_archive }}"
    mode: "0644"
  diff: false
  register: microcode_kept
  when: not ansible_check_mode

- name: Add it to every initramfs from now on
  ansible.builtin.template:
    src: hook.j2
    dest: "{{ microcode_hook }}"
    mode: "0755"

# Holding the package would not do: its hook also reads /usr/share/misc/intel-microcode*.
- name: Set aside the hook of the package intel-microcode, in this and any later version
  community.general.dpkg_divert:
    path: "{{ microcode_package_hook }}"
    divert: "{{ microcode_diverted_hook }}"
    rename: true

- name: Bring each initramfs up to date
  when: microcode_blob.stale != [] or microcode_kept is changed
  block:
    - name: Rebuild them
      ansible.builtin.import_tasks: rebuild.yml

    - name: Read back each initramfs
      microcode_inspect:
        release: "{{ microcode_name }}"
        root: "{{ microcode_root }}"
        blob: "{{ microcode_work.path }}/blob"
        may_cross: "{{ microcode_allow_crossing_20230214 }}"
      register: microcode_built
      when: not ansible_check_mode

    - name: Verify each initramfs
      ansible.builtin.assert:
        that: microcode_built.stale == []
        fail_msg: >-
          {{ microcode_built.stale | join(', ') }} would not load {{ microcode_blob.revision }}:
          see what `update-initramfs -u -k all -v` says, and whether another hook adds microcode
        quiet: true
      when: not ansible_check_mode
