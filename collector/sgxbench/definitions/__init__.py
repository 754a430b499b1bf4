"""Suites, benchmarks, experiments and figures, as each suite.toml defines them."""

from sgxbench.definitions.benchmarks import Benchmark, Metric, better_for
from sgxbench.definitions.catalogue import Catalogue, Suite, load_catalogue
from sgxbench.definitions.experiments import PROFILES, SETTINGS, Experiment, Point
from sgxbench.definitions.parameters import Parameter

__all__ = [
    "PROFILES",
    "SETTINGS",
    "Benchmark",
    "Catalogue",
    "Experiment",
    "Metric",
    "Parameter",
    "Point",
    "Suite",
    "better_for",
    "load_catalogue",
]
