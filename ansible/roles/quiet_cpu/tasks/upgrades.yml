---
- name: Turn off apt's daily work
  ansible.builtin.copy:
    dest: "{{ quiet_cpu_apt_file }}"
    content: |
      APT::Periodic::Enable "0";
      APT::Periodic::Unattended-Upgrade "0";
    mode: "0644"
  when: quiet_cpu_stops_upgrades | bool

- name: Read back that no other file turns it on
  ansible.builtin.command: apt-config shell enabled APT::Periodic::Enable
  register: quiet_cpu_periodic
  changed_when: false
  failed_when: quiet_cpu_periodic.stdout != "enabled='0'"
  when: quiet_cpu_stops_upgrades | bool and not ansible_check_mode

- name: Leave apt's daily work to the host
  ansible.builtin.file:
    path: "{{ quiet_cpu_apt_file }}"
    state: absent
  when: not quiet_cpu_stops_upgrades | bool
