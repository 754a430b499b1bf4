"""Gramine's own programs, which make a manifest from its template and sign it."""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path

from sgxbench.running.process import NoResultError


def signed_command(template: str, stem: Path) -> list[str]:
    """Writes the files `stem`.*, and gives the command that starts them. No key is kept."""
    manifest = f"{stem}.manifest"
    Path(f"{manifest}.template").write_text(template, encoding="utf-8")
    _tool("gramine-manifest", f"{manifest}.template", manifest)
    with tempfile.TemporaryDirectory() as private:
        key = f"{private}/key.pem"
        _tool("gramine-sgx-gen-private-key", key)
        files = ["--manifest", manifest, "--output", f"{manifest}.sgx"]
        _tool("gramine-sgx-sign", "--key", key, *files)
    return ["gramine-sgx", str(stem)]


def gramine_version() -> str:
    return _tool("gramine-sgx", "--version").strip()


def _tool(name: str, *words: str) -> str:
    try:
        done = subprocess.run(
            [name, *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
    except OSError as error:
        why = f"{name} does not start ({error.strerror}): install the package gramine"
        raise NoResultError("skipped", why) from None
    if done.returncode:
        # Some mistakes in a manifest end in a traceback, whose last line names them.
        last = done.stderr.strip().rpartition("\n")[2]
        raise NoResultError("failed", f"{name} failed: {last[-300:]}")
    return done.stdout
