---
- name: Look for Docker's own packages
  ansible.builtin.command:
    argv: [dpkg-query, --show, "--showformat=${db:Status-Status}", docker-ce]
    expand_argument_vars: false
  register: docker_upstream
  check_mode: false
  changed_when: false
  failed_when: docker_upstream.rc > 1

- name: Install Docker
  ansible.builtin.apt:
    name: "{{ docker_packages }}"
    install_recommends: false
    cache_valid_time: 3600
  when: docker_upstream.stdout != 'installed'
  register: docker_installed

- name: Set Docker up
  when: not (ansible_check_mode and docker_installed is changed)
  block:
    - name: Let the chosen users use it
      ansible.builtin.user:
        name: "{{ item }}"
        groups: [docker]
        append: true
      loop: "{{ docker_users }}"

    - name: Start the engine
      ansible.builtin.systemd_service:
        name: docker.service
        enabled: true
        state: started
      when: ansible_facts.service_mgr == 'systemd'

    - name: Read the engine back
      ansible.builtin.command: docker --host unix:///run/docker.sock version
      changed_when: false
      when: ansible_facts.service_mgr == 'systemd'
