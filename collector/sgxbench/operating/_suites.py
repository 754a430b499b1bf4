"""The user's own suites on a lab host."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Collection
from pathlib import Path

from sgxbench.definitions._outside import VARIABLE
from sgxbench.errors import UsageError, WorkError

PROVISIONED = "/opt/sgxbench-suites"
"""The role `sgxbench` fills it, and `in_container.sh` mounts it. With no suites it is absent."""
HOW_TO_PROVISION = "name its folder in sgxbench_suites, and run `make provision TAGS=sgxbench`"


def provisioned() -> set[str]:
    """On this machine."""
    return {file.parent.name for file in Path(PROVISIONED).glob("*/suite.toml")}


def load_provisioned() -> None:
    """From now on, this process has them too."""
    if provisioned():
        os.environ[VARIABLE] = os.pathsep.join([PROVISIONED, os.environ.get(VARIABLE, "")])


def require(
    where: str, wanted: Collection[str], given: Collection[str], output: Callable[..., str]
) -> None:
    """Or a run of all suites would leave some out in silence.

    `given` are those whose folders are within reach there, and `output` runs sgxbench there.
    """
    if not wanted:
        return
    listing = output("list", "--json")
    try:
        lacking = sorted({*wanted} - {suite["name"] for suite in json.loads(listing)["suites"]})
    except (ValueError, LookupError, TypeError):
        raise WorkError(f"`sgxbench list` printed {listing[:80]!r}") from None
    if lacking:
        why = (
            "its sgxbench is too old to load one from outside, so choose a newer image"
            if lacking[0] in given
            else f"{HOW_TO_PROVISION}, or name only the suites that it has"
        )
        raise UsageError(f"{where} lacks the suite {lacking[0]!r}: {why}")
