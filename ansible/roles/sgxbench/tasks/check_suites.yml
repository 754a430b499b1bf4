---
- name: Check that the suites are a list
  ansible.builtin.assert:
    that:
      - sgxbench_suites is sequence and sgxbench_suites is not string and sgxbench_suites is not mapping
      - sgxbench_suites | select('string') | select | list == sgxbench_suites
    fail_msg: sgxbench_suites is '{{ sgxbench_suites }}', and must be a list of folders, such as [~/mine].
    quiet: true

- name: Read the suites on the controller
  delegate_to: localhost
  become: false
  check_mode: false
  block:
    # A list of strings in JSON is one in TOML too.
    - name: Load the suites as a host would
      ansible.builtin.command:
        argv:
          - env
          - SGXBENCH_SUITES=
          - PATH={{ role_path }}/../../../.venv/bin:{{ lookup('env', 'PATH') }}
          - sgxbench
          - list
          - --config=/dev/stdin
        stdin: suites = {{ sgxbench_suite_folders | to_json(ensure_ascii=false) }}
        expand_argument_vars: false
      changed_when: false
      failed_when: false
      register: sgxbench_listed

    - name: Read the suites' files
      ansible.builtin.command:
        argv: "{{ sgxbench_suite_files + ['digest'] + sgxbench_suite_folders }}"
        expand_argument_vars: false
      changed_when: false
      failed_when: false
      register: sgxbench_suites_digest

- name: Refuse a bad suite
  ansible.builtin.fail:
    msg: >-
      sgxbench_suites cannot be provisioned:
      {{ 'the controller needs sgxbench to check them, so run `make build`' if sgxbench_listed.rc == 127
         else sgxbench_listed.stderr if sgxbench_listed.rc != 0 else sgxbench_suites_digest.stderr }}
  when: sgxbench_listed.rc != 0 or sgxbench_suites_digest.rc != 0
