"""What `sgxbench measure --json` prints.

Its repetitions are of one process, and so are no blocks. `ratio --json` is not imported, since
`ratio --store` keeps what it measures.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from sgxbench._units import base_unit, metric_for
from sgxbench.definitions import Catalogue
from sgxbench.formats._jsonl import Facts, _ParamValue, _setting
from sgxbench.formats.documents import Name, Place, validated
from sgxbench.formats.source import Options, Reading
from sgxbench.formats.tool_run import ToolRun
from sgxbench.records import Case, Evidence, Params, Source


class _Metric(BaseModel):
    unit: Name
    samples: list[float] = Field(fail_fast=True)


class _Measured(_Metric):
    benchmark: Name
    setting: Annotated[str, AfterValidator(_setting)]
    params: dict[Name, _ParamValue] = Field(max_length=100)
    answer: int | None = Field(default=None, ge=-(2**63), le=2**64)
    metrics: dict[Name, _Metric] = {}
    proofs: Facts = {}
    source: Source = "imported"
    simulated: bool | None = None


def read(text: str, catalogue: Catalogue, options: Options) -> Reading:
    file = validated(_Measured, text)
    run = ToolRun("sgxbench measure", text, options)
    case = Case(options.experiment or "measure", file.benchmark, Params(file.params), file.setting)
    if file.simulated not in (None, case.runs_in.simulated):
        raise run.bad(["simulated"], file.simulated, "true for the setting sim, and else false")
    benchmark = catalogue.benchmarks.get(file.benchmark)
    defined = benchmark.metrics if benchmark else {}
    headline = benchmark.headline if benchmark else metric_for(base_unit(file.unit)[0])
    for name, metric in (file.metrics or {headline: file}).items():
        better = defined[name].better if name in defined else None
        place: Place = ("metrics", name, "samples") if file.metrics else ("samples",)
        for index, value in enumerate(metric.samples):
            run.add(case, name, value, metric.unit, (*place, index), better, may_be_zero=True)
    reading = run.reading(None, None, {}, {}, file.source)
    kept = reading.runs[0].run
    if file.proofs.get("enclave") == "declared":
        # It is by this fact that a stored case is known to be declared.
        facts = {f"program.{file.benchmark}": "unknown", **kept.environment}
        kept = replace(kept, environment=facts)
    evidence = (Evidence(case, file.answer, file.proofs),)
    return replace(reading, runs=(replace(reading.runs[0], run=kept, evidence=evidence),))
