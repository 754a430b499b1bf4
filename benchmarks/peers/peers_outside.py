"""Other people's joins, which a TOML file describes. benchmarks/README.md gives its keys."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from peers_launch import launched
from peers_tables import ROW_BYTES
from pydantic import Field, field_validator

from sgxbench.definitions.table import Table, read_table
from sgxbench.errors import UsageError, WorkError

_HUGE_PAGE_BYTES = 2 << 20
_PATIENCE_SECONDS = 600


class Peer(Table):
    name: str
    command: list[str] = Field(min_length=1)
    speed: str
    scale: float = Field(default=1, gt=0)
    matches: str
    includes: str
    pages: Literal["4k", "huge"] = "4k"
    join: Literal["rho", "pht", "mway", "inl", "crkjoin"] = "rho"
    role: Literal["paper", "one-pass"] | None = None

    @field_validator("speed", "matches")
    @classmethod
    def _has_one_group(cls, pattern: str) -> str:
        try:
            if re.compile(pattern).groups == 1:
                return pattern
        except re.error as error:
            raise ValueError(f"bad regular expression: {error}") from None
        raise ValueError("put one group, in parentheses, around the number")

    def speed_in(self, output: str, probe_rows: int) -> float:
        """Rows a second, once the output shows that every probe row matched."""
        if (found := self._number(self.matches, output)) != probe_rows:
            raise WorkError(f"{self.name} found {found:.0f} matches, and not {probe_rows}")
        if not 0 < (speed := self._number(self.speed, output)) < float("inf"):
            raise WorkError(f"{self.name} gave the speed {speed}")
        return speed * self.scale

    def measure(self, setting: str, cpus: Sequence[int], build_rows: int, probe_rows: int) -> float:
        command = self.command
        values = {"threads": len(cpus), "build_rows": build_rows, "probe_rows": probe_rows}
        for name, value in values.items():
            command = [word.replace(f"{{{name}}}", str(value)) for word in command]
        before = _huge_pages_given()
        try:
            done = subprocess.run(
                launched(command, setting, self.pages, cpus),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=_PATIENCE_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise WorkError(f"{self.name} gave no answer in {_PATIENCE_SECONDS} s") from None
        if done.returncode:
            why = done.stderr.strip()[-400:]
            raise WorkError(f"{self.name} ended with status {done.returncode}: {why}")
        wanted = (build_rows + probe_rows) * ROW_BYTES // _HUGE_PAGE_BYTES
        if self.pages == "huge" and _huge_pages_given() - before < wanted:
            raise WorkError(f"{self.name} got fewer transparent huge pages than its inputs fill")
        return self.speed_in(done.stdout + done.stderr, probe_rows)

    def _number(self, pattern: str, output: str) -> float:
        try:
            (text,) = re.findall(pattern, output)
            return float(text)
        except ValueError:
            raise WorkError(
                f"{pattern!r} must find one number in {self.name}'s output: {output[-400:]!r}"
            ) from None


class _File(Table):
    peer: list[Peer]


def read_peers(path: Path) -> list[Peer]:
    peers = read_table(_File, path).peer
    roles = [(each.join, each.role, each.pages) for each in peers if each.role]
    if len({each.name for each in peers}) < len(peers) or len(set(roles)) < len(roles):
        raise UsageError(f"{path}: two peers have the same name, or the same join, role and pages")
    for each in peers:
        if each.join != "rho" and (each.role, each.pages) != ("paper", "4k"):
            raise UsageError(f"{path}: a peer of {each.join} needs role = 'paper' and 4k pages")
    return peers


def _huge_pages_given() -> int:
    """To any process, since the host started."""
    found = re.search(r"^thp_fault_alloc (\d+)", Path("/proc/vmstat").read_text(), re.MULTILINE)
    return int(found[1]) if found else 0
