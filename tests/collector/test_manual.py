import re
import subprocess
from pathlib import Path

import click
import pytest

from sgxbench.cli.main import main
from sgxbench.definitions import load_catalogue

DOCS = Path(__file__).parents[2] / "docs"
PAGES = sorted(
    [*DOCS.glob("**/*.md"), *DOCS.parent.glob("*.md"), *DOCS.parent.glob("examples/*/*.md")]
)
CONTEXT = click.Context(main)


@pytest.mark.parametrize("name", main.list_commands(CONTEXT))
def test_a_commands_section_has_exactly_its_options(name):
    manual = (DOCS / "reference/commands.md").read_text()
    section = re.search(rf"^## {name}\n+```\n(.*?)```", manual, re.MULTILINE | re.DOTALL)
    assert section, f"docs/reference/commands.md has no section for {name}"

    command = main.get_command(CONTEXT, name)
    commands = [command, *getattr(command, "commands", {}).values()]
    options = {flag for one in commands for each in one.params for flag in each.opts}
    assert set(re.findall(r"--[a-z-]+", section[1])) == {o for o in options if o.startswith("--")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in slugs, f"{path}#{anchor}"


def test_the_guides_suite_loads_and_compiles(tmp_path):
    guide = (DOCS / "architecture.md").read_text()
    files = re.findall(r"^`suites/(sum/\S+)`.*?```\w+\n(.*?)```", guide, re.MULTILINE | re.DOTALL)
    (tmp_path / "sum").mkdir()
    for name, text in files:
        (tmp_path / name).write_text(text)
    assert list(load_catalogue(tmp_path).figures) == ["sum-size"]
    compiler = ["c++", "-std=c++20", "-fsyntax-only", "-I", DOCS.parent / "suites"]
    subprocess.run([*compiler, tmp_path / "sum/sum.cpp"], check=True)
