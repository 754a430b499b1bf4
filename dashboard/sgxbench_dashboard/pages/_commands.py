"""Commands that work when pasted: each names the store and the configuration of the page.

In a template, `parts.command("confirm", finding.id)` shows one, and `line | pasteable` completes a
line that is already quoted. A command that is only mentioned is `parts.mention("compare")`.
"""

from __future__ import annotations

import shlex
from pathlib import Path

from flask import current_app

from sgxbench_dashboard.server._site import site

CONFIG_FILE = "SGXBENCH_CONFIG_FILE"
"""The key, in the app's configuration, of the sgxbench.toml that it was started with."""

# Asking Click would import each command, and SciPy with them. A test holds these to the commands.
_WITHOUT_DB = {"doctor", "hardware-check", "list", "measure"}
_WITHOUT_CONFIG = {
    "doctor", "hardware-check", "import", "demo", "export", "backup", "push", "verify", "curate",
}  # fmt: skip


def command(name: str, *words: object) -> str:
    """`sgxbench NAME WORDS...`, quoted for a shell. Either option may be among the words."""
    own = [name, *map(str, words)]
    end = own.index("--") if "--" in own else len(own)
    files = {
        "--db": name not in _WITHOUT_DB and site().db,
        "--config": name not in _WITHOUT_CONFIG and current_app.config.get(CONFIG_FILE),
    }
    added = [(flag, _shown(path)) for flag, path in files.items() if path and flag not in own[:end]]
    own[end:end] = (word for pair in added for word in pair)
    return shlex.join(["sgxbench", *own])


def pasteable(line: str) -> str:
    return command(*shlex.split(line)[1:])


def _shown(path: Path) -> str:
    """A report is passed on, so it has none of its author's folders."""
    return path.name if site().static else str(path.absolute())
