"""The failures that a user is told of in one message, with no traceback."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager


class UsageError(Exception):
    """Bad usage or input. The exit status is 2."""


class WorkError(Exception):
    """The work failed. The exit status is 1."""


@contextmanager
def _refusing(start: str, kind: type[Exception] = UsageError) -> Iterator[None]:
    """Makes an error of that kind a UsageError, with `start` before its cause."""
    try:
        yield
    except kind as error:
        raise UsageError(f"{start}{getattr(error, 'strerror', None) or error}") from None


def unknown(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a name that is not among the known ones, with the nearest of them."""
    names = list(known)
    near = [each for each in names if each.endswith(f"/{name}")]
    near = near or difflib.get_close_matches(name.lower(), names, n=1)
    guess = f" did you mean {near[0]!r}? Choose" if near else " choose"
    return UsageError(f"unknown {kind} {name!r}:{guess} from {', '.join(names)}")


def _known(kind: str, name: object, known: Collection[str]) -> str:
    """The name, which is refused unless it is one of those."""
    if name not in known:
        raise unknown(kind, str(name), known)
    return str(name)
