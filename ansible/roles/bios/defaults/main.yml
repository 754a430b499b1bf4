---
# See docs/lab/bios.md. Before any role changes the host, this one refuses a BMC that it cannot use,
# a value that the BMC's registry does not allow, and reboots that are needed and not allowed. A locked
# setting is checked once it is unlocked. Whether the DIMMs allow SGX shows only after a reboot.

# true turns on SGX and all that it needs. false leaves those settings as they are.
bios_sgx: true

# The memory set aside for enclaves (PRMRR), in GiB a socket, which the CPU and its memory must allow.
# 0 leaves it as it is. Linux before 5.17 does not report the size, so there it is not read back.
bios_epc_gib: 64

# true or false. Both are off unless you told the quiet_cpu role to leave them on.
bios_turbo: "{{ not quiet_cpu_turbo_off | default(true) | bool }}"
bios_smt: "{{ not quiet_cpu_smt_off | default(true) | bool }}"

# true hands the cores' frequency to the OS, which otherwise has no governor. false leaves it.
bios_os_frequency: "{{ not quiet_cpu_trust_firmware | default(false) | bool }}"

# true stops the uncore's frequency from following the load. false leaves it.
bios_fixed_uncore: true

# true lets Intel's agent on the host register the platform, which CONTACTS INTEL and identifies
# the machine to it. Quotes need a registered platform. false leaves the setting as it is, which
# may be on: HPE's was. Lenovo has no such setting.
bios_auto_registration: true

# The BMC, as HOST or HOST:PORT, which the controller must reach. The account must be allowed to
# change the BIOS and the power. Keep the password in the vault.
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

# Your own entries for the table in vars/main.yml. They are tried first, and one is used, as it is
# written, if the system's Manufacturer starts with its `manufacturer`. `stages` is one chain of
# settings, in which each stage unlocks the next, and `chains` is a list of several. `job: true`
# applies them with a job, as Dell does. A setting named in `if_listed` is written only if the
# registry lists its value. An SGX factory reset or a new owner epoch is refused, here or if pending,
# since it destroys the platform's keys.
#
# Take names and values from the BMC's Bios resource and its attribute registry, and quote "On" and
# "Off". Supermicro's suffixes depend on the board. These are an X13's, and are untested:
#
#   - manufacturer: Supermicro
#     stages:
#       - MemoryEncryption_TME__3C77: Enabled
#         Hyper_Threading_ALL__F27F: Disable
#         TurboMode_3D06: Disable
#       - SWGuardExtensions_SGX__F308: Enabled
#       - SGXPRMSize_F318: 64G
bios_extra_vendors: []
