"""The rehearsal's lab as its operator has it: an inventory, a vault, and the commands."""

from __future__ import annotations

import json
import os
import re
import secrets
import ssl
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import redfish_mock
import servers
import yaml
from disk import ADMIN, make_disk
from guest import BIOS_ROOT, CONTROLLER, DASHBOARD_PORT, Guest
from images import IMAGE, build_image, engine
from programs import CHECKOUT, output, run

HOST = "rehearsal"
REVISIONS = {"20231114": 0xD0003B9, "20250211": 0xD0003F5, "20250512": 0xD000404}
TOO_OLD, FIRST, SLOWER = REVISIONS
BIOS_REVISION = 0xD0003D1
DASHBOARD_URL = f"http://127.0.0.1:{DASHBOARD_PORT}"
"""As the host reaches it."""
_SLOW_SECONDS = 120


@dataclass
class Lab:
    work: Path
    logs: Path
    guest: Guest
    token: str
    variables: dict[str, Any]

    @property
    def inventory(self) -> Path:
        return self.work / "inventory.yml"

    @property
    def vault_password(self) -> Path:
        return self.work / "vault-password"

    def provision(self, log: str, release: str, *settings: str, status: int = 0) -> str:
        """`make provision`, with this release in the inventory."""
        groups = {group: {"hosts": {HOST: None}} for group in ("sgx_hosts", "dashboard")}
        variables = {**self.variables, "microcode_release": release}
        self.inventory.write_text(yaml.safe_dump({"all": {"vars": variables}, **groups}))
        given = f"INVENTORY={self.inventory}", f"VAULT={self.vault_password}", "REBOOT=yes"
        timed = {"ANSIBLE_CALLBACKS_ENABLED": "ansible.posix.profile_tasks", "MAKEFLAGS": ""}
        command = "make", "provision", "CHECK=no", "LIMIT=", "TAGS=", *given, *settings
        return run(*command, log=self.logs / log, env=timed, statuses=[status])

    def page(self, path: str) -> str:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url = f"http://127.0.0.1:{self.guest.dashboard_port}{path}"
        with opener.open(url, timeout=_SLOW_SECONDS) as reply:
            return str(reply.read().decode())

    def api(self, path: str) -> Any:
        return json.loads(self.page(f"/api/v1{path}"))


def changes_in(playbook_output: str) -> int:
    return int(re.findall(r" changed=(\d+) +unreachable=0 +failed=\d", playbook_output)[-1])


@contextmanager
def new_lab(out: Path, microcode: Path | None) -> Iterator[Lab]:
    """With the guest up, and nothing provisioned."""
    work, logs, files = out / "work", out / "logs", out / "work/served"
    files.mkdir(parents=True)
    logs.mkdir()
    servers.copy_blobs(microcode, [*REVISIONS], files, logs / "stand-ins.log")
    checksums = servers.make_archives(files, logs / "stand-ins.log")
    key, disk = work / "key", work / "disk"
    output("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    guest = Guest(disk, key, BIOS_REVISION, logs / "console.log")
    with ExitStack() as stack:
        stack.enter_context(engine(logs / "engine.log"))
        with ThreadPoolExecutor() as pool:
            made = pool.submit(make_disk, disk, key.with_suffix(".pub"), logs / "disk.log")
            build_image(work, logs / "image.log")
            made.result()
        bmc, downloads = servers.serve_bmc(guest, work / "bmc.pem"), servers.serve_files(files)
        stack.callback(guest.pull_plug)
        guest.turn_on()
        token = secrets.token_hex(32)
        mirror = f"http://{CONTROLLER}:{downloads.server_port}"
        variables = _variables(guest, mirror, checksums) | {
            "bios_bmc_address": f"127.0.0.1:{bmc.server_port}",
            "bios_bmc_ca_file": str(work / "bmc.pem"),
        }
        lab = Lab(work, logs, guest, token, variables)
        _make_vault(lab)
        guest.wait_until_up()
        yield lab


def _variables(guest: Guest, mirror: str, checksums: dict[str, str]) -> dict[str, Any]:
    pip = {name: os.environ[name] for name in ["PIP_INDEX_URL"] if name in os.environ}
    if ssl.get_default_verify_paths().cafile:
        pip["PIP_CERT"] = "/etc/ssl/controller.pem"
    return {
        "lab_rehearsal": True,
        "lab_dashboard_url": DASHBOARD_URL,
        "ansible_host": "127.0.0.1",
        "ansible_port": guest.ssh_port,
        "ansible_user": ADMIN,
        "ansible_ssh_private_key_file": str(guest.key),
        "ansible_ssh_common_args": " ".join(guest.ssh_options),
        "ansible_ssh_timeout": _SLOW_SECONDS,
        "ansible_python_interpreter": "/usr/bin/python3",
        "bios_bmc_user": redfish_mock.USER,
        "bios_bmc_password": "{{ vault_bmc_password }}",
        "bios_host_root": BIOS_ROOT,
        "bios_poll_seconds": 1,
        "quiet_cpu_trust_firmware": True,
        "microcode_mirror": mirror,
        "sgx_runtime_archive_url": f"{mirror}/repository.tgz",
        "sgx_runtime_archive_sha256": checksums["repository.tgz"],
        "runner_url": "https://example.org/lab/private",
        "runner_version": "0.0.0",
        "runner_archive_url": f"{mirror}/runner.tgz",
        "runner_sha256": checksums["runner.tgz"],
        "runner_token": "{{ vault_runner_token }}",
        "sgxbench_image": IMAGE,
        "sgxbench_pip_environment": pip,
        "dashboard_token": "{{ vault_dashboard_token }}",
        "dashboard_bind": "0.0.0.0",
    }


def _make_vault(lab: Lab) -> None:
    lab.vault_password.touch(0o600)
    lab.vault_password.write_text(secrets.token_hex())
    vault = lab.work / "group_vars/all/vault.yml"
    vault.parent.mkdir(parents=True)
    kept = {
        "vault_bmc_password": redfish_mock.PASSWORD,
        "vault_runner_token": "fresh-token",
        "vault_dashboard_token": lab.token,
    }
    vault.write_text(yaml.safe_dump(kept))
    encrypt = CHECKOUT / "build/ops/bin/ansible-vault", "encrypt", "--vault-password-file"
    run(*encrypt, lab.vault_password, vault, log=lab.logs / "stand-ins.log")
