"""Finds the user's suites, outside the checkout."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from sgxbench.definitions.config import Config, load_config
from sgxbench.errors import UsageError

VARIABLE = "SGXBENCH_SUITES"


def outside_folders(config: Config | None, own: Sequence[Path]) -> list[Path]:
    """Each named folder is a suite, or holds suites. With no config, the usual one is read."""
    if config is None:
        path = os.environ.get("SGXBENCH_CONFIG")
        config = load_config(Path(path) if path else None)
    listed = [(text, VARIABLE) for text in os.environ.get(VARIABLE, "").split(os.pathsep) if text]
    by_name = {folder.name: folder for folder in own}
    for text, origin in (*listed, *((text, "`suites`") for text in config.suites)):
        for folder in _suites_in(text, origin):
            check_suite_name(folder.name)
            if not (other := by_name.setdefault(folder.name, folder)).samefile(folder):
                raise UsageError(
                    f"{str(folder)!r} and {str(other)!r} would both be the suite "
                    f"{folder.name!r}: rename the first"
                )
    return list(by_name.values())[len(own) :]


def check_suite_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.+-]{0,59}", name):
        raise UsageError(
            f"a suite is named for its folder, and {name!r} is not one word: "
            "rename it with at most 60 letters, digits and dashes"
        )
    if name.lower() == "index":
        raise UsageError(f"a suite's page cannot be {name}.html: rename the folder {name!r}")


def _suites_in(text: str, origin: str) -> list[Path]:
    # Not resolved, so that a link gives its own name to the suite.
    folder = Path(os.path.abspath(os.path.expanduser(text)))  # noqa: PTH100, PTH111
    if files := list(folder.glob("suite.toml")) or sorted(folder.glob("*/suite.toml")):
        return [file.parent for file in files]
    why = "has no suite.toml" if folder.is_dir() else "is not a folder"
    raise UsageError(f"bad value {text!r} in {origin}: {str(folder)!r} {why}")
