"""The tutorials' commands are read out of their pages and run, and must print what is shown.

The artifact's tutorial is the start of the journey in test_evaluator.py.
"""

import re
import shlex

import click
import pytest

from sgxbench.cli.main import main
from sgxbench.definitions import load_catalogue

from .terminal import DATES, ROOT, TUTORIALS, Terminal, assert_shown, commands_of

PAGES = [ROOT / "README.md", ROOT / "ARTIFACT.md", *sorted(TUTORIALS.glob("*.md"))]
NUMBERS = r"[0-9a-f-]{36}|\d[\d.]*(e[+-]\d+)?( [mµ]?s\b)?"


@pytest.fixture
def terminal(tmp_path):
    return Terminal(tmp_path)


def test_measure_your_own_program(terminal):
    for command, shown in commands_of(TUTORIALS / "own-program.md"):
        assert_shown(shown, terminal.type(command), rf"; .* skipped(?=,)|{NUMBERS}")


def test_rule_on_a_release(terminal):
    for command, shown in commands_of(TUTORIALS / "release.md"):
        assert_shown(shown, terminal.type(command), DATES)


def test_the_readme_shows_the_tutorials_verdicts_with_the_papers_values():
    shown = dict(commands_of(ROOT / "README.md"))["make artifact"]
    assert set(shown) <= set(dict(commands_of(TUTORIALS / "artifact.md"))["make artifact"])
    claims = load_catalogue().claims
    rows = [re.split(r"  +", line.strip()) for line in shown if re.search(r"\d to \d", line)]
    assert len(rows) >= 3
    assert [row[1] for row in rows] == [claims[row[0]].stated for row in rows]


def test_the_labs_commands_are_the_rehearsals():
    rehearsal = "".join(path.read_text() for path in (ROOT / "tests/rehearsal").glob("*.py"))
    commands = [shlex.split(command) for command, _ in commands_of(TUTORIALS / "lab.md")]
    provisions = [words[2:] for words in commands if words[:2] == ["make", "provision"]]
    assert len(provisions) == 3
    for word in {word for words in provisions for word in words}:
        # The rehearsal has nobody to ask for the vault's password.
        assert f'"{word.replace("=ask", "={")}' in rehearsal
    [example] = [words[1] for words in commands if words[0] == "cp"]
    assert "microcode_release:" in (ROOT / example).read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_that_a_page_names_parses(page):
    makefile = (ROOT / "Makefile").read_text()
    spans = re.findall(r"(?<!`)`([^`\n]+)`", page.read_text())
    for command in [*spans, *(command for command, _ in commands_of(page))]:
        command = re.sub(r"^(sudo )?(\.venv/bin/)?", "", command)
        if command.startswith("make "):
            _, target, *variables = shlex.split(command, comments=True)
            assert re.search(rf"^{target}:.*##", makefile, re.M), command
            for name in (each.partition("=")[0] for each in variables):
                assert re.search(rf"^export .*\b{name}\b", makefile, re.M), command
        elif re.match(r"sgxbench(-container)? ", command):
            _, name, *words = shlex.split(command, comments=True)
            main.get_command(click.Context(main), name).make_context(name, words)
