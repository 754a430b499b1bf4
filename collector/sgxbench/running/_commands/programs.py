"""The digest of a program that is not ours, as a fact: a rebuild can move its numbers."""

from __future__ import annotations

import glob
import hashlib
import itertools
import json
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from sgxbench.definitions import Benchmark
from sgxbench.definitions._commands import PLACEHOLDER, Command, filled
from sgxbench.definitions._gramine import GRAMINE
from sgxbench.errors import WorkError
from sgxbench.running._gramine_tools import gramine_version
from sgxbench.running.process import NoResultError

# Any other argument may be data, or a file that the command writes.
_CODE = (".py", ".sh", ".sql", ".jar", ".js", ".rb", ".pl", ".lua", ".jl", ".R", ".wasm")


def program_facts(benchmarks: Iterable[Benchmark]) -> dict[str, str]:
    """The paths do not count, so that a suite may move."""
    facts = {}
    for benchmark in benchmarks:
        if command := benchmark.command:
            lines, files = command.lines, set(_files(benchmark, command))
            if GRAMINE in benchmark.settings:
                if extension := command.gramine.extension:
                    lines.append([json.dumps(extension, sort_keys=True)])
                if GRAMINE not in facts:
                    with suppress(NoResultError):
                        facts[GRAMINE] = gramine_version()
        elif benchmark.script and benchmark.outside:
            lines, files = [], set(benchmark.script.parent.glob("*.py"))
        else:
            continue
        whole = repr((lines, sorted(filter(None, map(_digest_of, files)))))
        facts[f"program.{benchmark.name}"] = hashlib.sha256(whole.encode()).hexdigest()[:16]
    return facts


def require_same_program(benchmark: Benchmark, facts: Mapping[str, str]) -> None:
    if changed := dict(program_facts([benchmark]).items() - facts.items()):
        if GRAMINE in changed:
            raise WorkError(f"Gramine became {changed[GRAMINE]!r} during the run: start again")
        raise WorkError(
            f"the program of {benchmark.name} changed while it was measured, so its numbers would "
            "be mislabelled: build it beforehand, and not in its set-up. Then start again"
        )


def _files(benchmark: Benchmark, command: Command) -> Iterator[Path]:
    patterns = list(command.program)
    for program, *arguments in command.lines:
        for name in _spellings(benchmark, program):
            patterns.append(name if "/" in name else glob.escape(shutil.which(name) or ""))
        for word in arguments:
            patterns += [name for name in _spellings(benchmark, word) if name.endswith(_CODE)]
    for pattern in filter(None, patterns):
        # Path.glob takes no absolute pattern.
        names = glob.glob(pattern, root_dir=command.folder, recursive=True)  # noqa: PTH207
        yield from (command.folder / name for name in names)


def _spellings(benchmark: Benchmark, word: str) -> Iterator[str]:
    """As shell patterns: one for each choice, with a star for any other parameter."""
    known = {name: each.choices or ["*"] for name, each in benchmark.params.items()}
    known |= {"python": [glob.escape(sys.executable)], "setting": list(benchmark.settings)}
    names = sorted(known.keys() & PLACEHOLDER.findall(word))
    for values in itertools.product(*(known[name] for name in names)):
        yield filled(glob.escape(word), dict(zip(names, values, strict=True)))


def _digest_of(path: Path) -> str | None:
    with suppress(OSError):
        if path.is_file():
            state = path.stat()
            return _read_digest(path, state.st_ino, state.st_size, state.st_ctime_ns)
    return None


@cache
def _read_digest(path: Path, *version: int) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
