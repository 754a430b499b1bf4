---
- name: Install what the build needs
  ansible.builtin.apt:
    name: "{{ ['python3-venv', 'ca-certificates'] + (['g++', 'make'] if sgxbench_measures | bool else []) }}"
    install_recommends: false
    cache_valid_time: 3600

- name: Read the checkout's commit  # noqa: command-instead-of-module
  ansible.builtin.command:
    argv: [git, -C, "{{ sgxbench_checkout }}", rev-parse, HEAD]
  delegate_to: localhost
  become: false
  check_mode: false
  changed_when: false
  register: sgxbench_commit

- name: Look for an SDK
  ansible.builtin.stat:
    path: /opt/intel/sgxsdk/bin/x64/sgx_sign
  register: sgxbench_sdk

- name: Refuse to build an SGX host's command without enclaves
  ansible.builtin.fail:
    msg: This host has no SGX SDK, so it could not measure in an enclave. Set sgxbench_sdk_sha256.
  when: sgxbench_kind == 'native' and sgxbench_needs_enclaves | bool

- name: Name the release
  ansible.builtin.set_fact:
    sgxbench_release: "/opt/sgxbench/{{ sgxbench_commit.stdout[:12] }}-{{ sgxbench_kind }}"

- name: Look for the release
  ansible.builtin.stat:
    path: "{{ sgxbench_release }}/installed"
  register: sgxbench_installed

- name: Install the release
  ansible.builtin.include_tasks: install.yml
  when: not sgxbench_installed.stat.exists and not ansible_check_mode

- name: Make it the host's sgxbench
  ansible.builtin.file:
    src: "{{ sgxbench_release }}/venv/bin/sgxbench"
    dest: /usr/local/bin/sgxbench
    state: link
    follow: false
    force: "{{ ansible_check_mode }}"

- name: Say that there are no enclaves
  ansible.builtin.debug:
    msg: This host has no SGX SDK, so it cannot measure in an enclave. Set sgxbench_sdk_sha256.
  when: sgxbench_kind == 'native'
