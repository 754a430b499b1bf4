"""Commands that work when pasted: each names the store and the configuration of the page.

In a template, `parts.command("confirm", finding.id)` shows one, and `line | pasteable` completes a
line that is already quoted. A command that is only mentioned is `parts.mention("compare")`.
"""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from flask import current_app

from sgxbench.cli._pasting import from_here, program_from_here
from sgxbench_dashboard.server._site import site

CONFIG_FILE = "SGXBENCH_CONFIG_FILE"
"""The key, in the app's configuration, of the sgxbench.toml that it was started with."""
PROGRAM = "SGXBENCH_PROGRAM"
"""That of the program's own path, if its name alone would not start it."""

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
    if container := _container():
        return f"{container} {shlex.join(own)}"
    program = current_app.config.get(PROGRAM)
    first = program_from_here(program) if site().static else str(program or "sgxbench")
    return shlex.join([first, *own])


def pasteable(line: str) -> str:
    return command(*shlex.split(line)[1:])


def where_to_paste() -> str:
    """The folder that a report's commands are for."""
    if _container():
        return "the folder in which it was made, with Docker"
    if _is_beside_the_store():
        return f"the folder that holds its store, {site().db.name}"
    return f"the folder in which it was made, where its store is {from_here(site().db)}"


def _container() -> str | None:
    """How `docker/sgxbench` was typed, if the report is made in its container."""
    return os.environ.get("SGXBENCH_STARTED_AS")


def _is_beside_the_store() -> bool:
    """A report is passed on, so it names its author's folders only where a command needs them."""
    return not current_app.config.get(PROGRAM) and Path(from_here(site().db)).is_absolute()


def _shown(path: Path) -> str:
    if not site().static or _container():
        return str(path.absolute())
    return path.name if _is_beside_the_store() else from_here(path)
