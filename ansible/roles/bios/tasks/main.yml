---
- name: Set the BIOS through the BMC
  ansible.builtin.include_tasks: stage.yml
  when: bios_bmc_address | length > 0

- name: Check the result on the host
  ansible.builtin.import_tasks: result.yml
  when: not (ansible_check_mode and bios_stage | default({}) is changed)
