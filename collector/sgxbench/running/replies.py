"""What a driver prints. docs/driver.md gives the requests."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from sgxbench.records import Value


class _DriverLine(BaseModel):
    """One line of a driver's output."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Description(_DriverLine):
    """From `--describe`: what built the drivers, and which of them this host can run."""

    levels: tuple[str, ...] = Field(min_length=1)
    compiler: str
    flags: str
    suite_code: str
    benchmarks: tuple[str, ...]
    sgx: dict[str, int] = {}
    """CPUID's registers for leaves 7 and 0x12, named as in `12.0.eax`."""
    suite_codes: dict[str, str] = {}
    """By suite. The build leaves them beside the drivers, which do not print them."""


class Status(_DriverLine):
    """The part that every answer to a request has."""

    status: Literal["ok", "invalid", "skipped", "wrong", "failed"]
    reason: str = ""


class Greeting(_DriverLine):
    """A driver's first line: its setting, as read back."""

    proofs: dict[str, str]


class Needs(_DriverLine):
    """What a case will take: its process's peak memory, and rough times. Nothing is allocated."""

    memory_bytes: int
    setup_seconds: float
    seconds: float
    inputs: str = ""
    """Consecutive cases with the same text share their inputs, and pay the set-up once."""
    resolved: dict[str, Value] = {}
    """Parameters that follow from others, such as the rows of a file."""
    enclaves: int = Field(default=1, ge=1)
    """How many share the memory. The next two are of each, and with 0 follow from the case."""
    enclave_threads: int = 0
    heap_bytes: int = 0


class Measurement(_DriverLine):
    """One repetition, whose answer passed its check."""

    metrics: dict[str, float]
    """In base units."""
    answer: int | None = None
    proofs: dict[str, str] = {}
