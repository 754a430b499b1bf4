"""What a release offers, as lines of `KIND SUBJECT: WORDS`, and what breaks such a line.

Each release has one file here, which is never edited. To pin a later one, first have `answers.py`
ask for its new outputs. Then run this from the root of that release's checkout:

    .venv/bin/python -m tests.released.snapshot > tests/released/COMMIT.txt

A `call` is written as Python writes a signature, with `=` for a default. A `tuple` and a `default`
stay as they are, and `columns` may grow only at the end. Any other line may only gain words.
"""

import os
import re
from inspect import Parameter
from pathlib import Path
from tempfile import TemporaryDirectory

from . import answers, commands, names


def parse(text):
    lines = (line.partition(": ") for line in text.splitlines())
    return {subject.removesuffix(":"): words.split() for subject, _, words in lines}


def released_lines():
    """Those of every release, so a subject may come twice."""
    texts = (
        path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parent.glob("*.txt"))
    )
    return [line for text in texts for line in parse(text).items()]


def breaks(released, today):
    return [
        f"{subject}: was `{' '.join(old)}`, and "
        + (f"is `{' '.join(today[subject])}`" if subject in today else "is gone")
        for subject, old in released
        if not _is_kept(subject.split()[0], old, today.get(subject))
    ]


def _is_kept(kind, old, new):
    if new is None:
        return kind == "choices"  # The option takes any text, or else its own line breaks.
    if kind == "call":
        return _takes_every_call(_parameters(old), _parameters(new))
    if kind in ("tuple", "default"):
        return old == new
    if kind == "columns":
        return old == new[: len(old)]
    return set(old) <= set(new)


def _parameters(words):
    found = {}
    kind = Parameter.POSITIONAL_ONLY if "/" in words else Parameter.POSITIONAL_OR_KEYWORD
    for word in words:
        if word == "/":
            kind = Parameter.POSITIONAL_OR_KEYWORD
        elif word in ("*", "*args"):
            kind = Parameter.KEYWORD_ONLY
        if word not in ("/", "*"):
            own = {"*args": Parameter.VAR_POSITIONAL, "**kwargs": Parameter.VAR_KEYWORD}.get(
                word, kind
            )
            found[word.rstrip("=")] = own, word.endswith("=") or word.startswith("*")
    return found


def _takes_every_call(old, new):
    old_order, new_order = (
        [name for name, (kind, _) in each.items() if kind < Parameter.KEYWORD_ONLY]
        for each in (old, new)
    )
    if old_order != new_order[: len(old_order)] or not old.keys() <= new.keys():
        return False
    for name, (kind, optional) in new.items():
        old_kind, was_optional = old.get(name, (kind, True))
        if was_optional and not optional:
            return False
        if kind not in (old_kind, Parameter.POSITIONAL_OR_KEYWORD):
            return False
    return True


def undocumented(released, today, manual):
    """The public modules, names and methods that are in no release and not in the manual."""
    had, new = set(_python_names(released)), []
    for name, spelling in _python_names(today.items()).items():
        owner = name.rpartition(".")[0]
        # What a new module holds is judged name by name, and a new class's methods come with it.
        is_judged = spelling == name or owner in had
        if name not in had and is_judged and not re.search(rf"\b{re.escape(spelling)}\b", manual):
            new.append(name)
    return new


def _python_names(lines):
    """Each full name, and how the manual must spell it: in full, or a method as `Class.method`."""
    found = {}
    for subject, words in lines:
        kind, _, name = subject.partition(" ")
        if kind == "module":
            found |= {each: each for each in (name, *(f"{name}.{word}" for word in words))}
        elif kind == "call" and re.fullmatch(r"[\w.]+\.[a-zA-Z]\w*", name):
            found.setdefault(name, ".".join(name.split(".")[-2:]))
    return found


if __name__ == "__main__":
    earlier = released_lines()
    with TemporaryDirectory() as folder:
        os.chdir(folder)  # Away from the user's sgxbench.toml.
        offered = commands.offered() | answers.offered(Path(folder)) | names.offered(earlier)
    for subject, words in offered.items():
        print(f"{subject}:", *words)
