"""Puts a command into a Gramine enclave. docs/suites/gramine.md says what of it has run."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

from sgxbench.definitions._commands import Command
from sgxbench.definitions._gramine import merged
from sgxbench.host.sgx_errors import with_advice
from sgxbench.running._gramine_tools import gramine_version, signed_command
from sgxbench.running.process import NoResultError

_RUNTIME = "/gramine/lib"
_MEMORY = "/dev/shm"
_SPARE_THREADS = 32
_READ_BYTES = 1 << 16
# Gramine's library OS logs these in an enclave, and not under gramine-direct: see its warn.c.
_IN_ENCLAVE = "Gramine detected the following insecure configurations"
_DEBUG = "(this is a debug enclave)"
_END_OF_WARNINGS = "-" * 100 + "\n"
_RAW_CALLS = "Emulating a raw syscall instruction"


class _Jinja(str):
    """Text that gramine-manifest is to fill in."""


@contextmanager
def in_enclave(
    command: Command, words: Sequence[str], proofs: dict[str, str]
) -> Iterator[list[str]]:
    """Gives the words to run in place of `words`. Once they have run, it adds to `proofs`."""
    manifest = _manifest(command, words)
    digest = hashlib.sha256(_toml(manifest).encode()).hexdigest()[:16]
    folder = platformdirs.user_cache_path("sgxbench").absolute() / "gramine" / digest
    arguments, log = folder / "arguments", folder / "log"
    # With its arguments in a file, one signature serves every case and block.
    manifest["loader"] |= {"argv_src_file": f"file:{arguments}", "log_file": str(log)}
    template = "".join(f"{name} = {_toml(table)}\n" for name, table in manifest.items())
    try:
        folder.mkdir(parents=True, exist_ok=True)
        arguments.write_bytes(b"".join(os.fsencode(word) + b"\0" for word in words))
        log.write_bytes(b"")
        launch = _signed_once(template, folder / "command")
    except OSError as error:
        why = f"cannot write in {str(folder)!r} ({error.strerror})"
        raise NoResultError("failed", f"{why}: set XDG_CACHE_HOME to another folder") from None
    try:
        yield launch
    except NoResultError as error:
        if logged := _ends_of(log).rpartition(_END_OF_WARNINGS)[2].strip():
            reason = f"{error.reason}, and Gramine's log ends {logged[-400:]!r}"
        else:
            reason = error.reason
        raise NoResultError(error.status, with_advice(reason)) from None
    if _IN_ENCLAVE not in (logged := _ends_of(log)):
        raise NoResultError(
            "failed",
            f"Gramine's log {str(log)!r} shows no enclave, so the setting is unproved: "
            "gramine-sgx must be that of Gramine 1.8 or later, and not gramine-direct",
        )
    sgx = manifest["sgx"]
    proofs |= {
        "gramine": gramine_version(),
        "enclave": "hardware",
        "debug": "yes" if _DEBUG in logged else "no",
        "manifest": digest,
        "enclave_size": sgx["enclave_size"],
        "max_threads": str(sgx["max_threads"]),
        "edmm": "yes" if sgx["edmm_enable"] else "no",
    }
    if _RAW_CALLS in logged:
        proofs["raw_system_calls"] = "emulated"


# Not kept between runs: Gramine, or a trusted file, may have changed.
_signed_once = cache(signed_command)


def _manifest(command: Command, words: Sequence[str]) -> dict[str, Any]:
    """The command sees the host's files and environment, as it does in any other setting."""
    table = command.gramine
    manifest: dict[str, Any] = {
        "libos": {"entrypoint": _entrypoint(words[0], command.folder)},
        "loader": {
            "insecure__use_host_env": True,
            # Or glibc reserves 64 MB of the enclave for each thread, and is slow once that fails.
            "env": {"MALLOC_ARENA_MAX": "1"},
            "uid": os.getuid(),
            "gid": os.getgid(),
        },
        "fs": {
            "root": {"uri": "file:/"},
            "start_dir": str(command.folder),
            "mounts": [
                {"path": _RUNTIME, "uri": _Jinja("file:{{ gramine.runtimedir() }}")},
                # Where the loader of a Gramine that was built from source looks for it.
                {"path": "/usr/local/etc/ld.so.cache", "uri": "file:/etc/ld.so.cache"},
            ],
        },
        "sys": {"stack": {"size": "2M"}, "experimental__enable_flock": True},
        "sgx": {
            "debug": False,
            "edmm_enable": False,
            "preheat_enclave": not table.sgx.get("edmm_enable"),
            "enclave_size": f"{table.enclave_bytes >> 20}M",
            # Many programs start a thread for each CPU of the host, whatever their affinity.
            "max_threads": (os.cpu_count() or 1) + _SPARE_THREADS,
            "use_exinfo": True,
            # To allow "file:/" instead would also turn off the check of every trusted file.
            "file_check_policy": "allow_all_but_log",
            # Even empty, it makes Gramine log the warning that proves the enclave.
            "allowed_files": [],
            "trusted_files": [_Jinja("file:{{ gramine.runtimedir() }}/")],
        },
    }
    # The host's glibc would work too, with a fault for each system call. The host's own folders
    # stay out: here they would come before a program's RUNPATH, and change what it loads.
    further = os.environ.get("LD_LIBRARY_PATH") if (own := table.library_path) is None else own
    libraries = {"LD_LIBRARY_PATH": ":".join(filter(None, (_RUNTIME, further)))}
    if any(f"{_MEMORY}/" in word for word in words):  # Gramine has a /dev of its own.
        manifest = merged(
            manifest, {"fs": {"mounts": [{"path": _MEMORY, "uri": f"file:{_MEMORY}"}]}}
        )
    extension = {
        name: _with_absolute_uris(keys, command.folder) if name in ("fs", "sgx") else keys
        for name, keys in table.extension.items()
    }
    return merged(merged(manifest, extension), {"loader": {"env": libraries}})


def _with_absolute_uris(value: object, folder: Path) -> object:
    """Gramine compares paths as text, so it would never check a relative trusted file."""
    if isinstance(value, dict):
        return {key: _with_absolute_uris(each, folder) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_absolute_uris(each, folder) for each in value]
    if isinstance(value, str) and re.match("file:(?!/)", value):
        return f"file:{folder}/{value.removeprefix('file:')}"
    return value


def _entrypoint(program: str, folder: Path) -> str:
    """Gramine sees a link as a file, so a binary behind one would not find its $ORIGIN."""
    if not (found := program if "/" in program else shutil.which(program)):
        raise NoResultError("failed", f"the command did not start: {program!r} is not in PATH")
    path = folder / found
    with suppress(OSError), path.open("rb") as file:
        if file.read(4) == b"\x7fELF":
            return str(path.resolve())
    return found


def _toml(value: object) -> str:
    """On one line, and with no brace in any text, which gramine-manifest would take for Jinja."""
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_toml(key)} = {_toml(each)}' for key, each in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, str) and not isinstance(value, _Jinja):
        escaped = re.sub(r'[^ -~]|["\\{]', lambda found: f"\\U{ord(found[0]):08x}", value)
        return f'"{escaped}"'
    return json.dumps(value)


def _ends_of(log: Path) -> str:
    """Its start and its end. With a verbose log level, all of it may be gigabytes."""
    with suppress(OSError), log.open("rb") as file:
        start = file.read(_READ_BYTES)
        file.seek(max(file.tell(), log.stat().st_size - _READ_BYTES))
        return (start + file.read()).decode(errors="replace")
    return ""
