"""A command that was typed after `ratio --`, as a benchmark."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from sgxbench._units import base_unit, has_direction, metric_for
from sgxbench.definitions._gramine import typed_table
from sgxbench.definitions.benchmarks import Benchmark, BenchmarkTable, _benchmark_of
from sgxbench.definitions.table import blame
from sgxbench.errors import UsageError, _refusing


def typed_benchmark(
    words: Sequence[str],
    grid: Mapping[str, Sequence[str]],
    setup: str | None,
    pattern: str | None,
    unit: str | None,
    expect: str | None,
    gramine: Sequence[str] = (),
    better: str | None = None,
) -> Benchmark:
    """It runs in the current folder, and belongs to no suite."""
    if (pattern is None) != (unit is None):
        raise UsageError(
            "--pattern and --unit go together, as in --pattern 'took (\\S+)' --unit ms"
        )
    if unit and not (better or has_direction(base_unit(unit)[0])):
        raise UsageError(
            f"{unit!r} does not say which way is better: give --better higher or lower"
        )
    if better and not unit:
        raise UsageError("--better is for the value of --pattern")
    for name, values in grid.items():
        if len({each.strip().lower() for each in values}) < len(set(values)):
            raise UsageError(f"two values of {name} differ only in case or spaces: {values!r}")
    with _refusing(f"bad value {setup!r} for --setup: ", ValueError):
        keys: dict[str, object] = {
            "command": list(words),
            "setup": shlex.split(setup or "") or None,
            "gramine": typed_table(gramine),
        }
    keys["params"] = {
        name: {"type": "choice", "help": "", "default": values[0], "choices": [*map(_key, values)]}
        for name, values in grid.items()
    }
    if unit is not None:
        metric = metric_for(base_unit(unit)[0])
        way = {"better": better} if better else {}
        keys["metrics"] = {metric: {"unit": unit, "title": metric, "pattern": pattern, **way}}
    if expect is not None:
        keys["answer"] = {"expected": expect.strip()}
    name = f"command/{Path(words[0]).name}"
    with blame(Path("the command")):
        table = BenchmarkTable.model_validate({"title": name, "summary": "", **keys})
        return _benchmark_of(name, Path.cwd(), table, outside=True).model_copy(update={"suite": ""})


def _key(text: str) -> int | str:
    """A whole number is one, unless that would change how the command sees it."""
    whole = text.isascii() and text.isdigit() and len(text) < 19
    return int(text) if whole and str(int(text)) == text else text
