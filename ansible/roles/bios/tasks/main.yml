---
- name: Set the BIOS through the BMC
  ansible.builtin.include_tasks: stage.yml
  when: bios_bmc_address | length > 0

- name: Check the result on the host
  bios_result:
    sgx: "{{ bios_sgx }}"
    epc_gib: "{{ bios_epc_gib }}"
    turbo: "{{ bios_turbo }}"
    smt: "{{ bios_smt }}"
    root: "{{ bios_host_root | default('/') }}"
  when: not (ansible_check_mode and bios_stage | default({}) is changed)
