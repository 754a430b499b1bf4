"""What the lab reaches out to: its BMC, and the downloads of Intel and GitHub. All on loopback."""

from __future__ import annotations

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import redfish_mock
from guest import Guest
from programs import CHECKOUT, output, run

INTEL = "https://github.com/intel/Intel-Linux-Processor-Microcode-Data-Files"
_BLOB = "intel-ucode/06-6a-06"


class _Server(redfish_mock.Machine):
    """The mock BMC, wired to the guest's power button."""

    def __init__(self, guest: Guest) -> None:
        super().__init__(redfish_mock.MADE_UP)
        self.guest = guest
        guest.has_sgx = lambda: self.values.get("IntelSgx") == "On"

    def get(self, path: str) -> Any:
        before, answer = self.power, super().get(path)
        if before == "PoweringOff" and self.guest.is_on:
            self.power = before
        return answer

    def reset(self, kind: str) -> Any:
        answer = super().reset(kind)
        if answer[0] == 204:
            (self.guest.turn_on if kind == "On" else self.guest.press_power_button)()
        return answer


def serve_bmc(guest: Guest, certificate: Path) -> HTTPServer:
    key = certificate.with_suffix(".key")
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bmc"
    name = "-addext", "subjectAltName=IP:127.0.0.1"
    output(*request.split(), *name, "-keyout", key, "-out", certificate)
    return redfish_mock.serve(_Server(guest), certificate, key)


def copy_blobs(repository: Path | None, releases: list[str], folder: Path, log: Path) -> None:
    """From a clone of Intel's repository, laid out as its raw files are served."""
    if repository is None:
        repository = folder.with_name("intel.git")
        run("git", "clone", "--bare", "--filter=blob:none", INTEL, repository, log=log)
    for release in releases:
        target = folder / f"microcode-{release}" / _BLOB
        target.parent.mkdir(parents=True)
        trusted = "-c", f"safe.directory={repository}"
        blob = output("git", *trusted, "-C", repository, "show", f"microcode-{release}:{_BLOB}")
        target.write_bytes(blob)


def make_archives(folder: Path, log: Path) -> dict[str, str]:
    """Stand-ins for Intel's packages and GitHub's runner. Gives each archive's SHA-256."""
    run("sh", CHECKOUT / "tests/ansible/services/stand-ins", folder, log=log)
    return {p.name: hashlib.sha256(p.read_bytes()).hexdigest() for p in folder.glob("*.tgz")}


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def serve_files(folder: Path) -> HTTPServer:
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=str(folder)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server
