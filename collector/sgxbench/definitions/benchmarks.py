"""A benchmark: one kernel, its parameters and its metrics."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from sgxbench._settings import ByScript, all_settings
from sgxbench._units import base_unit, has_direction
from sgxbench.definitions._commands import Command, CommandKeys, Pattern
from sgxbench.definitions.parameters import Parameter
from sgxbench.definitions.table import Table
from sgxbench.errors import UsageError, _known
from sgxbench.records import Better, Params, Value

DataSetName = Literal["tpch"]
OwnSource = Literal["measured", "modelled"]
SETTINGS = tuple(setting.name for setting in all_settings())
_NOT_FOR_COMMANDS = ("script", "data_set", "measures_paging", "uses_temporary_folder")


def better_for(unit: str) -> Better:
    """A rate is better when higher, and anything else when lower."""
    return "higher" if unit.endswith("/s") else "lower"


class Metric(Table):
    """One number that a benchmark reports. Every case must report the first."""

    unit: str
    """A base unit, such as `s`, `rows/s` or `B/s`."""
    title: str
    help: str = ""
    """What exactly is counted."""
    better: Better = Field(default=None, validate_default=True)
    """By default a rate is better when higher, and anything else when lower."""
    pattern: Pattern | None = None
    """Where it is in a command's output."""
    printed_in: str | None = None
    """The unit that it has there, if that is another."""

    @field_validator("better", mode="before")
    @classmethod
    def _by_unit(cls, better: object, info: ValidationInfo) -> object:
        return better_for(info.data.get("unit", "")) if better is None else better


_WALL_TIME = {"time": Metric(unit="s", title="Wall time", better="lower")}
_COUNTERS = {
    "core_cycles": Metric(unit="cycles", title="Core cycles", better="lower"),
    "instructions": Metric(unit="instructions", title="Instructions", better="lower"),
    "cache_misses": Metric(unit="misses", title="Last-level cache misses", better="lower"),
    "tlb_misses": Metric(unit="misses", title="Data TLB misses", better="lower"),
}


def _as_printed(name: str, metric: Metric) -> Metric:
    """A command's metric, in the base unit."""
    base, _ = base_unit(printed := metric.printed_in or metric.unit)
    if not metric.pattern and base != "s":
        raise UsageError(f"the metric {name!r} needs a pattern: only the wall time, in s, has none")
    if not has_direction(base) and "better" not in metric.model_fields_set:
        raise UsageError(f"{printed!r} does not say which way is better: give the metric `better`")
    units = {"unit": base, "printed_in": None if printed == base else printed}
    return Metric.model_validate(metric.model_dump(exclude_unset=True) | units)


class BenchmarkTable(CommandKeys):
    """A `[benchmark."SUITE/NAME"]` table: a kernel, a script or a command."""

    title: str
    summary: str
    native_label: str | None = None
    """What its number means outside an enclave, where that is not obvious."""
    measures_paging: bool = False
    """Lets its cases run in an enclave that is larger than the EPC."""
    data_set: DataSetName | None = None
    """Files that it reads, which are made and cached before its clock and timeout start."""
    source: OwnSource = "measured"
    """An experiment's benchmarks must have one source."""
    settings: list[str] = [s.name for s in all_settings() if not isinstance(s.launcher, ByScript)]
    """Those in which it can run at all."""
    script: str | None = None
    """A Python program in the suite's folder that is its driver, by calling
    `sgxbench.running.script.serve`."""
    uses_temporary_folder: bool = False
    """Gives each repetition an empty folder, as the field `folder`."""
    use_params: list[str] = []
    """Groups of parameters to put before its own."""
    use_metrics: list[str] = []
    """Groups of metrics, likewise."""
    params: dict[str, Parameter] = {}
    metrics: dict[str, Metric] = {}


class Benchmark(Table):
    """A benchmark, with the shared groups that it uses merged in."""

    name: str
    suite: str
    title: str
    summary: str
    native_label: str | None
    measures_paging: bool
    params: dict[str, Parameter]
    metrics: dict[str, Metric]
    data_set: DataSetName | None = None
    source: OwnSource = "measured"
    settings: tuple[str, ...] = SETTINGS
    """Those in which it can run at all."""
    script: Path | None = None
    """The program that drives it, if the C++ drivers do not."""
    uses_temporary_folder: bool = False
    command: Command | None = None
    outside: bool = False
    """Whether its suite is the user's."""
    counters: bool = False
    """Whether the hardware's counters were asked for."""

    @property
    def headline(self) -> str:
        """The name of the first metric."""
        return next(iter(self.metrics))

    def _counted(self) -> Benchmark:
        """With the hardware's counters as further metrics. A model has none."""
        if self.source == "modelled":
            return self
        if taken := sorted(self.metrics.keys() & _COUNTERS):
            raise UsageError(f"--counters gives {taken[0]!r}, which {self.name} reports itself")
        return self.model_copy(update={"counters": True, "metrics": self.metrics | _COUNTERS})

    def resolve(self, written: Mapping[str, Value]) -> Params:
        """Every parameter: the written ones parsed, and the rest at their defaults."""
        values = {name: parameter.default_value for name, parameter in self.params.items()}
        for name, value in written.items():
            _known(f"{self.name} parameter", name, self.params)
            values[name] = self.params[name].parse(name, value)
        for name in written:
            other = self.params[name].excludes
            if values[name] and other in written:
                raise UsageError(
                    f"{name}={values[name]!r} cannot go with {other}: give one of them"
                )
        return Params(values)

    def key(self, params: Params) -> Params:
        """The parameters that identify a series: all but optional ones at their defaults."""
        optional = {name: p.default_value for name, p in self.params.items() if p.optional}
        return Params({name: v for name, v in params.items() if optional.get(name) != v})


def _benchmark_of(name: str, folder: Path, table: BenchmarkTable, outside: bool) -> Benchmark:
    """From a table with its shared groups merged in."""
    own = {key: value for key, value in table if key in CommandKeys.model_fields}
    metrics, settings, command = table.metrics, table.settings, None
    if table.command:
        _refuse_keys(table, _NOT_FOR_COMMANDS, "is not for a command")
        command = Command(**own, folder=folder)
        command.check_against(table.params)
        metrics = {key: _as_printed(key, each) for key, each in metrics.items()} or _WALL_TIME
        if "settings" not in table.model_fields_set:
            settings = list(command.settings)
        for setting in settings:
            _known("setting for this command", setting, command.settings)
    else:
        _refuse_keys(table, own, "needs a `command`")
        if any(each.pattern or each.printed_in for each in metrics.values()):
            raise UsageError("a metric's pattern needs a `command`")
        if outside and not table.script:
            raise UsageError("it needs a `command`: only sgxbench's own suites have kernels")
    if not metrics:
        raise UsageError("a benchmark needs at least one metric")
    resolved = {
        "name": name,
        "suite": name.partition("/")[0],
        "settings": tuple(dict.fromkeys(_known("setting", each, SETTINGS) for each in settings)),
        "script": folder / table.script if table.script else None,
        "metrics": metrics,
        "command": command,
        "outside": outside,
    }
    written = {key: value for key, value in table if key in Benchmark.model_fields}
    return Benchmark.model_validate(written | resolved)


def _refuse_keys(table: Table, keys: Iterable[str], why: str) -> None:
    if given := sorted(table.model_fields_set & {*keys}):
        raise UsageError(f"the key {given[0]!r} {why}")
