---
- name: Install the servers, without starting them
  ansible.builtin.apt:
    name: "{{ servers_packages }}"
    install_recommends: false
    cache_valid_time: 3600
    policy_rc_d: 101
  register: servers_installed

- name: Keep them from running as services
  ansible.builtin.systemd_service:
    name: "{{ item }}.service"
    enabled: false
    state: stopped
  loop: "{{ servers_services }}"
  when: ansible_facts.service_mgr == 'systemd' and not (ansible_check_mode and servers_installed is changed)

- name: Install Gramine
  ansible.builtin.include_tasks: gramine.yml
  when: servers_with_gramine | bool and ansible_facts.distribution_release in servers_gramine_systems

- name: Say that there is no Gramine
  ansible.builtin.debug:
    msg: >-
      Gramine has no packages for {{ ansible_facts.distribution_release }}, so the setting gramine is skipped
      here. Build it yourself, or measure in an image that is based on Debian 12.
  when: servers_with_gramine | bool and ansible_facts.distribution_release not in servers_gramine_systems
