---
- name: Check before anything changes, unless the playbook has
  ansible.builtin.include_tasks: check.yml
  when: not (lab_checked | default(false) and runner_registration is defined)

- name: Set up the runner
  ansible.builtin.include_tasks: service.yml
  when: runner_url | length > 0

- name: Say that there is no runner
  ansible.builtin.debug:
    msg: runner_url is empty, so this host gets no GitHub Actions runner.
  when: runner_url | length == 0
