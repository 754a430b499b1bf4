---
# YAML reads an unquoted release as a number, here and in the keys of the two tables.
microcode_name: "{{ microcode_release | default('', true) | string | trim | regex_replace('^microcode-', '') }}"
microcode_file: >-
  {{ dict(microcode_files | map('string') | zip(microcode_files.values())).get(microcode_name | string, '') }}
microcode_checksum: >-
  {{ dict(microcode_sha256 | map('string') | zip(microcode_sha256.values())).get(microcode_name | string, '') }}
microcode_table: "{{ role_path }}/../../../collector/sgxbench/microcode/releases.csv"

microcode_release_file: /etc/sgxbench/microcode-release
microcode_archive: /etc/sgxbench/microcode.cpio
microcode_hook: /etc/initramfs-tools/hooks/sgxbench-microcode
microcode_package_hook: /usr/share/initramfs-tools/hooks/intel_microcode
# Outside the folder of hooks, where it would still run.
microcode_diverted_hook: /usr/share/initramfs-tools/intel_microcode.sgxbench
# A boot clears /run, so this is there only while a change waits for one.
microcode_pending: /run/sgxbench-microcode-pending
# The collector reads this too, for the fact bios_microcode.
microcode_record: /etc/sgxbench/bios-microcode.json
microcode_restorer: /usr/local/sbin/sgxbench-restore-initramfs
microcode_restorer_unit: sgxbench-restore-initramfs.service

microcode_settings:
  root: "{{ microcode_root }}"
  may_cross: "{{ microcode_allow_crossing_20230214 | bool }}"
  may_reboot: "{{ lab_allow_reboot | default(false) | bool }}"
  bios_revision: "{{ microcode_bios_revision }}"
  paths:
    release: "{{ microcode_release_file }}"
    archive: "{{ microcode_archive }}"
    hook: "{{ microcode_hook }}"
    diverted_hook: "{{ microcode_diverted_hook }}"
    pending: "{{ microcode_pending }}"
    record: "{{ microcode_record }}"
    declared: "{{ declare_file | default('/etc/sgxbench/declared.json') }}"
