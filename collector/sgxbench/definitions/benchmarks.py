"""A benchmark: one kernel, its parameters and its metrics."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from sgxbench._settings import ByScript, all_settings
from sgxbench.definitions.parameters import Parameter
from sgxbench.definitions.table import Table
from sgxbench.errors import UsageError, _known
from sgxbench.records import Better, Params, Value

DataSetName = Literal["tpch"]
OwnSource = Literal["measured", "modelled"]
SETTINGS = tuple(setting.name for setting in all_settings())


def better_for(unit: str) -> Better:
    """A rate is better when higher, and anything else when lower."""
    return "higher" if unit.endswith("/s") else "lower"


class Metric(Table):
    """One number that a benchmark reports, in a base unit."""

    unit: str
    title: str
    help: str = ""
    better: Better = Field(default=None, validate_default=True)

    @field_validator("better", mode="before")
    @classmethod
    def _by_unit(cls, better: object, info: ValidationInfo) -> object:
        return better_for(info.data.get("unit", "")) if better is None else better


class BenchmarkTable(Table):
    """A `[benchmark.NAME]` table."""

    title: str
    summary: str
    native_label: str | None = None
    measures_paging: bool = False
    data_set: DataSetName | None = None
    source: OwnSource = "measured"
    settings: list[str] = [s.name for s in all_settings() if not isinstance(s.launcher, ByScript)]
    script: str | None = None
    uses_temporary_folder: bool = False
    use_params: list[str] = []
    use_metrics: list[str] = []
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

    @property
    def headline(self) -> str:
        """The name of the first metric."""
        return next(iter(self.metrics))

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
