---
# All that can be known beforehand. It changes nothing.
- name: Check the BMC, and what the BIOS needs
  ansible.builtin.import_tasks: bmc.yml
  vars:
    bios_only_check: true
  when: bios_bmc_address | length > 0

- name: Check a BIOS that was set by hand
  ansible.builtin.import_tasks: result.yml
  when: bios_bmc_address | length == 0
