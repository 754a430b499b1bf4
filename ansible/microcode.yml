---
# One step of a sweep: -e microcode_release=20240312 -e lab_allow_reboot=true
- name: Pin the microcode, and boot into it
  hosts: sgx_hosts
  become: true
  gather_facts: false
  roles:
    - microcode
