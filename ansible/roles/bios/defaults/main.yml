---
# See docs/lab/bios.md.

# true turns on SGX and all that it needs. false leaves those settings as they are.
bios_sgx: true

# The memory set aside for enclaves (PRMRR), in GiB a socket. 0 leaves it as it is.
bios_epc_gib: 64

# true or false. Both are off unless you told the quiet_cpu role to leave them on.
bios_turbo: "{{ not quiet_cpu_turbo_off | default(true) | bool }}"
bios_smt: "{{ not quiet_cpu_smt_off | default(true) | bool }}"

# true hands the cores' frequency to the OS, which otherwise has no governor. false leaves it.
bios_os_frequency: "{{ not quiet_cpu_trust_firmware | default(false) | bool }}"

# true stops the uncore's frequency from following the load. false leaves it.
bios_fixed_uncore: true

# true lets Intel's agent on the host register the platform, which CONTACTS INTEL and identifies
# the machine to it. Quotes need a registered platform. false leaves the setting as it is.
bios_auto_registration: true

# The BMC, as HOST or HOST:PORT, which the controller must reach. Keep the password in the vault.
# With no BMC, the role only checks the host, and says what to set by hand.
bios_bmc_address: ""
bios_bmc_user: ""
bios_bmc_password: ""

# The BMC must give one of these as its server's serial number or UUID. [] turns the check off.
bios_host_ids:
  - "{{ ansible_facts.product_serial | default('') }}"
  - "{{ ansible_facts.product_uuid | default('') }}"

# The BMC's certificate, or its issuer's, as a file on the controller.
bios_bmc_ca_file: ""

# false sends the password to whoever answers at that address.
bios_bmc_verify: true

# A reboot also applies changes that someone else left pending. true accepts those.
bios_accept_pending: false

# false skips the check of names and values against the BMC's attribute registry.
bios_use_registry: true

# The longest wait for a shutdown, for the BIOS to apply a stage, and for the OS to come back.
bios_timeout_seconds: 1800
bios_poll_seconds: 10

# Your own entries for the table in vars/main.yml. They are tried first.
bios_extra_vendors: []
