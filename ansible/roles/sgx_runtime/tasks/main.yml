---
- name: Check the variables
  ansible.builtin.import_tasks: check.yml
  when: not lab_checked | default(false)

- name: Add the groups of the SGX devices
  ansible.builtin.group:
    name: "{{ item }}"
    system: true
  loop: [sgx, sgx_prv]

- name: Let the chosen users open them
  ansible.builtin.user:
    name: "{{ item }}"
    groups: [sgx, sgx_prv]
    append: true
  loop: "{{ sgx_runtime_users }}"

- name: Make the folder for apt's keys
  ansible.builtin.file:
    path: "{{ sgx_runtime_keyring | dirname }}"
    state: directory
    mode: "0755"

- name: Fetch Intel's key
  ansible.builtin.get_url:
    url: "{{ sgx_runtime_key_url }}"
    checksum: "{{ 'sha256:' ~ sgx_runtime_key_sha256 if sgx_runtime_key_sha256 | length > 0 else omit }}"
    dest: "{{ sgx_runtime_keyring }}"
    mode: "0644"
  when: ansible_facts.distribution == 'Ubuntu' and not ansible_check_mode

- name: Fetch Intel's repository
  ansible.builtin.include_tasks: archive.yml
  when: ansible_facts.distribution != 'Ubuntu'

- name: Tell apt of the repository
  ansible.builtin.copy:
    content: |
      deb [signed-by={{ sgx_runtime_keyring }} arch=amd64] {{ sgx_runtime_source }} {{ ansible_facts.distribution_release }} main
    dest: /etc/apt/sources.list.d/intel-sgx.list
    mode: "0644"
  register: sgx_runtime_listed

# Before the packages, so that aesmd never starts with another address.
- name: Configure the quote provider
  ansible.builtin.copy:
    content: "{{ sgx_runtime_provider | to_nice_json }}\n"
    dest: /etc/sgx_default_qcnl.conf
    mode: "0644"
  register: sgx_runtime_configured

- name: Install the runtime, and read it back
  when: not (ansible_check_mode and sgx_runtime_listed is changed)
  block:
    - name: Install Intel's packages
      ansible.builtin.apt:
        # The quote provider loads libcurl with dlopen, so its package does not depend on it.
        name: "{{ sgx_runtime_packages + sgx_runtime_registration_packages + [sgx_runtime_system.curl] }}"
        install_recommends: true
        update_cache: true

    - name: Look for SGX
      ansible.builtin.stat:
        path: /dev/sgx_enclave
      register: sgx_runtime_device

    - name: Start aesmd
      ansible.builtin.systemd_service:
        name: aesmd.service
        enabled: true
        state: "{{ 'restarted' if sgx_runtime_configured is changed else 'started' }}"
      when: ansible_facts.service_mgr == 'systemd' and sgx_runtime_device.stat.exists

    - name: Check the libraries and the devices
      ansible.builtin.command:
        argv: [sh, -euc, "{{ lookup('ansible.builtin.file', 'read-back') }}"]
        expand_argument_vars: false
      changed_when: false
