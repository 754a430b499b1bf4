"""What the suites define, as the documents of `list --json`."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from sgxbench._telling import say
from sgxbench.definitions import Benchmark, Catalogue
from sgxbench.definitions._headline_series import unmatched_rules
from sgxbench.definitions.config import Config
from sgxbench.definitions.experiments import _RUN_PROFILES


def benchmark_document(benchmark: Benchmark) -> dict[str, Any]:
    return {**benchmark.model_dump(mode="json"), "unit": benchmark.metrics[benchmark.headline].unit}


def catalogue_document(catalogue: Catalogue, config: Config) -> dict[str, Any]:
    """Its headline is the operator's patterns, which have no suite, or else the suites' marks."""
    for complaint in unmatched_rules((), config, catalogue):
        say(f"warning: {complaint}. Correct it, unless it is for imported series")
    keys = ("suite", "experiment", "benchmark", "metric", "params", "setting")
    return {
        "suites": [asdict(suite) for suite in catalogue.suites.values()],
        "benchmarks": [benchmark_document(each) for each in catalogue.benchmarks.values()],
        "experiments": [
            {
                **{key: getattr(each, key) for key in ("name", "suite", "title", "settings")},
                "benchmarks": sorted({p.benchmark for grid in each.points.values() for p in grid}),
                "blocks": each.blocks,
            }
            for each in catalogue.experiments.values()
        ],
        "profiles": _RUN_PROFILES,
        "headline": [
            {key: getattr(each, key, None) for key in keys}
            for each in config.headline or catalogue.headline_marks
        ],
    }
