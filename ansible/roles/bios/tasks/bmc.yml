---
# The module hides the password itself. With no_log here, its messages would be lost too.
- name: "{{ 'Ask the BMC' if bios_only_check else 'Apply the next stage, reboot, and read it back' }}"
  bios_stage:
    address: "{{ bios_bmc_address }}"
    user: "{{ bios_bmc_user }}"
    password: "{{ bios_bmc_password }}"
    ca_file: "{{ bios_bmc_ca_file or omit }}"
    verify: "{{ bios_bmc_verify }}"
    vendors: "{{ bios_extra_vendors + bios_vendors }}"
    allow_reboot: "{{ lab_allow_reboot | default(false) }}"
    accept_pending: "{{ bios_accept_pending }}"
    only_check: "{{ bios_only_check }}"
    use_registry: "{{ bios_use_registry }}"
    host_ids: "{{ bios_host_ids }}"
    applied: "{{ bios_stage.applied | default([]) }}"
    timeout: "{{ bios_timeout_seconds }}"
    poll: "{{ bios_poll_seconds }}"
  delegate_to: localhost
  become: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  register: bios_stage
