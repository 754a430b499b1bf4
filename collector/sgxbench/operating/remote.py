"""A lab host as a controller reaches it: through Ansible and the operator's inventory."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sgxbench.errors import UsageError, WorkError

_TOOLS = Path("build/ops/bin")
_AS_JSON = {"ANSIBLE_LOAD_CALLBACK_PLUGINS": "1", "ANSIBLE_STDOUT_CALLBACK": "ansible.posix.json"}
_BOOT_SECONDS = 1800


def plain_word(text: str, what: str) -> str:
    """Ansible reads host names as patterns and values as templates, so neither may have syntax."""
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_./-]{0,199}", text):
        raise UsageError(f"bad value {text!r} for {what}: give letters, digits, '_', '.' and '-'")
    return text


@dataclass(frozen=True)
class Reply:
    status: int
    out: str
    err: str


@dataclass(frozen=True)
class RemoteHost:
    """Every failure to reach it is a WorkError."""

    name: str
    inventory: Path
    playbook: Path
    timeout_seconds: float

    def check(self) -> None:
        """The name must be one host's: a group's would reboot all of its members."""
        for kind, path in (("inventory", self.inventory), ("playbook", self.playbook)):
            if not path.exists():
                raise UsageError(f"there is no {kind} {str(path)!r}: name one with --{kind}")
        done = self._start("ansible", self.name, "--list-hosts")
        if done.returncode:
            raise UsageError(f"Ansible cannot use {str(self.inventory)!r}: {done.stderr.strip()}")
        if [line.strip() for line in done.stdout.splitlines()[1:]] != [self.name]:
            raise UsageError(f"{self.name!r} is not one host of {str(self.inventory)!r}")

    def pin(self, release: str) -> None:
        """Pins a release, or none if it is empty, and reboots if that is needed to load it."""
        variables = json.dumps({"microcode_release": release, "lab_allow_reboot": True})
        playbook = str(self.playbook.absolute())
        done = self._start("ansible-playbook", playbook, "--limit", self.name, "-e", variables)
        if done.returncode:
            print(done.stdout, done.stderr, sep="\n", file=sys.stderr)
            said = re.findall(r'^fatal: .*?"msg": "((?:[^"\\]|\\.)*)', done.stdout, re.M | re.S)
            cause = said[-1][:500] if said else f"status {done.returncode}"
            raise WorkError(f"{self.playbook.name} failed: {cause}")

    def reboot(self) -> None:
        self._change("reboot", reboot_timeout=_BOOT_SECONDS)

    def write(self, path: str, text: str) -> None:
        """As a file, since Ansible reads an argument as a template, and Linux limits its size."""
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "sent")
            source.write_text(f"{text}\n", encoding="utf-8")
            self._change("copy", src=str(source), dest=path, mode="0644")

    def remove(self, path: str) -> None:
        self._change("file", path=path, state="absent")

    def read(self, path: str) -> str | None:
        """None if there is no such file."""
        reply = self.command("env", "LC_ALL=C", "cat", path)
        if reply.status and "No such file" not in reply.err:
            raise WorkError(f"cannot read {path} on {self.name}: {reply.err}")
        return None if reply.status else reply.out.strip()

    def command(self, *words: str) -> Reply:
        """Runs a program as root, with no shell."""
        result = self._module("command", argv=words, expand_argument_vars=False)
        if "stdout" not in result or "rc" not in result or "module_stdout" in result:
            cause = f"{result.get('msg')} {result.get('module_stderr', '').strip()[-300:]}"
            raise WorkError(f"cannot run {words[0]} on {self.name}: {cause.strip()}")
        return Reply(result["rc"], result["stdout"], result["stderr"] or result.get("msg", ""))

    def output(self, *words: str) -> str:
        reply = self.command(*words)
        if reply.status:
            raise WorkError(f"`{' '.join(words[:2])}` failed on {self.name}: {reply.err}")
        return reply.out

    def _change(self, module: str, **arguments: object) -> None:
        if (result := self._module(module, **arguments)).get("failed"):
            raise WorkError(f"{module} failed on {self.name}: {result.get('msg')}")

    def _module(self, module: str, **arguments: object) -> dict[str, Any]:
        done = self._start(
            *("ansible", self.name, "--become", "--playbook-dir", str(self.playbook.parent)),
            *("-m", f"ansible.builtin.{module}", "-a", json.dumps(arguments)),
            **_AS_JSON,
        )
        try:
            result = dict(json.loads(done.stdout)["plays"][0]["tasks"][0]["hosts"][self.name])
        except (ValueError, LookupError):
            raise WorkError(f"Ansible gave no result: {done.stderr.strip()}") from None
        if result.get("unreachable"):
            raise WorkError(f"{self.name} is unreachable: {result.get('msg')}")
        return result

    def _start(self, tool: str, *words: str, **variables: str) -> subprocess.CompletedProcess[str]:
        program = shutil.which(tool, path=_TOOLS) or shutil.which(tool)
        if program is None:
            raise UsageError(f"{tool} is not in {_TOOLS} or on the PATH: run `make ops-tools`")
        settings = self.playbook.with_name("ansible.cfg")
        defaults = {"ANSIBLE_CONFIG": str(settings)} if settings.exists() else {}
        try:
            return subprocess.run(
                [program, *words, "--inventory", str(self.inventory.absolute())],
                env={**defaults, **os.environ, "ANSIBLE_NOCOLOR": "1", **variables},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=self.timeout_seconds,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise WorkError(f"{tool} took over {self.timeout_seconds:g} s on {self.name}") from None
