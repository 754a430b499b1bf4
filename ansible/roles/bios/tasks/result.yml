---
- name: Ask the kernel what it got from the BIOS
  bios_result:
    sgx: "{{ bios_sgx }}"
    epc_gib: "{{ bios_epc_gib }}"
    turbo: "{{ bios_turbo }}"
    smt: "{{ bios_smt }}"
    root: "{{ bios_host_root | default('/') }}"
