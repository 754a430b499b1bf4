---
- name: Make the folder for apt's keys
  ansible.builtin.file:
    path: "{{ servers_gramine_keyring | dirname }}"
    state: directory
    mode: "0755"

- name: Fetch Gramine's key
  ansible.builtin.get_url:
    url: "{{ servers_gramine_key_url }}"
    checksum: "{{ 'sha256:' ~ servers_gramine_key_sha256 if servers_gramine_key_sha256 | length > 0 else omit }}"
    dest: "{{ servers_gramine_keyring }}"
    mode: "0644"
  when: not ansible_check_mode

- name: Tell apt of Gramine's repository
  ansible.builtin.copy:
    content: >
      deb [signed-by={{ servers_gramine_keyring }} arch=amd64]
      {{ servers_gramine_repository }} {{ ansible_facts.distribution_release }} main
    dest: /etc/apt/sources.list.d/gramine.list
    mode: "0644"
  register: servers_listed

- name: Install Gramine's package
  ansible.builtin.apt:
    name: gramine
    install_recommends: false
    update_cache: true
  when: not (ansible_check_mode and servers_listed is changed)
