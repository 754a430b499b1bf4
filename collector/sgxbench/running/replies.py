"""What a driver prints. docs/driver.md describes each reply."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from sgxbench.records import Value


class _DriverLine(BaseModel):
    """One line of a driver's output."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Description(_DriverLine):
    """What the drivers were built from, and which of them this host can run."""

    levels: tuple[str, ...] = Field(min_length=1)
    compiler: str
    flags: str
    suite_code: str
    benchmarks: tuple[str, ...]
    sgx: dict[str, int] = {}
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
    """What a case will take."""

    memory_bytes: int
    setup_seconds: float
    seconds: float
    inputs: str = ""
    resolved: dict[str, Value] = {}
    enclaves: int = Field(default=1, ge=1)
    enclave_threads: int = 0
    heap_bytes: int = 0


class Measurement(_DriverLine):
    """One repetition, whose answer passed its check."""

    metrics: dict[str, float]
    answer: int | None = None
    proofs: dict[str, str] = {}
