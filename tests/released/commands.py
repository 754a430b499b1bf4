"""The commands, the Makefile's targets and the environment variables."""

import re
from pathlib import Path

import click

from sgxbench.cli.main import main

from .names import PACKAGES

_VARIABLE = r'"((?:SGXBENCH|SGX(?=_SDK")|SDK)_[A-Z_0-9]+)"'


def offered():
    makefile = (PACKAGES[0].parents[1] / "Makefile").read_text()
    source = "".join(path.read_text() for package in PACKAGES for path in package.rglob("*.py"))
    return {
        **make_lines(makefile),
        "environment variables": sorted(set(re.findall(_VARIABLE, source))),
        **dict(command_lines("sgxbench", main)),
    }


def make_lines(makefile):
    # A user's variable is exported, has a default, or is used only if it is set.
    variables = re.findall(
        r"(?m)^export (.*)|^(\w+) \?=|\$\((?:if |foreach \w+,)\$\((\w+)\)", makefile
    )
    return {
        "make targets": sorted(set(re.findall(r"(?m)^([a-z][a-z-]*):(?!=)", makefile))),
        "make variables": sorted({name for each in variables for name in "".join(each).split()}),
    }


def command_lines(name, command, parent=None):
    context = click.Context(command, parent, **command.context_settings)
    arguments, flags, details = [], [], {}
    for param in command.get_params(context):
        default = "" if param.required else "="
        if isinstance(param, click.Argument):
            # A user never types an argument's name.
            spellings, words = [f"#{len(arguments) + 1}"], []
            arguments.append(spellings[0] + default)
        else:
            spellings = sorted(param.opts + param.secondary_opts)
            flags += [spelling + default for spelling in spellings]
            words = ["flag"] if param.is_flag else ["value"]
            words += ["flag"] if param._flag_needs_value else []
        words += ["many"] if param.multiple or param.nargs == -1 else []
        variables = [param.envvar] if isinstance(param.envvar, str) else param.envvar or []
        for spelling in spellings:
            for word in words + [f"${variable}" for variable in variables]:
                details.setdefault(f"takes {name} {word}", []).append(spelling)
            fixed = param.default[0] if isinstance(param.default, list) else param.default
            if fixed and isinstance(fixed, str | int | float | Path):
                details[f"default {name} {spelling}"] = [str(fixed)]
            if isinstance(param.type, click.Choice):
                details[f"choices {name} {spelling}"] = [*map(str, param.type.choices)]
    yield f"call {name}", [*arguments, "*", *flags]
    yield from details.items()
    if isinstance(command, click.Group):
        for each in command.list_commands(context):
            yield from command_lines(f"{name} {each}", command.get_command(context, each), context)
