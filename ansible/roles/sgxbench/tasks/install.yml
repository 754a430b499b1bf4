---
- name: Make a folder for the source archive
  ansible.builtin.tempfile:
    state: directory
  delegate_to: localhost
  become: false
  register: sgxbench_scratch

- name: Build from the committed source
  block:
    - name: Archive the commit  # noqa: command-instead-of-module
      ansible.builtin.command:
        argv:
          - git
          - -C
          - "{{ sgxbench_checkout }}"
          - archive
          - --output={{ sgxbench_scratch.path }}/source.tar.gz
          - "{{ sgxbench_commit.stdout }}"
      delegate_to: localhost
      become: false
      changed_when: true

    - name: Send the archive
      ansible.builtin.copy:
        src: "{{ sgxbench_scratch.path }}/source.tar.gz"
        dest: "{{ sgxbench_release }}/"
        mode: "0644"
        directory_mode: "0755"

    - name: Build, install and try the command
      ansible.builtin.script:
        cmd: install-release {{ sgxbench_release | quote }} {{ sgxbench_kind }}
        executable: /bin/sh
      environment: >-
        {{ sgxbench_pip_environment
           | combine({'SDK_SHA256': sgxbench_sdk_sha256, 'SDK_URL': sgxbench_sdk_url}) }}
      changed_when: true
  always:
    - name: Remove the folder
      ansible.builtin.file:
        path: "{{ sgxbench_scratch.path }}"
        state: absent
      delegate_to: localhost
      become: false
