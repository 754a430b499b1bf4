"""A command as a benchmark. docs/suites/commands.md has an example."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from sgxbench._settings import AsProcess, InEnclave, all_settings
from sgxbench.definitions._gramine import GRAMINE, GramineTable
from sgxbench.definitions.parameters import Parameter
from sgxbench.definitions.table import Table
from sgxbench.errors import UsageError, _known
from sgxbench.records import Value

PLACEHOLDER = re.compile(r"\{([\w-]+)\}")
_GIVEN = ("folder", "cache", "python", "setting")
_RESERVED = (*_GIVEN, "benchmark", "command", "phase", "only_in", "memory_node")


def _with_one_group(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groups
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    if groups != 1:
        raise ValueError(
            f"{pattern!r} has {groups} groups: put one pair of parentheses around the value, "
            "and write any other as (?:...)"
        )
    return pattern


def _as_words(written: object) -> object:
    if isinstance(written, str):
        raise ValueError('write a list of words, such as ["./engine", "--fast"]: no shell runs it')
    return written


Pattern = Annotated[str, AfterValidator(_with_one_group)]
_Word = Annotated[str, Field(pattern=r"^[^\x00]*$")]
_Words = Annotated[list[_Word], Field(min_length=1), BeforeValidator(_as_words)]


class Answer(Table):
    """How a command's output is checked."""

    pattern: Pattern = r"^[ \t]*(\S(?:.*\S)?)"
    """Where the answer is. By default it is the last line that has text."""
    expected: Value | None = None
    """The right answer. Without it, that is what the set-up printed."""


class CommandKeys(Table):
    """The keys of a `[benchmark.NAME]` table that only a command has."""

    command: _Words | None = None
    """The words to run, in the suite's folder and with no shell. `{NAME}` is a parameter's
    value."""
    setup: _Words | None = None
    """A command that runs before each repetition, off the clock."""
    own_enclave: dict[str, _Words] = {}
    """By setting, the command that its author says runs there."""
    timeout: float = Field(default=600, gt=0, le=10**6)
    """The seconds that a command and its set-up may each take."""
    answer: Answer | None = None
    program: list[_Word] = []
    """Shell patterns for further files of a command's program, which its digest covers."""
    gramine: GramineTable = GramineTable()


class Command(CommandKeys):
    """With the folder in which it runs."""

    command: _Words
    folder: Path

    @property
    def settings(self) -> tuple[str, ...]:
        return tuple(
            each.name
            for each in all_settings()
            if isinstance(each.launcher, AsProcess) or each.name in (GRAMINE, *self.own_enclave)
        )

    @property
    def lines(self) -> list[list[str]]:
        """Each command line that may be measured."""
        return [self.command, *self.own_enclave.values()]

    @property
    def placeholders(self) -> set[str]:
        return _named_in(word for line in (*self.lines, self.setup or ()) for word in line)

    def check_against(self, params: Mapping[str, Parameter]) -> None:
        in_enclave = [each.name for each in all_settings() if isinstance(each.launcher, InEnclave)]
        for setting in self.own_enclave:
            _known("setting for own_enclave", setting, in_enclave)
        if self.answer and self.answer.expected is None and not self.setup:
            raise UsageError("the answer needs `expected`, or a `setup` that prints it")
        used = self.placeholders | _named_in([str(self.answer and self.answer.expected)])
        for name, parameter in params.items():
            if not re.fullmatch(r"\w[\w-]*", name):
                raise UsageError(f"bad name {name!r} of a parameter: use letters, digits, _ and -")
            if parameter.type == "file" and name in _named_in(line[0] for line in self.lines):
                raise UsageError(f"make {name!r} a choice, so that the program's digest is known")
            if name in _RESERVED:
                raise UsageError(f"{name!r} has a meaning of its own: rename the parameter")
            # Or every point of a grid would measure the same thing, under different labels.
            if name not in used and parameter.type not in ("threads", "nodes", "epcs"):
                raise UsageError(f"nothing uses the parameter {name!r}: put {{{name}}} in a word")


def filled(text: str, values: Mapping[str, Value]) -> str:
    """Braces around any other name stay, as awk and the shell have their own."""
    return PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), text)


def _named_in(words: Iterable[str]) -> set[str]:
    return {name for word in words for name in PLACEHOLDER.findall(word)}
