---
- name: Read the CPU and its microcode
  microcode_inspect:
    release: "{{ microcode_name }}"
    root: "{{ microcode_root }}"
  register: microcode_host

- name: Install iucode_tool
  ansible.builtin.apt:
    name: iucode-tool
    update_cache: "{{ not ansible_check_mode }}"
    cache_valid_time: "{{ omit if ansible_check_mode else 86400 }}"
  register: microcode_tool

- name: Say what check mode cannot know
  ansible.builtin.debug:
    msg: "release {{ microcode_name }} is NOT checked, as iucode_tool is not installed yet"
  when: ansible_check_mode and microcode_tool is changed

- name: Pin the release
  when: not (ansible_check_mode and microcode_tool is changed)
  block:
    - name: Make a folder to work in
      ansible.builtin.tempfile:
        state: directory
      register: microcode_work
      check_mode: false
      changed_when: false

    - name: Fetch and judge the blob
      ansible.builtin.import_tasks: fetch.yml

    - name: Install it
      ansible.builtin.import_tasks: install.yml

    - name: Boot into it
      ansible.builtin.import_tasks: reboot.yml
      vars:
        microcode_differs: "{{ microcode_host.running != microcode_blob.revision }}"

    - name: Read back the running revision
      microcode_inspect:
        release: "{{ microcode_name }}"
        root: "{{ microcode_root }}"
      register: microcode_after

    - name: Verify the running revision
      ansible.builtin.assert:
        that: microcode_after.running == microcode_blob.revision
        fail_msg: >-
          release {{ microcode_name }} is {{ microcode_blob.revision }}, but after a boot the host runs
          {{ microcode_after.running }}, and the BIOS's revision is {{ microcode_after.floor }}:
          {{ 'the BIOS has a later revision, and the kernel never loads an older one'
             if microcode_after.running | int(0, 16) > microcode_blob.revision | int(0, 16)
             else 'the kernel did not load it, so check that the host boots an initramfs from /boot' }}
        success_msg: "the host runs {{ microcode_blob.revision }} (release {{ microcode_name }})"
      when:
        - not ansible_check_mode
        - microcode_boot is changed or not microcode_waiting.stat.exists
          or microcode_after.running == microcode_blob.revision

  always:
    - name: Remove the folder
      ansible.builtin.file:
        path: "{{ microcode_work.path }}"
        state: absent
      check_mode: false
      changed_when: false
      when: microcode_work.path is defined
