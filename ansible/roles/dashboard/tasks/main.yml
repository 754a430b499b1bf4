---
- name: Check before anything changes
  ansible.builtin.import_tasks: check.yml

# Not a dependency, which would run before check.yml too.
- name: Install sgxbench
  ansible.builtin.import_role:
    name: sgxbench
  vars:
    sgxbench_sets_up_measuring: false

- name: Add the dashboard's user
  ansible.builtin.user:
    name: "{{ dashboard_user }}"
    system: true
    home: "{{ dashboard_home }}"
    create_home: false
    shell: /usr/sbin/nologin

- name: Make the folders of the store and its backups
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    owner: "{{ dashboard_user }}"
    group: "{{ dashboard_user }}"
    mode: "0750"
  loop: ["{{ dashboard_home }}", "{{ dashboard_backup_folder }}"]

- name: Store the token and the targets of messages, for root alone
  ansible.builtin.copy:
    content: |
      SGXBENCH_TOKEN={{ dashboard_token }}
      SGXBENCH_NOTIFY='{{ dashboard_notify_line }}'
      SGXBENCH_URL='{{ dashboard_url }}'
    dest: /etc/default/sgxbench-dashboard
    mode: "0600"
  no_log: true
  diff: false
  register: dashboard_secret

- name: Install the backup program
  ansible.builtin.template:
    src: sgxbench-backup.j2
    dest: /usr/local/bin/sgxbench-backup
    mode: "0755"

- name: Write the units
  ansible.builtin.template:
    src: "{{ item }}.j2"
    dest: /etc/systemd/system/{{ item }}
    mode: "0644"
  loop: [sgxbench-dashboard.service, sgxbench-backup.service, sgxbench-backup.timer]
  register: dashboard_units

- name: Start the dashboard, and read it back
  when: ansible_facts.service_mgr == 'systemd' and not ansible_check_mode
  block:
    - name: Start the service and the timer
      ansible.builtin.systemd_service:
        name: "{{ item }}"
        enabled: true
        state: "{{ 'restarted' if dashboard_secret is changed or dashboard_units is changed else 'started' }}"
        daemon_reload: true
      loop: [sgxbench-dashboard.service, sgxbench-backup.timer]

    - name: Wait until it answers and takes writes
      ansible.builtin.uri:
        url: http://{{ '127.0.0.1' if dashboard_bind == '0.0.0.0' else dashboard_bind }}:{{ dashboard_port }}/api/v1/health
        use_proxy: false
      register: dashboard_health
      until: dashboard_health.json.writes | default(false)
      retries: 40
      delay: 3

    - name: Make the first backup  # noqa: command-instead-of-module
      ansible.builtin.command:
        cmd: systemctl start sgxbench-backup.service
        creates: "{{ dashboard_backup_folder }}/results-*.db"

- name: Say that nothing was started
  ansible.builtin.debug:
    msg: systemd is not running here, so the dashboard is installed but not started.
  when: ansible_facts.service_mgr != 'systemd'
