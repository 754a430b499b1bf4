"""How to start the driver for a setting, and whether this host can."""

from __future__ import annotations

from dataclasses import dataclass

from sgxbench.definitions import SETTINGS
from sgxbench.errors import UsageError, WorkError, unknown
from sgxbench.running.drivers import find_driver
from sgxbench.running.process import Driver, NoResultError

_NATIVE = ("plain", "ssbd")


@dataclass(frozen=True)
class Demand:
    """The most that a process will be asked for. A native driver need not know it in advance."""

    memory_bytes: int = 0
    threads: int = 1


def driver_for(setting: str, level: str, demand: Demand) -> Driver:
    """A driver, not yet started, for a setting that `obstacle` has passed."""
    return Driver([str(find_driver(f"sgxbench-native-{level}")), "--setting", setting])


def obstacle(setting: str, level: str) -> str | None:
    """Why this host cannot give the setting, found by trying it; None if it can."""
    if setting not in _NATIVE:
        return f"this version of sgxbench runs only {' and '.join(_NATIVE)}"
    with driver_for(setting, level, Demand()) as driver:
        try:
            driver.start()
        except NoResultError as error:
            if error.status == "skipped":
                return str(error)
            raise WorkError(f"cannot start the setting {setting!r}: {error}") from None
    return None


def require(setting: str, level: str) -> None:
    """Refuses a setting that was asked for by name, and that this host cannot give."""
    if setting not in SETTINGS:
        raise unknown("setting", setting, SETTINGS)
    if reason := obstacle(setting, level):
        raise UsageError(f"the setting {setting!r} is not available: {reason}")
