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

from sgxbench._telling import say
from sgxbench.definitions import Benchmark
from sgxbench.definitions._commands import PLACEHOLDER, filled
from sgxbench.definitions._gramine import GRAMINE
from sgxbench.errors import WorkError
from sgxbench.running._gramine_tools import gramine_version
from sgxbench.running.process import NoResultError

# Any other argument may be data, or a file that the command writes.
_CODE = (".py", ".sh", ".sql", ".jar", ".js", ".rb", ".pl", ".lua", ".jl", ".R", ".wasm")
_say_once = cache(say)


def program_facts(benchmarks: Iterable[Benchmark]) -> dict[str, str]:
    """The paths do not count, so that a suite may move."""
    facts = {}
    for benchmark in benchmarks:
        texts: list[object] = []
        if command := benchmark.command:
            read = sorted(
                (m.pattern, m.printed_in or "") for m in benchmark.metrics.values() if m.pattern
            )
            texts += [command.lines, command.setup, read]
            if GRAMINE in benchmark.settings:
                if extension := command.gramine.extension:
                    texts.append(json.dumps(extension, sort_keys=True))
                if GRAMINE not in facts:
                    with suppress(NoResultError):
                        facts[GRAMINE] = gramine_version()
        elif not (benchmark.script and benchmark.outside):
            continue
        whole = repr((texts, sorted(filter(None, map(_digest_of, _files(benchmark))))))
        facts[f"program.{benchmark.name}"] = hashlib.sha256(whole.encode()).hexdigest()[:16]
    return facts


def require_same_program(benchmark: Benchmark, facts: Mapping[str, str]) -> None:
    """Raises NoResultError, since the number would be mislabelled."""
    if changed := dict(program_facts([benchmark]).items() - facts.items()):
        if GRAMINE in changed:
            raise WorkError(f"Gramine became {changed[GRAMINE]!r} during the run: start again")
        files = [path for path in _files(benchmark) if path.is_file()]
        newest = max(files, key=lambda path: path.stat().st_ctime_ns, default=benchmark.name)
        raise NoResultError(
            "failed",
            f"its program changed while it was measured, last of all {str(newest)!r}: "
            "build it beforehand, and give no output the name of a script",
        )


def _files(benchmark: Benchmark) -> set[Path]:
    if not (command := benchmark.command):
        return set(benchmark.script.parent.glob("*.py") if benchmark.script else ())
    patterns = []
    for program, *arguments in filter(None, (*command.lines, command.setup)):
        for name in _spellings(benchmark, program):
            patterns.append(name if "/" in name else glob.escape(shutil.which(name) or ""))
        for word in arguments:
            patterns += [name for name in _spellings(benchmark, word) if name.endswith(_CODE)]
    files = set()
    for pattern in filter(None, (*patterns, *command.program)):
        # Path.glob takes no absolute pattern.
        names = glob.glob(pattern, root_dir=command.folder, recursive=True)  # noqa: PTH207
        if not names and pattern in command.program:
            _say_once(f"warning: no file is {pattern!r}, which {benchmark.name} lists in `program`")
        files |= {command.folder / name for name in names if "__pycache__" not in name}
    return files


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
