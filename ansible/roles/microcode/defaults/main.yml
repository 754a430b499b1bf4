---
# The Intel release to pin, such as "20240312". Its blob goes into every initramfs, also those of
# later kernels, and the hook of the package intel-microcode is set aside. Empty removes the pin and
# brings the hook back, unless the package's microcode would then cross release 20230214 (below).
# A guest, a host that boots with dis_ucode_ldr, and one whose GRUB loads microcode are refused.
microcode_release: ""

# The blob is MIRROR/microcode-RELEASE/intel-ucode/FAMILY-MODEL-STEPPING, fetched by the host.
microcode_mirror: https://raw.githubusercontent.com/intel/Intel-Linux-Processor-Microcode-Data-Files
# Release → a blob on the controller, used in place of the mirror's.
microcode_files: {}
# Release → the SHA-256 that its blob must have. Intel's releases come with no such list.
# The blob's revision is also checked against sgxbench's table, where that has the release and CPU.
microcode_sha256: {}

# The revision that the BIOS loads, such as 0xd0003d1. Where the kernel's log does not tell it, this
# saves the boot that would learn it. Linux 6.8 and later tell it, but not after kexec: reboot first.
# It is kept in /etc/sgxbench/bios-microcode.json, for that BIOS and CPU. A value that the file has for
# an earlier BIOS is not used: delete the file if it still holds. While the revision is unknown, a check
# that depends on it fails, or in a dry run that allows reboots says NOT checked.
microcode_bios_revision: ""

# Intel warns that an Ice Lake host with SGX on may hang when it loads release 20230214 or a later
# one over an older BIOS. Set this only if you can reach the host's console.
microcode_allow_crossing_20230214: false

# How long a boot may take. The host is rebooted only if `lab_allow_reboot` is true.
microcode_reboot_timeout_s: 1800

# Where /proc and /sys are. Tests point it at a made-up host.
microcode_root: /
