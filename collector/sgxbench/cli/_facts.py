"""`--fact NAME=VALUE`, by which users add facts of their own to a run's environment."""

from __future__ import annotations

import re

import click

from sgxbench.errors import UsageError, _refusing
from sgxbench.formats.fields import checked_name

# A dot sets apart the families of facts that sgxbench records itself.
_NAME = re.compile(r"[a-z][a-z0-9_-]{0,63}")


def _facts(context: click.Context, option: click.Parameter, words: list[str]) -> dict[str, str]:
    facts: dict[str, str] = {}
    for word in words:
        name, equals, text = word.partition("=")
        bad = f"bad value {word!r:.200} for --fact: "
        if not equals:
            raise UsageError(f"{bad}write NAME=VALUE, such as commit=abc123")
        if not _NAME.fullmatch(name):
            raise UsageError(
                f"{bad}its name must be a word of up to 64 lower-case letters, digits, _ and -, "
                "such as commit or engine_version"
            )
        with _refusing(f"{bad}after the = it needs ", ValueError):
            value = checked_name(text)
        if facts.setdefault(name, value) != value:
            raise UsageError(
                f"the fact {name!r} is given twice, as {facts[name]!r} and {value!r}: keep one"
            )
    return facts


fact_option = click.option(
    "--fact",
    "facts",
    multiple=True,
    callback=_facts,
    metavar="NAME=VALUE",
    help="A fact of your own about the run, such as commit=abc123. May be repeated.",
)
