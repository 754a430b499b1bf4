"""An experiment: a grid of benchmarks and parameters, in each profile."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from sgxbench.definitions.benchmarks import SETTINGS as SETTINGS
from sgxbench.definitions.benchmarks import Benchmark, OwnSource
from sgxbench.definitions.table import Table
from sgxbench.errors import UsageError, _known
from sgxbench.records import Params, Source, Value

_DEFAULT_BLOCKS = {"smoke": 2, "quick": 5, "claims": 10, "paper": 10}
PROFILES = tuple(_DEFAULT_BLOCKS)
_EVALUATION = "evaluation"
"""A profile with no grid of its own: it spends a set time on points of `quick` and `claims`."""
_RUN_PROFILES = (*PROFILES, _EVALUATION)
_MOST_POINTS = 10_000

Grid = dict[str, Value | Annotated[list[Value], Field(min_length=1)]]


@dataclass(frozen=True)
class Point:
    """A benchmark with a value for every parameter. `threads` may still be `all`."""

    benchmark: str
    params: Params
    only_in: tuple[str, ...] = SETTINGS
    """The settings in which it has a meaning."""


class ProfileTable(Table):
    """What one profile changes in an experiment."""

    grid: Grid = {}
    """Replaces these keys of the experiment's `grid`."""
    cases: list[Grid] | None = None
    """Replaces `cases`. An empty list leaves the experiment out of the profile."""
    without: list[str] = []
    """Settings to leave out, unless `--setting` names them."""
    blocks: int | None = Field(default=None, ge=1)
    """By default 2 for `smoke`, 5 for `quick`, and 10 for `claims` and `paper`."""


class ExperimentTable(Table):
    """An `[experiment.NAME]` table. Its own values are the paper's."""

    title: str
    benchmark: str | None = None
    """Required, unless `grid` or `cases` has a key `benchmark`."""
    settings: list[str] = Field(default=["plain", "ssbd", "sgx"], min_length=1)
    """Where each case runs. For a command the default is all of its settings."""
    grid: Grid = {}
    """Parameters, each with a value or a list. Lists are crossed, the first slowest."""
    cases: list[Grid] = [{}]
    """Further grids, each crossed with `grid`, with which they share no key. `only_in` lists the
    settings in which a case has a meaning."""
    smoke: ProfileTable = ProfileTable()
    quick: ProfileTable = ProfileTable()
    paper: ProfileTable = ProfileTable()


@dataclass(frozen=True)
class Experiment:
    """An experiment, with its points and its number of blocks by profile."""

    name: str
    suite: str
    title: str
    settings: tuple[str, ...]
    left_out: Mapping[str, tuple[str, ...]]
    """By profile, the settings that it leaves out to save time."""
    points: Mapping[str, tuple[Point, ...]]
    blocks: Mapping[str, int]
    source: OwnSource = "measured"

    def belongs_to(self, source: Source) -> bool:
        """Whether a run from that source could have it."""
        return (self.source == "modelled") == (source == "modelled")


def expand(
    name: str, suite: str, table: ExperimentTable, benchmarks: Mapping[str, Benchmark]
) -> Experiment:
    """Spells out every profile, so that a mistake in any of them shows on loading."""
    points, blocks, left_out = {}, {}, {}
    for profile in PROFILES:
        # The catalogue narrows `claims` to the points that the claims need.
        changes: ProfileTable = getattr(table, "paper" if profile == "claims" else profile)
        points[profile] = tuple(dict.fromkeys(_points(table, changes, benchmarks)))
        left_out[profile] = known_settings(changes.without)
        blocks[profile] = changes.blocks or _DEFAULT_BLOCKS[profile]
    used = [benchmarks[point.benchmark] for each in points.values() for point in each]
    if len({(each.source, each.script, each.command is None) for each in used}) > 1:
        raise UsageError(
            "its benchmarks differ in source or script, or only some are commands: "
            "give each its own experiment"
        )
    source, settings = used[0].source if used else "measured", known_settings(table.settings)
    if used and used[0].command:
        able = [setting for setting in SETTINGS if any(setting in each.settings for each in used)]
        wanted = settings if "settings" in table.model_fields_set else able
        settings = tuple(_known("setting for a command", each, able) for each in wanted)
    return Experiment(name, suite, table.title, settings, left_out, points, blocks, source)


def known_settings(names: Value | Sequence[Value]) -> tuple[str, ...]:
    """The names, without repeats. An unknown one is refused."""
    listed = [names] if isinstance(names, Value) else names
    return tuple(dict.fromkeys(_known("setting", name, SETTINGS) for name in listed))


def _points(
    table: ExperimentTable, changes: ProfileTable, benchmarks: Mapping[str, Benchmark]
) -> Iterator[Point]:
    grid, count = table.grid | changes.grid, 0
    for case in table.cases if changes.cases is None else changes.cases:
        if both := sorted(case.keys() & grid.keys()):
            raise UsageError(f"{both[0]!r} is in both cases and grid: keep it in one of them")
        axes = case | grid
        only_in = known_settings(axes.pop("only_in", SETTINGS))
        lists = [value if isinstance(value, list) else [value] for value in axes.values()]
        if (count := count + math.prod(map(len, lists))) > _MOST_POINTS:
            raise UsageError(f"it has more than the limit of {_MOST_POINTS:,} points")
        for values in itertools.product(*lists):
            written = dict(zip(axes, values, strict=True))
            name = written.pop("benchmark", table.benchmark)
            if name is None:
                raise UsageError("no benchmark: name one in the experiment, its grid or its cases")
            benchmark = benchmarks[_known("benchmark", name, benchmarks)]
            able = tuple(setting for setting in only_in if setting in benchmark.settings)
            yield Point(benchmark.name, benchmark.resolve(written), able)
