---
- name: Look for a registration
  ansible.builtin.stat:
    path: "{{ runner_folder }}/.runner"
  register: runner_registration
  when: runner_url | length > 0

- name: Check what a registration needs
  ansible.builtin.assert:
    that:
      - runner_version | string is match('[0-9]+[.][0-9]+[.][0-9]+$')
      - runner_sha256 | string is match('[0-9a-fA-F]{64}$')
      - runner_token | length > 0
    fail_msg: >-
      Set runner_version (such as 2.N.N), runner_sha256 (64 hex digits) and, in the vault,
      runner_token. {{ runner_url }}/settings/actions/runners/new shows all three.
    quiet: true
  when: runner_url | length > 0 and not runner_registration.stat.exists
