---
- name: Add the group that may start the container
  ansible.builtin.group:
    name: sgxbench-container
    system: true

- name: Add the container's user
  ansible.builtin.user:
    name: sgxbench-container
    group: sgxbench-container
    system: true
    home: /nonexistent
    create_home: false
    shell: /usr/sbin/nologin
  register: sgxbench_account

- name: Make the container's folders
  ansible.builtin.script:
    cmd: make-folders {{ sgxbench_container_home }}
    executable: /bin/sh
    creates: "{{ sgxbench_container_home }}/cache/sgxbench"

- name: Install the command sgxbench-container
  ansible.builtin.copy:
    src: sgxbench-container
    dest: /usr/local/bin/
    mode: "0755"

- name: Write the gate's socket
  ansible.builtin.copy:
    src: sgxbench-container.socket
    dest: /etc/systemd/system/
    mode: "0644"
  register: sgxbench_socket

- name: Write the gate's service
  ansible.builtin.template:
    src: sgxbench-container@.service.j2
    dest: /etc/systemd/system/sgxbench-container@.service
    mode: "0644"
  register: sgxbench_service

- name: Open the gate, and try it
  when: ansible_facts.service_mgr == 'systemd' and not ansible_check_mode
  block:
    - name: Open the gate
      ansible.builtin.systemd_service:
        name: sgxbench-container.socket
        enabled: true
        state: "{{ 'restarted' if sgxbench_socket is changed else 'started' }}"
        daemon_reload: "{{ sgxbench_socket is changed or sgxbench_service is changed }}"

    - name: Measure something through it
      ansible.builtin.command: /usr/local/bin/sgxbench-container measure join/histogram rows=1000 --repeat 1
      changed_when: false
