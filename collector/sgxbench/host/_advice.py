"""Reads the tables in `advice/`, which say what may be wrong with a host and how to mend it."""

import sys
from pathlib import Path
from typing import Any

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


def read_advice(name: str) -> dict[str, dict[str, Any]]:
    return tomllib.loads((Path(__file__).parent / "advice" / f"{name}.toml").read_text("utf-8"))
