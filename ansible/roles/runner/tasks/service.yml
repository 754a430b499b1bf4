---
- name: Install what the runner needs
  ansible.builtin.apt:
    name: [ca-certificates, git, libkrb5-3, zlib1g, "{{ runner_icu[ansible_facts.distribution_release] }}"]
    install_recommends: false
    cache_valid_time: 3600

- name: Add the runner's groups
  ansible.builtin.group:
    name: "{{ item }}"
    system: true
  loop: "{{ runner_every_group }}"

- name: Add the runner's user
  ansible.builtin.user:
    name: "{{ runner_user }}"
    system: true
    home: "{{ runner_home }}"
    shell: /usr/sbin/nologin
    groups: "{{ runner_every_group }}"
    append: false
  register: runner_account

- name: Fetch and check the runner
  ansible.builtin.get_url:
    url: "{{ runner_archive_url }}"
    checksum: sha256:{{ runner_sha256 | lower }}
    dest: "{{ runner_archive }}"
    mode: "0644"
  when: not runner_registration.stat.exists and not ansible_check_mode

# Root touches nothing in a folder that jobs can write. The token stays off every command line.
- name: Unpack and register it, as its own user
  ansible.builtin.command:
    argv:
      - runuser
      - --user={{ runner_user }}
      - --
      - sh
      - -euc
      - "{{ lookup('ansible.builtin.file', 'register') }}"
      - register
      - "{{ runner_archive }}"
      - "{{ runner_folder }}"
      - --url
      - "{{ runner_url }}"
      - --name
      - "{{ runner_name }}"
      - --labels
      - "{{ runner_labels | join(',') }}"
    stdin: "{{ runner_token }}"
    expand_argument_vars: false
    creates: "{{ runner_folder }}/.runner"
  no_log: true
  register: runner_registered
  failed_when: false

- name: Say why the registration failed
  ansible.builtin.fail:
    msg: >-
      The runner did not register. A token lasts an hour: is runner_token fresh?
      {{ (runner_registered.stdout | default('') ~ ' ' ~ runner_registered.stderr | default(''))
         | replace(runner_token, '***') }}
  when: runner_registered.rc | default(1) != 0

- name: Write the runner's unit
  ansible.builtin.template:
    src: sgxbench-runner.service.j2
    dest: /etc/systemd/system/sgxbench-runner.service
    mode: "0644"
  register: runner_unit

- name: Start the runner, and read it back
  when: ansible_facts.service_mgr == 'systemd' and not ansible_check_mode
  block:
    - name: Start the runner
      ansible.builtin.systemd_service:
        name: sgxbench-runner.service
        enabled: true
        state: "{{ 'restarted' if [runner_unit, runner_account, runner_registered] | select('changed') | list else 'started' }}"
        daemon_reload: true

    - name: Check that it stays up  # noqa: command-instead-of-module
      ansible.builtin.shell: sleep 3 && systemctl is-active sgxbench-runner.service
      changed_when: false
