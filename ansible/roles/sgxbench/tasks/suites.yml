---
- name: Remove the suites, since none is named
  ansible.builtin.file:
    path: "{{ sgxbench_suites_home }}"
    state: absent
  when: not sgxbench_has_suites | bool

- name: Look at the host's suites
  ansible.builtin.script:
    cmd: suite_files.py probe {{ sgxbench_suites_home | quote }}
    executable: python3
  check_mode: false
  register: sgxbench_suites_there
  changed_when: ansible_check_mode and sgxbench_suites_digest.stdout not in sgxbench_suites_there.stdout
  when: sgxbench_has_suites | bool

- name: Replace the host's suites
  when:
    - sgxbench_has_suites | bool and not ansible_check_mode
    - sgxbench_suites_digest.stdout not in sgxbench_suites_there.stdout
  block:
    - name: Make a folder for the suites' archive
      ansible.builtin.tempfile:
        state: directory
      delegate_to: localhost
      become: false
      register: sgxbench_packed

    - name: Pack the suites
      ansible.builtin.command:
        argv: "{{ sgxbench_suite_files + ['pack', sgxbench_packed.path ~ '/suites.tar'] + sgxbench_suite_folders }}"
        expand_argument_vars: false
      delegate_to: localhost
      become: false
      changed_when: true

    - name: Send the suites
      ansible.builtin.copy:
        src: "{{ sgxbench_packed.path }}/suites.tar"
        dest: "{{ sgxbench_suites_home }}.tar"
        mode: "0600"

    - name: Put them in the place of the old ones
      ansible.builtin.script:
        cmd: suite_files.py install {{ sgxbench_suites_home | quote }}.tar {{ sgxbench_suites_home | quote }}
        executable: python3
      changed_when: true
  always:
    - name: Remove the archive's folder
      ansible.builtin.file:
        path: "{{ sgxbench_packed.path }}"
        state: absent
      delegate_to: localhost
      become: false
      when: sgxbench_packed.path is defined
