"""`make sdk`, against a loopback server that has a stand-in for Intel's installer."""

import hashlib
import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from sgxbench.host.sdk_install import InstallError, installer_url

ROOT = Path(__file__).parents[2]
SCRIPT = "collector/sgxbench/host/sdk_install.py"
INSTALLER = """touch "$HOME/ran"
tools="${1#--prefix=}/sgxsdk/bin/x64"
mkdir -p "$tools" && touch "$tools/sgx_sign"
"""


class User:
    def __init__(self, folder, port):
        self.home, self.port = folder, port
        self.sdk = folder / ".local/share/sgxbench/sgxsdk"
        self.checkout = folder / "a checkout"
        for name in ("cmake", "suites", ".venv/bin", Path(SCRIPT).parent):
            (self.checkout / name).mkdir(parents=True)
        for name in ("Makefile", "pyproject.toml", "CMakeLists.txt", SCRIPT):
            shutil.copy(ROOT / name, self.checkout / name)

    def publish(self, installer=INSTALLER):
        (self.home / "sdk.bin").write_text(installer)
        return hashlib.sha256(installer.encode()).hexdigest()

    def make(self, *arguments):
        url = f"http://127.0.0.1:{self.port}/sdk.bin"
        return subprocess.run(
            ["make", "--assume-old=.venv/installed", f"PYTHON={sys.executable}", *arguments],
            cwd=self.checkout,
            env={"PATH": os.environ["PATH"], "HOME": str(self.home), "SDK_URL": url},
            capture_output=True,
            text=True,
            check=False,
        )


@pytest.fixture
def user(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield User(tmp_path, server.server_port)
        server.shutdown()


@pytest.mark.parametrize("typed", [str, str.upper, "{}  distro/Debian12/sdk.bin".format])
def test_the_next_build_finds_what_was_installed(user, typed):
    assert user.make("sdk", f"SDK_SHA256={typed(user.publish())}").returncode == 0
    python = user.checkout / ".venv/bin/python"
    python.write_text('#!/bin/sh\necho "$SGX_SDK"\n')
    python.chmod(0o755)
    assert user.make("-s", "build").stdout == f"{user.sdk}\n"
    assert user.make("-s", "build", "SGX_SDK=/chosen").stdout == "/chosen\n"


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("SDK_SHA256=", "set SDK_SHA256"),
        ("SDK_SHA256=abc", "64 hex digits"),
        (f"SDK_SHA256={'0' * 64}", "was not run"),
        ("SDK_PREFIX=my tools", "no spaces"),
        ("SDK_URL=nonsense", "cannot download"),
    ],
)
def test_bad_input_is_named_and_nothing_runs(user, argument, message):
    done = user.make("sdk", f"SDK_SHA256={user.publish()}", argument)
    assert done.returncode != 0
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert not (user.home / "ran").exists()


def test_a_missing_download_is_named(user):
    assert "404" in user.make("sdk", f"SDK_SHA256={'0' * 64}").stderr


def test_a_failed_install_shows_why_and_leaves_no_half_sdk(user):
    checksum = user.publish(f"{INSTALLER}echo no room; exit 4")
    assert "no room" in user.make("sdk", f"SDK_SHA256={checksum}").stderr
    assert not user.sdk.exists()


def test_an_sdk_that_is_there_is_kept(user):
    (user.sdk / "mine").mkdir(parents=True)
    assert "already there" in user.make("sdk", f"SDK_SHA256={user.publish('exit 1')}").stderr
    assert (user.sdk / "mine").exists()


def test_another_prefix_comes_with_the_step_that_it_needs(user):
    done = user.make("sdk", f"SDK_SHA256={user.publish()}", "SDK_PREFIX=~/intel")
    assert f"export SGX_SDK={user.home}/intel/sgxsdk" in done.stdout


def test_the_installer_is_the_distributions_own():
    assert "/ubuntu22.04-server/" in installer_url({"ID": "ubuntu", "VERSION_ID": "22.04"})
    assert "/Debian12/" in installer_url({"ID": "debian", "VERSION_ID": "12"})
    for name, number, ending in (
        ("ubuntu", "24.04", "/2.26/distro/ubuntu24.04-server/sgx_linux_x64_sdk_2.26.100.0.bin"),
        ("ubuntu", "26.04", "/2.30/distro/ubuntu26.04-server/sgx_linux_x64_sdk_2.30.100.1.bin"),
        ("debian", "13", "/2.30/distro/Debian13/sgx_linux_x64_sdk_2.30.100.1.bin"),
    ):
        assert installer_url({"ID": name, "VERSION_ID": number}).endswith(f"/sgx-linux{ending}")
    with pytest.raises(InstallError, match="set SDK_URL"):
        installer_url({"ID": "debian", "VERSION_ID": "11"})
