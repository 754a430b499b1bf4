---
# Everything, from a fresh OS to nightly results. Each role's name is also its tag.
# The first two plays change nothing, and a refusal on one host stops them all.
- name: Check the dashboard
  hosts: dashboard
  become: true
  any_errors_fatal: true
  tasks:
    - name: Check the dashboard's settings
      ansible.builtin.import_role: { name: dashboard, tasks_from: check.yml }
      tags: dashboard

- name: Check the hosts that measure
  hosts: sgx_hosts
  become: true
  any_errors_fatal: true
  vars: &sgx
    with_sgx: "{{ lab_sgx | default(true) | bool }}"
    rehearses: "{{ lab_rehearsal | default(false) | bool }}"
    with_enclaves: "{{ with_sgx | bool and not rehearses | bool }}"
  tasks:
    - name: Refuse an OS that the roles do not know
      ansible.builtin.assert:
        that: release in ['Ubuntu 22.04', 'Ubuntu 24.04', 'Ubuntu 26.04', 'Debian 12', 'Debian 13']
        fail_msg: "this host runs {{ release }}, and the roles need Ubuntu 22.04, 24.04 or 26.04, or Debian 12 or 13"
        quiet: true
      vars:
        release: >-
          {{ ansible_facts.distribution }}
          {{ ansible_facts.distribution_version if ansible_facts.distribution == 'Ubuntu'
             else ansible_facts.distribution_major_version }}
      tags: always

    - name: Refuse a kernel that would skip the enclaves
      ansible.builtin.assert:
        that: ansible_facts.kernel.split('.')[0] | int >= 6
        fail_msg: >-
          Linux {{ ansible_facts.kernel }} cannot grow an enclave, or say how much EPC a node has.
          Boot 6.0 or later: on Ubuntu 22.04, install linux-generic-hwe-22.04.
        quiet: true
      when: with_sgx | bool
      tags: always

    - name: Refuse a host that is measuring, or that a sweep has not given back
      ansible.builtin.shell: |
        [ ! -e /etc/sgxbench/pin-before-sweep ] || { echo "resume or --abandon the sweep first" >&2; exit 1; }
        [ ! -e /tmp/sgxbench.lock ] || flock -n 0 </tmp/sgxbench.lock || { echo "a run is under way" >&2; exit 1; }
      check_mode: false
      changed_when: false
      tags: always

    - name: Check the runner's settings
      ansible.builtin.import_role: { name: runner, tasks_from: check.yml }
      tags: runner

    - name: Check the BMC and the BIOS
      ansible.builtin.import_role: { name: bios, tasks_from: check.yml }
      when: with_sgx | bool
      tags: bios

    - name: Check the CPU's settings
      ansible.builtin.import_role: { name: quiet_cpu, tasks_from: check.yml }
      tags: quiet_cpu

    - name: Check the microcode
      ansible.builtin.import_role: { name: microcode, tasks_from: check.yml }
      tags: microcode

    # The BIOS role reboots with SGX on, into whatever microcode the OS loads by then.
    - name: Check the microcode under which SGX comes on
      ansible.builtin.import_role: { name: microcode, tasks_from: crossing.yml }
      when: with_sgx | bool
      tags: bios

    - name: Check Intel's packages
      ansible.builtin.import_role: { name: sgx_runtime, tasks_from: check.yml }
      when: with_sgx | bool
      tags: sgx_runtime

    # Last, since it may take minutes.
    - name: Check the image, or build it on the controller
      ansible.builtin.import_role: { name: sgxbench, tasks_from: check.yml }
      vars:
        sgxbench_needs_enclaves: "{{ with_enclaves }}"
      tags: sgxbench

- name: Finish the checks that need a boot
  hosts: sgx_hosts
  become: true
  any_errors_fatal: true
  gather_facts: false
  tasks:
    - name: Learn the BIOS's microcode
      ansible.builtin.import_role: { name: microcode, tasks_from: learn.yml }
      tags: always

- name: Set up the dashboard
  hosts: dashboard
  become: true
  gather_facts: false
  vars:
    lab_checked: true
  roles:
    - { role: dashboard, tags: dashboard }

- name: Set up the hosts that measure
  hosts: sgx_hosts
  become: true
  gather_facts: false
  vars:
    <<: *sgx
    lab_checked: true
  pre_tasks:
    # Before the roles, so that the nightly refuses a host on which one of them failed to give SGX.
    - name: Declare whether the host must have SGX
      ansible.builtin.import_role:
        name: declare
      vars:
        declare_facts:
          sgx: "{{ 'yes' if with_enclaves | bool else '' }}"
          enclave: "{{ 'production' if with_enclaves | bool else '' }}"
      tags: always

    - name: Declare a rehearsal, whose numbers are synthetic
      ansible.builtin.copy:
        content: "While this file exists, sgxbench labels this host's numbers synthetic.\n"
        dest: /etc/sgxbench/rehearsal
        mode: "0644"
      when: rehearses | bool
      tags: always

    - name: End a rehearsal
      ansible.builtin.file:
        path: /etc/sgxbench/rehearsal
        state: absent
      when: not rehearses | bool
      tags: always
  roles:
    # First, since its token lasts an hour. A job that comes before the rest is done fails.
    - { role: runner, tags: runner }
    - { role: bios, tags: bios, when: with_sgx | bool }
    - { role: quiet_cpu, tags: quiet_cpu }
    - { role: microcode, tags: microcode }
    - { role: sgx_runtime, tags: sgx_runtime, when: with_sgx | bool }
    - { role: docker, tags: docker }
    - role: servers
      tags: servers
      servers_with_gramine: "{{ with_sgx }}"
      when: sgxbench_measure_in | default('container') == 'host'
    - { role: sgxbench, tags: sgxbench, sgxbench_needs_enclaves: "{{ with_enclaves }}" }
  post_tasks:
    - name: Check that this host reaches the dashboard
      ansible.builtin.uri:
        url: "{{ lab_dashboard_url | trim('/') }}/api/v1/health"
      when: lab_dashboard_url | default('') | length > 0
