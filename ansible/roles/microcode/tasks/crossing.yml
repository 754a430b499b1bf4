---
- name: Refuse to turn on SGX under microcode that may hang
  microcode_inspect:
    change: sgx
    host: "{{ microcode_settings }}"
  register: microcode_under_sgx
