---
runner_folder: "{{ runner_home }}/runner"
runner_archive: /var/cache/sgxbench-runner.tar.gz
runner_every_group: "{{ runner_groups + ['sgxbench-container'] }}"
runner_icu:
  jammy: libicu70
  noble: libicu74
  resolute: libicu78
  bookworm: libicu72
  trixie: libicu76
