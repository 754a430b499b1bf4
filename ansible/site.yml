---
# Everything, from a fresh OS to nightly results. Each role's name is also its tag.
- name: Set up the hosts that measure
  hosts: sgx_hosts
  become: true
  vars:
    with_sgx: "{{ lab_sgx | default(true) | bool }}"
  pre_tasks:
    - name: Refuse an OS that the roles do not know
      ansible.builtin.assert:
        that: release in ['Ubuntu 22.04', 'Ubuntu 24.04', 'Debian 12']
        fail_msg: "this host runs {{ release }}, and the roles need Ubuntu 22.04 or 24.04, or Debian 12"
        quiet: true
      vars:
        release: >-
          {{ ansible_facts.distribution }}
          {{ ansible_facts.distribution_version if ansible_facts.distribution == 'Ubuntu'
             else ansible_facts.distribution_major_version }}
      tags: always

    # Before the roles, so that the nightly refuses a host on which one of them failed to give SGX.
    - name: Declare whether the host must have SGX
      ansible.builtin.import_role:
        name: declare
      vars:
        declare_facts:
          sgx: "{{ 'yes' if with_sgx | bool else '' }}"
      tags: always
  roles:
    - { role: bios, tags: bios, when: with_sgx | bool }
    - { role: quiet_cpu, tags: quiet_cpu }
    - { role: microcode, tags: microcode }
    - { role: sgx_runtime, tags: sgx_runtime, when: with_sgx | bool }
    - { role: docker, tags: docker }
    - { role: sgxbench, tags: sgxbench }
    - { role: runner, tags: runner }

- name: Set up the dashboard
  hosts: dashboard
  become: true
  roles:
    - { role: dashboard, tags: dashboard }
