"""What every table of a TOML file has in common, and how its faults are told."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from sgxbench.errors import UsageError
from sgxbench.small_files import _read_toml

Model = TypeVar("Model", bound=BaseModel)


class Table(BaseModel):
    """Immutable, and strict, so that a misspelt key is an error and not a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class _LaxTable(Table):
    """One that takes a list where it has a tuple."""

    model_config = ConfigDict(strict=False)


def read_table(model: type[Model], path: Path) -> Model:
    with _reading(path):
        return model.model_validate(_read_toml(path))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    with blame(path):
        try:
            yield
        except OSError as error:
            raise UsageError(str(error.strerror)) from None
        except RecursionError:
            raise UsageError("it is nested too deeply") from None


@contextmanager
def blame(path: Path, *key: str) -> Iterator[None]:
    """Makes any complaint about a definition name its file and key."""
    try:
        yield
    except ValidationError as error:
        # A misspelt key also leaves the right one missing, and the misspelling is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        where = ".".join(map(str, (*key, *first["loc"])))
        why = "unknown key" if first["type"] == "extra_forbidden" else first["msg"]
        raise UsageError(f"{path}: {where}: {why.removeprefix('Value error, ')}") from None
    except (UsageError, ValueError) as error:
        raise UsageError(": ".join(filter(None, (str(path), ".".join(key), str(error))))) from None
