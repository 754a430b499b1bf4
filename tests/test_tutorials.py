"""The tutorials' commands are read out of their pages and run, and must print what is shown."""

import contextlib
import os
import re
import shlex
import subprocess
import sys
import urllib.request
from pathlib import Path

import click
import pytest

from sgxbench.cli.main import main
from sgxbench.definitions import load_catalogue

ROOT = Path(__file__).parents[1]
TUTORIALS = ROOT / "docs/tutorials"
PAGES = [ROOT / "README.md", ROOT / "ARTIFACT.md", *sorted(TUTORIALS.glob("*.md"))]
AUTHORS = ROOT.parent / "shared/data/edbt-2025"
IN_THEIR_LAYOUT = (
    "mode,flags,alg,materialize,threads,size_r,size_s,init_core,dynamic_enclave,mitigation,"
    "measurement,value\n"
    "native,FORCE_2_PHASES,RHO,False,1,1000.0,3000.0,0,False,False,throughput,0.002\n"
)
# What keeps a command short. `make artifact` gets its profile from the environment.
SHORTER = {
    "sgxbench ratio": "sgxbench ratio --blocks 2 --warm-up 0",
    "sgxbench run": "sgxbench run --profile smoke",
}
DATES = r"\d{4}-\d\d-\d\dT"
NUMBERS = r"[0-9a-f-]{36}|\d[\d.]*(e[+-]\d+)?( [mµ]?s\b)?"


def commands_of(page):
    """Each command of the page's blocks, with the lines of output shown under it."""
    found = []
    for kind, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S):
        assert kind in ("sh", "console"), f"a block of {page.name} would go untested"
        for line in block.splitlines():
            if kind == "sh" or line.startswith("$ "):
                found.append((line.removeprefix("$ "), []))
            elif line not in ("", "..."):
                found[-1][1].append(line)
    return found


def assert_shown(shown, printed, varying):
    """The lines shown were printed, in that order, but for what varies and for spacing."""

    def shape(line):
        return " ".join(re.sub(varying, "#", line).split())

    lines = map(shape, printed.splitlines())
    for line in shown:
        assert shape(line) in lines, f"{line!r} is not in:\n{printed}"


class Terminal:
    """A shell in a checkout that is already built."""

    def __init__(self, folder):
        self.folder, self.exports = folder, []
        for name in ("Makefile", "cmake", "docker", "examples", "suites"):
            (folder / name).symlink_to(ROOT / name)
        (folder / ".venv").symlink_to(sys.prefix)
        # Nothing of an enclosing `make test` comes along, nor its PATH.
        kept = ("SGX", "XDG_", "HOME", "TMPDIR", "LANG", "LD_")
        self.env = {name: value for name, value in os.environ.items() if name.startswith(kept)}
        self.env |= {"PATH": os.defpath, "PROFILE": "smoke", "RUNTIME": "host"}
        self.env |= {"MAKE": "make --assume-old=build-for-host", "SGXBENCH_HOST": "vm"}

    def type(self, command):
        words = shlex.split(command)
        if words[0] == "export":
            self.exports.append(command)
        elif words[0] == "xdg-open":
            assert "sgxbench" in (self.folder / words[1]).read_text()
        elif words[:2] == ["git", "clone"]:
            self.clone(self.folder / words[-1])
        elif words[:2] == ["sgxbench", "serve"]:
            with self.started(f"{command} --port 0") as server:
                direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                with direct.open(server.stdout.readline().strip(), timeout=300) as reply:
                    assert b"Findings" in reply.read()
        else:
            with self.started(command) as process:
                printed, said = process.communicate(timeout=600)
            assert process.returncode == 0, f"{command}: {said}"
            return printed
        return ""

    @contextlib.contextmanager
    def started(self, command):
        for start, shorter in SHORTER.items():
            command = re.sub(f"^{start}", shorter, command)
        script = "\n".join([*self.exports, f"exec {command}"])
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(["bash", "-c", script], cwd=self.folder, env=self.env, **pipes) as it:
            try:
                yield it
            finally:
                it.terminate()

    def clone(self, folder):
        """With no network: the authors' files where they are at hand, or else one like theirs."""
        if AUTHORS.is_dir():
            folder.symlink_to(AUTHORS)
        else:
            folder.mkdir()
            (folder / "RHO-phases.csv").write_text(IN_THEIR_LAYOUT)


@pytest.fixture
def terminal(tmp_path):
    return Terminal(tmp_path)


def test_evaluate_the_artifact(terminal):
    for command, shown in commands_of(TUTORIALS / "artifact.md"):
        printed = terminal.type(command)
        if command == "make artifact":
            # The smoke profile decides nothing, so it has no table.
            frame = [line for line in shown if re.match(r"\w+ \(measured\)|Report:|Next:", line)]
            assert len(frame) == 3
            assert_shown(frame, printed, r"(?<=claims:).*|(?<=make artifact).*")
        elif AUTHORS.is_dir():
            assert_shown(shown, printed, DATES)
        elif shown:
            assert "edbt-2025-authors" in printed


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
