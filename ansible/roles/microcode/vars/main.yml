---
# YAML reads an unquoted release as a number, here and in the keys of the two tables.
microcode_name: "{{ microcode_release | default('', true) | string | trim | regex_replace('^microcode-', '') }}"
microcode_file: >-
  {{ dict(microcode_files | map('string') | zip(microcode_files.values())).get(microcode_name | string, '') }}
microcode_checksum: >-
  {{ dict(microcode_sha256 | map('string') | zip(microcode_sha256.values())).get(microcode_name | string, '') }}
microcode_url: "{{ microcode_mirror }}/microcode-{{ microcode_name }}/intel-ucode/{{ microcode_host.signature }}"
microcode_table: "{{ role_path }}/../../../collector/sgxbench/microcode/releases.csv"

microcode_release_file: /etc/sgxbench/microcode-release
microcode_archive: /etc/sgxbench/microcode.cpio
microcode_hook: /etc/initramfs-tools/hooks/sgxbench-microcode
microcode_package_hook: /usr/share/initramfs-tools/hooks/intel_microcode
# Outside the folder of hooks, where it would still run.
microcode_diverted_hook: /usr/share/initramfs-tools/intel_microcode.sgxbench
# A boot clears /run, so this is there only while a change waits for one.
microcode_pending: /run/sgxbench-microcode-pending
