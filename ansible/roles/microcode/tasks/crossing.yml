---
- name: Read the BIOS's revision and the running one
  microcode_inspect:
    release: "{{ microcode_release | default('') | string or 'none' }}"
  register: microcode_now
  failed_when: false

# 0xd000389 is release 20230214 for Ice Lake-SP.
- name: Refuse an older BIOS under microcode from release 20230214 on
  ansible.builtin.fail:
    msg: >-
      The OS loads {{ microcode_now.running }} over the BIOS's {{ microcode_now.floor }}, which crosses
      release 20230214. Intel warns that a host with SGX on may then hang: update the BIOS, or set
      microcode_allow_crossing_20230214.
  when:
    - microcode_now.signature | default('') == '06-6a-06' and microcode_now.floor != 'unknown'
    - microcode_now.floor | int(base=16) < '0xd000389' | int(base=16)
    - microcode_now.running.split(',')[0] | int(base=16) >= '0xd000389' | int(base=16)
    - not microcode_allow_crossing_20230214 | bool
