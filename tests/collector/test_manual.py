import re
from pathlib import Path

import click
import pytest

from sgxbench.cli.main import main

DOCS = Path(__file__).parents[2] / "docs"
CONTEXT = click.Context(main)


@pytest.mark.parametrize("name", main.list_commands(CONTEXT))
def test_a_commands_section_has_exactly_its_options(name):
    manual = (DOCS / "commands.md").read_text()
    section = re.search(rf"^## {name}\n+```\n(.*?)```", manual, re.MULTILINE | re.DOTALL)
    assert section, f"docs/commands.md has no section for {name}"

    options = {flag for each in main.get_command(CONTEXT, name).params for flag in each.opts}
    assert set(re.findall(r"--[a-z-]+", section[1])) == {o for o in options if o.startswith("--")}
