---
- name: Make the folder for the settings
  ansible.builtin.file:
    path: /etc/sgxbench
    state: directory
    mode: "0755"

- name: Install the program that applies them
  ansible.builtin.copy:
    src: quiet_cpu.py
    dest: /usr/local/sbin/sgxbench-quiet-cpu
    mode: "0755"

- name: Write the settings
  ansible.builtin.copy:
    content: "{{ quiet_cpu_wanted | to_nice_json }}\n"
    dest: /etc/sgxbench/quiet-cpu.json
    mode: "0644"
  register: quiet_cpu_written

- name: Let go of the settings that were wanted before # noqa: no-handler
  ansible.builtin.command:
    argv: [/usr/local/sbin/sgxbench-quiet-cpu, restore, --root, "{{ quiet_cpu_root }}"]
  changed_when: true
  when: quiet_cpu_written is changed

- name: Install the service that applies them at each boot
  ansible.builtin.template:
    src: sgxbench-quiet-cpu.service.j2
    dest: /etc/systemd/system/sgxbench-quiet-cpu.service
    mode: "0644"

- name: Make the folder of enabled services
  ansible.builtin.file:
    path: /etc/systemd/system/multi-user.target.wants
    state: directory
    mode: "0755"

# This is the link that `systemctl enable` makes, and it needs no running systemd.
- name: Enable the service
  ansible.builtin.file:
    src: /etc/systemd/system/sgxbench-quiet-cpu.service
    dest: /etc/systemd/system/multi-user.target.wants/sgxbench-quiet-cpu.service
    state: link
    force: true
    follow: false

- name: Apply the settings, and read them back
  ansible.builtin.script:
    cmd: >-
      quiet_cpu.py {{ 'read' if ansible_check_mode else 'apply' }} --root {{ quiet_cpu_root | quote }}
      --wanted {{ quiet_cpu_wanted | to_json | quote }}
    executable: /usr/bin/python3
  check_mode: false
  register: quiet_cpu_applied
  changed_when: >-
    quiet_cpu_applied.rc == 0
    and ((quiet_cpu_applied.stdout | from_json).changed or (quiet_cpu_applied.stdout | from_json).wrong != {})

- name: Say what this host does not offer
  ansible.builtin.debug:
    msg: "{{ item.key }} is NOT set: {{ item.value }}"
  loop: "{{ quiet_cpu_report.unavailable | dict2items }}"
  loop_control:
    label: "{{ item.key }}"

- name: Refuse bare metal whose firmware keeps the clock speed to itself
  ansible.builtin.fail:
    msg: >-
      The kernel cannot set the governor. In the BIOS, give power management to the OS; or, if you
      have fixed the clock speed there, set quiet_cpu_trust_firmware.
  when:
    - "'governor' in quiet_cpu_report.unavailable"
    - ansible_facts.virtualization_role | default('guest') != 'guest'
    - not quiet_cpu_trust_firmware | bool
    # A real run would have had the BIOS role hand it over by now.
    - not (ansible_check_mode and bios_stage | default({}) is changed)

- name: Declare what was read back
  ansible.builtin.include_role:
    name: declare
  vars:
    declare_facts:
      turbo: "{{ quiet_cpu_report.set.turbo | default('') }}"
      governor: "{{ quiet_cpu_report.set.governor | default('') }}"
      smt: "{{ quiet_cpu_report.set.smt | default('') }}"
      numa_balancing: "{{ quiet_cpu_report.set.numa_balancing | default('') }}"
