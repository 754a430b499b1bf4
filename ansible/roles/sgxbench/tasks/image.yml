---
- name: Look for the image on the host
  ansible.builtin.script:
    cmd: choose-image probe {{ sgxbench_choice }}
    executable: /bin/bash
  check_mode: false
  register: sgxbench_probe
  changed_when: ansible_check_mode and 'current' not in sgxbench_probe.stdout

- name: Load the controller's image
  when: "'absent' in sgxbench_probe.stdout and '@' not in sgxbench_image and not ansible_check_mode"
  block:
    - name: Make a folder for the image
      ansible.builtin.tempfile:
        state: directory
      delegate_to: localhost
      become: false
      register: sgxbench_saved

    - name: Save the image
      ansible.builtin.command:
        argv: [docker, save, "--output={{ sgxbench_saved.path }}/image.tar", "{{ sgxbench_source }}"]
      delegate_to: localhost
      become: false
      changed_when: true

    # `script` sends a file and removes it. `copy` would hash it three times, as Docker does again.
    - name: Send and load the image
      ansible.builtin.script:
        cmd: "{{ (sgxbench_saved.path ~ '/image.tar') | quote }}"
        executable: docker --host unix:///run/docker.sock load --quiet --input
      register: sgxbench_loaded
      changed_when: true
  always:
    - name: Remove the image's folder
      ansible.builtin.file:
        path: "{{ sgxbench_saved.path }}"
        state: absent
      delegate_to: localhost
      become: false
      when: sgxbench_saved.path is defined

- name: Make it the image that measures
  ansible.builtin.script:
    cmd: >-
      choose-image choose {{ sgxbench_choice }}
      {{ sgxbench_loaded.stdout | default('') | regex_findall('sha256:[0-9a-f]{64}') | last | default('') }}
    executable: /bin/bash
  when: "'current' not in sgxbench_probe.stdout"
  changed_when: true
