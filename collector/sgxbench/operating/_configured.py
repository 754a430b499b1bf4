"""`_configured CONFIG HOME`, in a container: what `in_container.sh` must mount for that file.

HOME is the caller's. Each path gets three lines: its key, where the host has it, and where the
container will look for it. The last two differ for a path that starts with `~`.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

from sgxbench.definitions.config import load_config
from sgxbench.errors import UsageError


def _print_paths(config: Path, home: str) -> None:
    inside = load_config(config)
    os.environ["HOME"] = home
    outside = load_config(config)
    for key in ("suites", "releases"):
        for paths in zip(getattr(outside, key), getattr(inside, key), strict=True):
            if "\n" in paths[0]:
                raise UsageError(f"bad value {paths[0]!r} in `{key}`: it has a line break")
            print(key, *map(os.path.normpath, paths), sep="\n")


if __name__ == "__main__":
    try:
        _print_paths(Path(sys.argv[1]), sys.argv[2])
    except UsageError as error:
        print(f"sgxbench: {error}", file=sys.stderr)
        sys.exit(2)
