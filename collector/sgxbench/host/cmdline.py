"""The kernel's command line, made fit for a public report.

Command lines carry passwords, tokens and addresses under names that nobody can list. So the
list is of the values to keep, and every other value is left out.
"""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from sgxbench.small_files import _own_data

HIDDEN = "..."

_MOVES_A_NUMBER = _own_data("host/cmdline.toml")["moves_a_number"].split()
_SWITCH = re.compile(r"\d|on|off|yes|no|y|n|true|false|auto|force", re.IGNORECASE)
_WORD = re.compile(r'(?:[^\s"]|"[^"]*"?)+')


def public_cmdline(cmdline: str) -> str:
    words = []
    for word in _WORD.findall(cmdline):
        if word == "--":  # The rest is init's arguments, not the kernel's.
            break
        name, equals, value = word.replace('"', "").partition("=")
        # The kernel takes - and _ in a name as the same.
        known = any(fnmatchcase(name.replace("-", "_"), pattern) for pattern in _MOVES_A_NUMBER)
        kept = known or not value or _SWITCH.fullmatch(value)
        words.append(name + equals + (value if kept else HIDDEN))
    return " ".join(words)
