---
# The Intel release to pin, such as "20240312". Empty removes the pin.
microcode_release: ""

# The blob is MIRROR/microcode-RELEASE/intel-ucode/FAMILY-MODEL-STEPPING, fetched by the host.
microcode_mirror: https://raw.githubusercontent.com/intel/Intel-Linux-Processor-Microcode-Data-Files
# Release → a blob on the controller, used in place of the mirror's.
microcode_files: {}
# Release → the SHA-256 that its blob must have. Intel's releases come with no such list.
microcode_sha256: {}

# The revision that the BIOS loads, such as 0xd0003d1. Where the kernel's log does not tell it, this
# saves the boot that would learn it.
microcode_bios_revision: ""

# Intel warns that an Ice Lake host with SGX on may hang when it loads release 20230214 or a later
# one over an older BIOS. Set this only if you can reach the host's console.
microcode_allow_crossing_20230214: false

# How long a boot may take. The host is rebooted only if `lab_allow_reboot` is true.
microcode_reboot_timeout_s: 1800

# Where /proc and /sys are. Tests point it at a made-up host.
microcode_root: /
