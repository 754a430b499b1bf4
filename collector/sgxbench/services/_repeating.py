"""The commands that repeat a run, or one case of it."""

from __future__ import annotations

import shlex

from pydantic import ValidationError

from sgxbench.definitions import SETTINGS, Catalogue
from sgxbench.errors import UsageError
from sgxbench.records import Case, Run
from sgxbench.running.planning._request import Request


def run_command(run: Run) -> str | None:
    """None unless `sgxbench run` made it. Also for chosen cases, whose file is not at hand."""
    if (request := _request(run)) is None or request.cases:
        return None
    options = [
        ("--profile", request.profile),
        *(("--experiment", name) for name in request.experiments),
        *(("--setting", name) for name in request.settings),
        ("--blocks", request.blocks),
        ("--cpus", request.cpus),
        ("--memory", request.memory_bytes and f"{request.memory_bytes}B"),
        ("--timeout", request.timeout_seconds),
        ("--temporary-folder", request.temporary_folder),
        ("--tag", request.tag),
        *(("--fact", f"{name}={value}") for name, value in request.facts.items()),
        ("--host", run.host),
    ]
    words = [str(word) for option in options if option[1] for word in option]
    # A pushed run may name anything, and its suites must not become options.
    fence = ["--"] if any(name.startswith("-") for name in request.suites) else []
    return shlex.join(["sgxbench", "run", *words, *_target(request), *fence, *request.suites])


def measure_command(case: Case, run: Run, catalogue: Catalogue) -> str | None:
    """None for a case that the suites do not define, as an import may hold."""
    benchmark = catalogue.benchmarks.get(case.benchmark)
    if benchmark is None or case.setting not in SETTINGS:
        return None
    try:
        benchmark.resolve(case.params)
    except UsageError:
        return None
    pairs = [f"{name}={value}" for name, value in case.params.items()]
    # A carried suite may name a parameter anything, and that must not become an option.
    if any(pair.startswith("-") for pair in pairs):
        return None
    options = ["--setting", case.setting, *_target(_request(run) or Request())]
    return shlex.join(["sgxbench", "measure", case.benchmark, *pairs, *options])


def _request(run: Run) -> Request | None:
    try:
        return Request.model_validate(run.steering.request)
    except ValidationError:
        return None


def _target(request: Request) -> list[str]:
    level = ["--level", request.level] if request.level else []
    return level + ["--counters"] * request.counters + ["--debug-enclave"] * request.debug_enclave
