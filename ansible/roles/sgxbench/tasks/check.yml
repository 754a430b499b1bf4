---
# What can be known before a host changes. It may build an image, on the controller.
- name: Check where the host is to measure
  ansible.builtin.assert:
    that:
      - sgxbench_measure_in in ['container', 'host']
      - sgxbench_image is string and sgxbench_image is match('([A-Za-z0-9][A-Za-z0-9_.:/-]*(@sha256:[0-9a-f]{64})?)?\\Z')
    fail_msg: >-
      sgxbench_measure_in is '{{ sgxbench_measure_in }}', and must be container or host.
      sgxbench_image is '{{ sgxbench_image }}', and must be empty, NAME:TAG, an id, or NAME@sha256:DIGEST.
    quiet: true

- name: Check the suites
  ansible.builtin.import_tasks: check_suites.yml
  when: sgxbench_has_suites | bool

- name: Check that the host can get enclaves
  when: sgxbench_measure_in == 'host' and sgxbench_needs_enclaves | bool and sgxbench_sdk_sha256 | length == 0
  block:
    - name: Look for an SDK
      ansible.builtin.stat:
        path: /opt/intel/sgxsdk/bin/x64/sgx_sign
      register: sgxbench_sdk

    - name: Refuse to build an SGX host's command without enclaves
      ansible.builtin.fail:
        msg: This host has no SGX SDK, so it could not measure in an enclave. Set sgxbench_sdk_sha256.
      when: not sgxbench_sdk.stat.exists

- name: Find the image on the controller
  when: sgxbench_in_container | bool and '@' not in sgxbench_image
  block:
    - name: Check that an image with enclaves can be built
      ansible.builtin.assert:
        that: sgxbench_sdk_sha256 | length > 0 and sgxbench_image_runtime_sha256 | length > 0
        fail_msg: >-
          This host measures in a container, and to build its image needs sgxbench_sdk_sha256 and
          sgxbench_image_runtime_sha256 (docs/lab/docker.md). Set both, or name a ready image in
          sgxbench_image, or set `sgxbench_measure_in: host`.
        quiet: true
      when: sgxbench_needs_enclaves | bool and sgxbench_image | length == 0

    - name: Look for the image, or build it
      ansible.builtin.command:
        argv: [bash, "{{ role_path }}/files/find-image"]
      environment: "{{ sgxbench_build | combine(wanted) }}"
      vars:
        wanted:
          IMAGE: "{{ sgxbench_image }}"
          TARGET: "{{ sgxbench_target }}"
          CHECKOUT: "{{ sgxbench_checkout }}"
          VARIANT: "{{ (sgxbench_build | dictsort | to_json | hash('sha256'))[:8] }}"
          DRY_RUN: "{{ 'yes' if ansible_check_mode else '' }}"
      delegate_to: localhost
      become: false
      throttle: 1
      check_mode: false
      changed_when: false
      failed_when: false
      register: sgxbench_found

    - name: Say why there is no image
      ansible.builtin.fail:
        msg: >-
          The controller's Docker engine
          {{ 'cannot give the image ' ~ sgxbench_image if sgxbench_image else 'did not build the image' }}:
          {{ sgxbench_found.stderr | default(sgxbench_found.msg) | trim | regex_search('(?s).{0,1500}\\Z') }}
          Mend that (a build takes sgxbench_sdk_sha256, sgxbench_image_runtime_sha256 and
          sgxbench_image_build), or set sgxbench_image to NAME@sha256:DIGEST for the host to pull, or set
          `sgxbench_measure_in: host`.
      when: sgxbench_found.rc | default(1) != 0

    - name: Refuse an image that cannot measure what the host must
      ansible.builtin.fail:
        msg: sgxbench_image is '{{ sgxbench_found.stdout_lines[-1] }}', and this host needs sgxbench-{{ sgxbench_target }}.
      when: sgxbench_found.stdout | length > 0 and not sgxbench_found.stdout_lines[-1].startswith('sgxbench-' ~ sgxbench_target)
