---
# What can be known before anything changes. It asks nothing of the host but its facts.
- name: Check the PCCS's address
  ansible.builtin.assert:
    that: sgx_runtime_pccs_url is match('(https?://[^ ]+/sgx/certification/v[0-9]+/)?$')
    fail_msg: sgx_runtime_pccs_url is '{{ sgx_runtime_pccs_url }}', not like https://HOST:8081/sgx/certification/v4/
    quiet: true

- name: Check that Intel has packages for this OS
  ansible.builtin.assert:
    that: ansible_facts.distribution_release in sgx_runtime_systems
    fail_msg: >-
      Intel's SGX packages are known for {{ sgx_runtime_systems | join(', ') }}, and this host runs
      {{ ansible_facts.distribution_release }}. Install one of those, or set lab_sgx to false.
    quiet: true

- name: Check that the archive's checksum is given
  ansible.builtin.assert:
    that: sgx_runtime_archive_sha256 | string is match('[0-9a-fA-F]{64}$')
    fail_msg: >-
      Set sgx_runtime_archive_sha256 to the SHA-256 of {{ sgx_runtime_archive_url }}.
      Intel lists it in the SHA256SUM file of that DCAP release.
    quiet: true
  when: ansible_facts.distribution != 'Ubuntu'

- name: Check the key's checksum
  ansible.builtin.assert:
    that: sgx_runtime_key_sha256 | string is match('([0-9a-fA-F]{64})?$')
    fail_msg: sgx_runtime_key_sha256 is '{{ sgx_runtime_key_sha256 }}', not 64 hex digits
    quiet: true
