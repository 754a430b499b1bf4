"""A command's `gramine` table, which extends its manifest. See docs/suites/gramine.md."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import Field, JsonValue, model_validator

from sgxbench.definitions.table import Table
from sgxbench.errors import UsageError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

GRAMINE = "gramine"
_ENCLAVE_SIZE = "1G"
_FROM_THE_COMMAND = "the program and its arguments come from the command"
_FOR_THE_PROOF = "Gramine's log is the proof of the setting"
_TAKEN = {
    "libos.entrypoint": _FROM_THE_COMMAND,
    "loader.argv": _FROM_THE_COMMAND,
    "loader.argv_src_file": _FROM_THE_COMMAND,
    "loader.insecure__use_cmdline_argv": _FROM_THE_COMMAND,
    "loader.log_file": _FOR_THE_PROOF,
}


class GramineTable(Table):
    """But for `processes`, these are the manifest's own tables, which Gramine checks."""

    processes: int = Field(default=1, ge=1, le=1024)
    """How many the command has at once. Each gets an enclave."""
    fs: dict[str, JsonValue] = {}
    libos: dict[str, JsonValue] = {}
    loader: dict[str, JsonValue] = {}
    sgx: dict[str, JsonValue] = {}
    sys: dict[str, JsonValue] = {}

    @property
    def extension(self) -> dict[str, Any]:
        return self.model_dump(exclude={"processes"}, exclude_defaults=True)

    @property
    def enclave_bytes(self) -> int:
        written = self.sgx.get("enclave_size", _ENCLAVE_SIZE)
        found = re.fullmatch(r"([0-9]{1,7})([MG])", str(written).upper())
        if not found or int(found[1]).bit_count() != 1:
            raise ValueError(
                f'sgx.enclave_size is {written!r}: give a power of two, such as "512M" or "4G"'
            )
        return int(found[1]) << (20 if found[2] == "M" else 30)

    @property
    def library_path(self) -> str | None:
        """The table's LD_LIBRARY_PATH, if it has one."""
        variables = self.loader.get("env", {})
        if not isinstance(variables, dict):
            raise ValueError(f'loader.env is {variables!r}: write loader.env.NAME = "VALUE"')
        if not isinstance(path := variables.get("LD_LIBRARY_PATH"), str | None):
            raise ValueError(f"loader.env.LD_LIBRARY_PATH is {path!r}: give it as text")
        return path

    @model_validator(mode="after")
    def _check(self) -> GramineTable:
        _ = self.enclave_bytes, self.library_path
        for key, why in _TAKEN.items():
            table, name = key.split(".")
            if name in getattr(self, table):
                raise ValueError(f"leave out {key}: {why}")
        if self.loader.get("log_level") == "none":
            raise ValueError(f"loader.log_level cannot be 'none': {_FOR_THE_PROOF}")
        return self


def merged(base: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
    """Tables are merged, lists are joined, and any other value is replaced."""
    whole = dict(base)
    for key, new in more.items():
        if isinstance(old := whole.get(key), dict) and isinstance(new, dict):
            whole[key] = merged(old, new)
        else:
            whole[key] = old + new if isinstance(old, list) and isinstance(new, list) else new
    return whole


def typed_table(lines: Iterable[str]) -> dict[str, Any]:
    """From lines of TOML. A shell takes quotes away, so text may come without them."""
    table: dict[str, Any] = {}
    for line in lines:
        key, _, value = (part.strip() for part in line.partition("="))
        bare = re.fullmatch(r"[^][{'\"][^'\n]*", value)
        for text in (line, *[f"{key} = '{value}'"] * bool(bare)):
            try:
                table = merged(table, tomllib.loads(text))
                break
            except (ValueError, RecursionError):
                continue
        else:
            raise UsageError(
                f"bad value {line[:200]!r} for --gramine: write a key and its value in TOML, "
                "such as sgx.enclave_size=4G"
            )
    return table
