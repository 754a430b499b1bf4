"""Reads every suite.toml into one catalogue."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

import sgxbench
from sgxbench.definitions._defaults import default_figures, default_marks
from sgxbench.definitions._headline_marks import Mark, resolve_mark
from sgxbench.definitions._outside import outside_folders
from sgxbench.definitions._suite_file import SuiteFile
from sgxbench.definitions.benchmarks import Benchmark, BenchmarkTable, Metric, _benchmark_of
from sgxbench.definitions.claims import Claim, Paper, _check_whole_host, with_claimed_points
from sgxbench.definitions.config import Config
from sgxbench.definitions.experiments import Experiment, expand
from sgxbench.definitions.figures import Figure
from sgxbench.definitions.parameters import Parameter
from sgxbench.definitions.table import blame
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
    _param_groups: Mapping[str, Mapping[str, Parameter]] = field(default_factory=dict)
    _metric_groups: Mapping[str, Mapping[str, Metric]] = field(default_factory=dict)
    _outside_files: tuple[SuiteFile, ...] = ()
    _left_out: Mapping[str, str] = field(default_factory=dict)
    """By the name of a suite that a run carries, why it cannot be loaded."""

    @property
    def _outside_names(self) -> set[str]:
        return {file.name for file in self._outside_files}


_EMPTY = Catalogue({}, {}, {}, {}, {}, {})


def load_catalogue(directory: Path | None = None, config: Config | None = None) -> Catalogue:
    """Reads `directory/*/suite.toml`; by default, sgxbench's own suites and the user's."""
    return _extended(_EMPTY, _files(directory, config))


def _configured(config: Config) -> Catalogue:
    """As `load_catalogue`, but the same object for as long as the files are the same."""
    return _kept(tuple(_files(None, config)))


@lru_cache(maxsize=4)
def _kept(files: tuple[SuiteFile, ...]) -> Catalogue:
    return _extended(_EMPTY, files)


def _files(directory: Path | None, config: Config | None) -> list[SuiteFile]:
    own = [path.parent for path in sorted((directory or _own_suites()).glob("*/suite.toml"))]
    files = [SuiteFile.read(folder, "shipped") for folder in own]
    outside = [] if directory else outside_folders(config, own)
    return files + [SuiteFile.read(folder, "configured") for folder in outside]


def _extended(base: Catalogue, new: Iterable[SuiteFile]) -> Catalogue:
    files = sorted(new, key=lambda file: (file.table.order, file.outside, file.path.parts[-2:]))

    def defined(
        kind: str,
        known: Mapping[str, _Definition],
        make: Callable[[str, SuiteFile, Any], _Definition] = lambda name, file, table: table,
    ) -> dict[str, _Definition]:
        made = dict(known)
        for file in files:
            for name, table in getattr(file.table, kind).items():
                with blame(file.path, kind, name):
                    _extend(made, {name: make(name, file, table)})
        return made

    def figure_of(name: str, file: SuiteFile, keys: dict[str, Any]) -> Figure:
        figure = Figure.model_validate(keys)
        figure.check_against(experiments, benchmarks)
        return figure

    def claim_of(name: str, file: SuiteFile, keys: dict[str, Any]) -> Claim:
        claim = Claim.model_validate(keys)
        _known("paper", claim.paper, papers)
        figure = figures[_known("figure", claim.figure, figures)]
        claim.check_against(experiments[figure.experiment], benchmarks)
        _check_whole_host(claim, papers[claim.paper], benchmarks.values())
        return claim

    # One pass a kind, since a suite may use what a later suite defines.
    params, metrics = defined("params", base._param_groups), defined("metrics", base._metric_groups)
    papers = defined("paper", base.papers)
    benchmarks = defined("benchmark", base.benchmarks, partial(_merge, params, metrics))
    experiments = defined(
        "experiment", base.experiments, lambda name, at, t: expand(name, at.name, t, benchmarks)
    )
    figures = defined("figure", base.figures, figure_of)
    outside = [file for file in files if file.outside]
    _draw_the_rest(
        [experiments[n] for f in outside for n in f.table.experiment], figures, benchmarks
    )
    claims = defined("claim", base.claims, claim_of)
    marks = list(base.headline_marks)
    for file in files:
        for index, mark in enumerate(file.table.headline):
            with blame(file.path, "headline", str(index)):
                marks.append(resolve_mark(file.name, mark, experiments, benchmarks))
        if file.outside and "headline" not in file.table.model_fields_set:
            for name in file.table.experiment:
                marks += default_marks(experiments[name], benchmarks)
    for name, experiment in experiments.items():
        own = [n for n, claim in claims.items() if figures[claim.figure].experiment == name]
        if name not in base.experiments or not base.claims.keys() >= set(own):
            experiments[name] = with_claimed_points(
                experiment, map(claims.__getitem__, own), benchmarks
            )

    suites = {f.name: Suite(f.name, f.table.title, f.table.summary, f.table.order) for f in files}
    return Catalogue(
        *({**base.suites, **suites}, benchmarks, experiments, figures, papers, claims),
        headline_marks=tuple(marks),
        _param_groups=params,
        _metric_groups=metrics,
        _outside_files=(*base._outside_files, *outside),
    )


def _draw_the_rest(
    experiments: Sequence[Experiment],
    figures: dict[str, Figure],
    benchmarks: Mapping[str, Benchmark],
) -> None:
    drawn = {figure.experiment for figure in figures.values()}
    for experiment in (each for each in experiments if each.name not in drawn):
        for name, figure in default_figures(experiment, benchmarks):
            figures.setdefault(f"{experiment.suite}-{name}" if name in figures else name, figure)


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
    name: str,
    file: SuiteFile,
    table: BenchmarkTable,
) -> Benchmark:
    suite, folder = file.name, file.folder
    if table.script and file.origin != "carried" and not (folder / table.script).is_file():
        raise UsageError(f"there is no script {table.script!r} in the suite's folder")
    if not name.startswith(f"{suite}/"):
        raise UsageError(f"the name must start with its suite, '{suite}/'")
    merged = {
        "params": _gather(table.use_params, param_groups, table.params),
        "metrics": _gather(table.use_metrics, metric_groups, table.metrics),
    }
    return _benchmark_of(name, folder, table.model_copy(update=merged), file.outside)
