"""A fresh Debian 12 on a disk image, as an operator would hand it to `make provision`."""

from __future__ import annotations

import shutil
import ssl
from pathlib import Path

from programs import STAND_INS, run

ADMIN = "admin"
# Debian's installer adds intel-microcode on such a server, and it hides the BIOS's revision.
_PACKAGES = (
    "linux-image-amd64,intel-microcode,initramfs-tools,zstd,systemd-sysv,dbus,udev,e2fsprogs,"
    "openssh-server,sudo,python3,python3-apt,ca-certificates"
)
# Each saves an emulated CPU minutes, and changes nothing that the roles rely on.
_EARLY_FILES = {
    "etc/dpkg/dpkg.cfg.d/rehearsal": "force-unsafe-io\nforce-confold\n",
    "etc/apt/apt.conf.d/90rehearsal": 'Acquire::Languages "none";\nAcquire::Retries "3";\n',
    "etc/initramfs-tools/conf.d/rehearsal": "MODULES=list\nCOMPRESSLEVEL=1\nRESUME=none\n",
    "usr/share/initramfs-tools/modules.d/rehearsal": "virtio_pci\nvirtio_blk\nvirtio_net\next4\n",
    # The package otherwise takes only the blobs of the CPU that builds the disk.
    "etc/default/intel-microcode": (
        "IUCODE_TOOL_INITRAMFS=early\nIUCODE_TOOL_SCANCPUS=no\n"
        'IUCODE_TOOL_EXTRA_OPTIONS="-s 0x606a6"\n'
    ),
}
_FILES = {
    "etc/hosts": "127.0.0.1 localhost rehearsal\n",
    "etc/hostname": "rehearsal\n",
    "etc/fstab": "/dev/vda / ext4 defaults 0 0\n",
    # QEMU's own resolver, which asks the controller's.
    "etc/resolv.conf": "nameserver 10.0.2.3\n",
    # Looking for drivers takes an emulator longer than all the rest of a boot.
    "etc/udev/rules.d/80-drivers.rules": "",
    "etc/modules": "button\nevdev\n",
    "etc/sudoers.d/admin": f"{ADMIN} ALL=(ALL) NOPASSWD: ALL\n",
}
_STOOD_IN = "etc/systemd/system/firmware.service", "etc/python3.11/sitecustomize.py"
_UNUSED_UNITS = (
    "getty.target e2scrub_reap.service modprobe@.service systemd-binfmt.service apt-daily.timer "
    "apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer fstrim.timer"
)
_PACK = """
mkdir "$1/root" && tar --extract --file "$1/debian.tar" --directory "$1/root"
mkfs.ext4 -q -F -d "$1/root" "$2" 12G
"""


def make_disk(disk: Path, public_key: Path, log: Path) -> None:
    scratch = disk.with_name("disk-parts")
    _write(scratch / "early", _EARLY_FILES)
    late = scratch / "late"
    _write(late, {**_FILES, f"home/{ADMIN}/.ssh/authorized_keys": public_key.read_text()})
    _write(late, {name: (STAND_INS / Path(name).name).read_text() for name in _STOOD_IN})
    # Behind a proxy with certificates of its own, the guest must trust what the controller does.
    if trusted := ssl.get_default_verify_paths().cafile:
        _write(late, {"etc/ssl/controller.pem": Path(trusted).read_text()})
    inside = 'chroot "$1"'
    run(
        *("mmdebstrap", "--variant=minbase", "--components=main,non-free-firmware"),
        f"--include={_PACKAGES}",
        "--skip=cleanup/apt/lists",
        f"--setup-hook=sync-in '{scratch}/early' /",
        f"--customize-hook={inside} useradd --create-home {ADMIN}",
        f"--customize-hook=sync-in '{late}' /",
        f"--customize-hook={inside} chown -R {ADMIN}: /home/{ADMIN}",
        f"--customize-hook={inside} install -d -m 1777 /var/cache/zipped",
        f"--customize-hook={inside} systemctl enable firmware",
        f"--customize-hook={inside} systemctl mask {_UNUSED_UNITS}",
        *("bookworm", scratch / "debian.tar"),
        log=log,
    )
    run("fakeroot", "sh", "-ec", _PACK, "pack", scratch, disk, log=log)
    shutil.rmtree(scratch)


def _write(root: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
