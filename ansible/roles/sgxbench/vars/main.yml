---
sgxbench_in_container: "{{ sgxbench_measures | bool and sgxbench_measure_in == 'container' }}"
sgxbench_compiles: "{{ sgxbench_measures | bool and sgxbench_measure_in != 'container' }}"
sgxbench_kind: >-
  {{ 'dashboard' if not sgxbench_compiles | bool
     else 'enclaves' if sgxbench_sdk.stat.exists or sgxbench_sdk_sha256 | length > 0
     else 'native' }}

sgxbench_suites_home: /opt/sgxbench-suites
sgxbench_has_suites: "{{ sgxbench_suites not in [[], none, ''] }}"
sgxbench_suite_folders: "{{ [inventory_dir] | product(sgxbench_suites | map('expanduser')) | map('path_join') | list }}"
sgxbench_suite_files: ["{{ ansible_playbook_python }}", -I, "{{ role_path }}/files/suite_files.py"]

sgxbench_container_home: /var/lib/sgxbench-container
sgxbench_target: "{{ 'suites-sgx' if sgxbench_needs_enclaves | bool else 'suites' }}"
# Intel's checksums are for the host's OS, so an image with enclaves is built on that.
sgxbench_sgx_build:
  BASE_IMAGE: >-
    {{ 'ubuntu:' ~ ansible_facts.distribution_version if ansible_facts.distribution == 'Ubuntu'
       else 'debian:' ~ ansible_facts.distribution_major_version ~ '-slim' }}
  SDK_SHA256: "{{ sgxbench_sdk_sha256 }}"
  SGX_RUNTIME_SHA256: "{{ sgxbench_image_runtime_sha256 }}"
sgxbench_build: "{{ (sgxbench_sgx_build if sgxbench_needs_enclaves | bool else {}) | combine(sgxbench_image_build) }}"
# Empty in a dry run that would have to build it.
sgxbench_source: "{{ sgxbench_image if '@' in sgxbench_image else sgxbench_found.stdout.split('\n')[0] }}"
sgxbench_choice: "{{ sgxbench_source | quote }} {{ (sgxbench_image or sgxbench_source) | quote }} {{ sgxbench_target }}"
