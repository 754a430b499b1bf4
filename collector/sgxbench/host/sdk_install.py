"""`make sdk`: downloads Intel's SGX SDK, checks it, and installs it for this user.

It runs before anything is built, so it imports only the standard library.
"""

from __future__ import annotations

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Mapping
from http.client import HTTPException
from pathlib import Path

_DOWNLOADS = "https://download.01.org/intel-sgx"
# By Intel's name for each system. SDK 2.26, which sgxbench has been built with, is older than two.
_VERSIONS = {
    "ubuntu22.04-server": "2.26.100.0",
    "ubuntu24.04-server": "2.26.100.0",
    "ubuntu26.04-server": "2.30.100.1",
    "Debian12": "2.26.100.0",
    "Debian13": "2.30.100.1",
}
_LARGEST_BYTES = 1 << 30
_PATIENCE_SECONDS = 60


class InstallError(Exception):
    """Told in one message, with no traceback."""


def installer_url(os_release: Mapping[str, str]) -> str:
    name, number = os_release.get("ID", ""), os_release.get("VERSION_ID", "")
    system = f"Debian{number}" if name == "debian" else f"{name}{number}-server"
    if (version := _VERSIONS.get(system)) is None:
        raise InstallError(
            f"no installer is known for {os_release.get('PRETTY_NAME', 'this system')}, only for "
            "Ubuntu 22.04, 24.04 and 26.04 and Debian 12 and 13: "
            f"set SDK_URL to one under {_DOWNLOADS}/sgx-linux/"
        )
    release = version.rsplit(".", 2)[0]
    return f"{_DOWNLOADS}/sgx-linux/{release}/distro/{system}/sgx_linux_x64_sdk_{version}.bin"


def install(url: str, checksum: str, prefix: Path) -> Path:
    """Returns the SDK's folder. Nothing runs unless its checksum is the one given."""
    prefix = prefix.resolve()
    sdk = prefix / "sgxsdk"
    # Intel's installer passes its prefix through eval and sed, unquoted.
    if not re.fullmatch(r"[\w./+@-]+", str(prefix)):
        raise InstallError(
            f"Intel's installer cannot handle the path {str(prefix)!r}: "
            "set SDK_PREFIX to a folder with no spaces or special characters"
        )
    if sdk.exists():
        raise InstallError(f"{sdk} is already there: run `make build`, or remove it to reinstall")
    expected = _digest_in(checksum, url)
    with tempfile.TemporaryDirectory() as scratch:
        installer = Path(scratch, "installer.bin")
        print(f"Downloading {url}", file=sys.stderr)
        if (found := _download(url, installer)) != expected:
            raise InstallError(
                f"the download's SHA-256 is {found}, not {expected}, so it was not run: "
                f"check that SDK_SHA256 is that of {url}"
            )
        try:
            _run(installer, sdk)
        except BaseException:
            # `make build` would take half an SDK for a whole one.
            shutil.rmtree(sdk, ignore_errors=True)
            raise
    return sdk


def _digest_in(checksum: str, url: str) -> str:
    """Takes the bare digest, or a whole line of a list of checksums."""
    digests: list[str] = re.findall(r"\b[0-9a-f]{64}\b", checksum.lower())
    if len(digests) != 1:
        raise InstallError(
            f"set SDK_SHA256 to the SHA-256 (64 hex digits) of {url}; Intel lists its checksums "
            "in the SHA256SUM file of its DCAP release (1.23 for SDK 2.26, 1.27 for 2.30), "
            f"as under {_DOWNLOADS}/sgx-dcap/1.23/linux/"
        )
    return digests[0]


def _download(url: str, target: Path) -> str:
    digest = hashlib.sha256()
    try:
        with (
            urllib.request.urlopen(url, timeout=_PATIENCE_SECONDS) as reply,
            target.open("wb") as file,
        ):
            while block := reply.read(1 << 20):
                digest.update(block)
                file.write(block)
                if file.tell() > _LARGEST_BYTES:
                    raise InstallError(f"{url} is over 1 GiB, so it is no installer: check SDK_URL")
    except (OSError, ValueError, HTTPException) as error:
        raise InstallError(
            f"cannot download {url} ({error}): check the network, "
            "or set SDK_URL to a mirror or to a copy, as file:///PATH"
        ) from None
    return digest.hexdigest()


def _run(installer: Path, sdk: Path) -> None:
    # The installer runs make itself, which must not take our make's options and variables.
    inherited = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES")
    done = subprocess.run(
        ["bash", installer, f"--prefix={sdk.parent}"],
        cwd=installer.parent,
        env={name: value for name, value in os.environ.items() if name not in inherited},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    if done.returncode or not (sdk / "bin/x64/sgx_sign").is_file():
        output = done.stdout.decode(errors="replace").splitlines()[-10:]
        summary = f"the installer ended with status {done.returncode} and gave no SDK in {sdk}"
        raise InstallError("\n".join([summary, *output]))


def main(usual_prefix: Path) -> int:
    """`usual_prefix` is where `make build` looks."""
    try:
        if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
            raise InstallError("the SGX SDK needs x86-64 Linux: install it on the measuring host")
        url = os.environ.get("SDK_URL") or installer_url(platform.freedesktop_os_release())
        prefix = Path(os.path.expanduser(os.environ.get("SDK_PREFIX") or usual_prefix))  # noqa: PTH111
        sdk = install(url, os.environ.get("SDK_SHA256", ""), prefix)
    except (InstallError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    found = prefix == usual_prefix and not os.environ.get("SGX_SDK")
    step = "run `make build`" if found else f"run `export SGX_SDK={sdk}` and `make build`"
    print(f"Installed the SDK in {sdk}: {step}")
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
