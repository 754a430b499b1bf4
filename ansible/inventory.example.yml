---
# Copy this to ansible/inventory.yml. Every variable is in ansible/roles/ROLE/defaults/main.yml.
all:
  vars:
    ansible_user: admin
    # Or `make provision REBOOT=yes`. The BIOS and the microcode change only at a boot.
    lab_allow_reboot: false
    # Where lab hosts push. Each of them is checked to reach it.
    lab_dashboard_url: http://results.example.org:8050

sgx_hosts:
  hosts:
    icelake1:
      ansible_host: icelake1.example.org
      # Leave out the BMC to set the BIOS by hand.
      bios_bmc_address: icelake1-bmc.example.org
  vars:
    # false for a host without SGX: its BIOS is left alone, and it gets no SGX runtime.
    lab_sgx: true
    bios_bmc_user: root
    bios_bmc_password: "{{ vault_bmc_password }}"
    # The BMC's certificate, as a file on the controller, unless a known authority signed it.
    bios_bmc_ca_file: ""
    bios_epc_gib: 64
    # Lets Intel's agent register the platform, which contacts Intel. false leaves the setting alone.
    bios_auto_registration: true

    # Empty leaves the microcode to the BIOS and the OS. A release to pin must not be older than the
    # BIOS's own: the paper's "20240312" is, on most servers. CHECK=yes tells (docs/lab/operations.md).
    microcode_release: ""

    # The image that measures: NAME@sha256:DIGEST, or a name on the controller. Empty builds this
    # checkout's last commit there. `sgxbench_measure_in: host` uses no container.
    sgxbench_image: ""
    # Folders of your own suites, here on the controller, such as [~/engine/bench/mine].
    sgxbench_suites: []

    # From Intel's list of checksums (docs/lab/enclaves.md). Debian and a built image need the second too.
    sgxbench_sdk_sha256: ""
    sgx_runtime_archive_sha256: ""
    # Your PCCS. Without one, runs have no quote (docs/lab/attestation.md).
    sgx_runtime_pccs_url: ""

    # A private repository, and what its page for a new runner shows (docs/lab/nightly.md).
    runner_url: ""
    runner_version: ""
    runner_sha256: ""
    runner_token: "{{ vault_runner_token }}"

dashboard:
  hosts:
    results:
      ansible_host: results.example.org
  vars:
    dashboard_token: "{{ vault_dashboard_token }}"
    # To be told of findings, verdicts and hosts in trouble: see docs/lab/messages.md.
    # dashboard_notify: "{{ vault_dashboard_notify }}"
    # Plain HTTP, which the whole network can read. On any but a trusted one, keep 127.0.0.1, put a
    # TLS proxy in front, and give its address as lab_dashboard_url.
    dashboard_bind: 0.0.0.0
    dashboard_allowed_hosts: [results.example.org]
