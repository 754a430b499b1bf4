---
- name: Make the repository's folder
  ansible.builtin.file:
    path: "{{ sgx_runtime_unpacked }}"
    state: directory
    mode: "0755"

- name: Unpack the repository
  when: not ansible_check_mode
  block:
    - name: Fetch and check the archive
      ansible.builtin.get_url:
        url: "{{ sgx_runtime_archive_url }}"
        checksum: sha256:{{ sgx_runtime_archive_sha256 | lower }}
        dest: "{{ sgx_runtime_unpacked }}/archive.tgz"
        mode: "0644"

    - name: Unpack it, for apt's user to read
      ansible.builtin.shell:
        cmd: |
          set -e
          tar --extract --file archive.tgz --no-same-owner
          chmod -R u=rwX,go=rX .
          cp sgx_debian_local_repo/keys/intel-sgx.key {{ sgx_runtime_keyring }}
          chmod 644 {{ sgx_runtime_keyring }}
          touch unpacked
        chdir: "{{ sgx_runtime_unpacked }}"
        creates: "{{ sgx_runtime_unpacked }}/unpacked"
