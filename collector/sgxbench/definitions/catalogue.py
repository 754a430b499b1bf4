"""Reads every suite.toml into one catalogue."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import sgxbench
from sgxbench.definitions._headline_marks import Mark, MarkTable, resolve_mark
from sgxbench.definitions._outside import outside_folders
from sgxbench.definitions.benchmarks import Benchmark, BenchmarkTable, Metric, _benchmark_of
from sgxbench.definitions.claims import Claim, Paper, with_claimed_points
from sgxbench.definitions.config import Config
from sgxbench.definitions.experiments import Experiment, ExperimentTable, expand
from sgxbench.definitions.figures import Figure
from sgxbench.definitions.parameters import Parameter
from sgxbench.definitions.table import Table, blame, read_table
from sgxbench.errors import UsageError, WorkError, _known

_Definition = TypeVar("_Definition")


@dataclass(frozen=True)
class Suite:
    """One folder of benchmarks, experiments and figures."""

    name: str
    title: str
    summary: str
    order: int


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Everything that is defined, by name: in the order of the suites, then of their files."""

    suites: Mapping[str, Suite]
    benchmarks: Mapping[str, Benchmark]
    experiments: Mapping[str, Experiment]
    figures: Mapping[str, Figure]
    papers: Mapping[str, Paper]
    claims: Mapping[str, Claim]
    headline_marks: tuple[Mark, ...] = ()


class _SuiteFile(Table):
    title: str
    summary: str
    order: int = 1000
    params: dict[str, dict[str, Parameter]] = {}
    metrics: dict[str, dict[str, Metric]] = {}
    benchmark: dict[str, BenchmarkTable] = {}
    experiment: dict[str, ExperimentTable] = {}
    figure: dict[str, dict[str, Any]] = {}
    paper: dict[str, Paper] = {}
    claim: dict[str, dict[str, Any]] = {}
    headline: list[MarkTable] = []


def load_catalogue(directory: Path | None = None, config: Config | None = None) -> Catalogue:
    """Reads `directory/*/suite.toml`; by default, sgxbench's own suites and the user's."""
    paths = sorted((directory or _own_suites()).glob("*/suite.toml"))
    outside = [] if directory else outside_folders(config, [path.parent for path in paths])
    paths += [folder / "suite.toml" for folder in outside]
    found = {path: read_table(_SuiteFile, path) for path in paths}
    files = dict(sorted(found.items(), key=lambda item: item[1].order))

    def defined(kind: str, make: Callable[[str, Path, Any], _Definition]) -> dict[str, _Definition]:
        made: dict[str, _Definition] = {}
        for path, file in files.items():
            for name, table in getattr(file, kind).items():
                with blame(path, kind, name):
                    _extend(made, {name: make(name, path.parent, table)})
        return made

    def figure_of(name: str, folder: Path, keys: dict[str, Any]) -> Figure:
        figure = Figure.model_validate(keys)
        figure.check_against(experiments, benchmarks)
        return figure

    def claim_of(name: str, folder: Path, keys: dict[str, Any]) -> Claim:
        claim = Claim.model_validate(keys)
        _known("paper", claim.paper, papers)
        figure = figures[_known("figure", claim.figure, figures)]
        claim.check_against(experiments[figure.experiment], benchmarks)
        return claim

    # One pass a kind, since a suite may use what a later suite defines.
    params, metrics, papers = (
        defined(kind, lambda name, folder, table: table) for kind in ("params", "metrics", "paper")
    )
    benchmarks = defined("benchmark", partial(_merge, params, metrics, outside))
    experiments = defined("experiment", lambda name, at, t: expand(name, at.name, t, benchmarks))
    figures = defined("figure", figure_of)
    claims = defined("claim", claim_of)
    marks = []
    for path, file in files.items():
        for index, mark in enumerate(file.headline):
            with blame(path, "headline", str(index)):
                marks.append(resolve_mark(path.parent.name, mark, experiments, benchmarks))
    for name, experiment in experiments.items():
        own = [claim for claim in claims.values() if figures[claim.figure].experiment == name]
        experiments[name] = with_claimed_points(experiment, own, benchmarks)

    suites = [Suite(path.parent.name, f.title, f.summary, f.order) for path, f in files.items()]
    named = {suite.name: suite for suite in suites}
    return Catalogue(named, benchmarks, experiments, figures, papers, claims, tuple(marks))


def _own_suites() -> Path:
    # In a checkout the source files are read, so that an edit needs no rebuild.
    package = Path(sgxbench.__file__).parent
    for directory in (package / "suites", package.parent.parent / "suites"):
        if directory.is_dir():
            return directory
    raise WorkError(f"there are no suites in {str(package)!r}: install sgxbench again")


def _extend(known: dict[str, _Definition], new: Mapping[str, _Definition]) -> None:
    for name, entry in new.items():
        if name in known:
            raise UsageError(f"{name!r} is defined twice")
        known[name] = entry


def _gather(
    used: list[str], groups: Mapping[str, Mapping[str, _Definition]], own: Mapping[str, _Definition]
) -> dict[str, _Definition]:
    entries: dict[str, _Definition] = {}
    for group in used:
        _extend(entries, groups[_known("group", group, groups)])
    _extend(entries, own)
    return entries


def _merge(
    param_groups: Mapping[str, Mapping[str, Parameter]],
    metric_groups: Mapping[str, Mapping[str, Metric]],
    outside: Container[Path],
    name: str,
    folder: Path,
    table: BenchmarkTable,
) -> Benchmark:
    suite = folder.name
    if table.script and not (folder / table.script).is_file():
        raise UsageError(f"there is no script {table.script!r} in the suite's folder")
    if not name.startswith(f"{suite}/"):
        raise UsageError(f"the name must start with its suite, '{suite}/'")
    merged = {
        "params": _gather(table.use_params, param_groups, table.params),
        "metrics": _gather(table.use_metrics, metric_groups, table.metrics),
    }
    return _benchmark_of(name, folder, table.model_copy(update=merged), folder in outside)
