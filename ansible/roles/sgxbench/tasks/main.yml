---
- name: Check what can be known beforehand
  ansible.builtin.include_tasks: check.yml
  when: sgxbench_measures | bool and sgxbench_sets_up_measuring | bool and not lab_checked | default(false)

- name: Install what the build needs
  ansible.builtin.apt:
    name: "{{ ['python3-venv', 'ca-certificates'] + (['g++', 'make'] if sgxbench_compiles | bool else []) }}"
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
  when: sgxbench_compiles | bool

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

- name: Put the suites on the host
  ansible.builtin.include_tasks: suites.yml
  when: sgxbench_measures | bool and sgxbench_sets_up_measuring | bool

- name: Set up the container
  when: sgxbench_in_container | bool and sgxbench_sets_up_measuring | bool
  block:
    - name: Put the image on the host
      ansible.builtin.include_tasks: image.yml
      when: sgxbench_source | length > 0

    - name: Say that the image would be built
      ansible.builtin.debug:
        msg: The controller would build the image of this commit, and load it into the host.
      changed_when: true
      when: sgxbench_source | length == 0

    - name: Give the runner a gate to it
      ansible.builtin.include_tasks: gate.yml

- name: Close the gate of a host that measured in a container  # noqa: command-instead-of-module
  ansible.builtin.shell:
    cmd: systemctl disable --now sgxbench-container.socket; rm /etc/sgxbench/container.env
    removes: /etc/sgxbench/container.env
  when: sgxbench_compiles | bool and sgxbench_sets_up_measuring | bool
