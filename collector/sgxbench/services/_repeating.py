"""The commands that repeat a run or one case of it, or that settle a claim."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import ValidationError

from sgxbench.analysis._settling import blocks_to_settle
from sgxbench.analysis.claims import Judgement
from sgxbench.analysis.verdicts import verdict_on
from sgxbench.definitions import SETTINGS, Catalogue
from sgxbench.errors import UsageError
from sgxbench.records import Case, Run
from sgxbench.running.planning._request import Request


def run_command(run: Run) -> str | None:
    """None unless `sgxbench run` made it. Also for chosen cases, whose file is not at hand."""
    if (request := _request(run)) is None or request.cases:
        return None
    return _run_line(request, run.host)


def model_command(run: Run, beside: Run | None, experiments: Iterable[str]) -> str | None:
    """For the modelled results of a run that also measured, which alone has the request."""
    if not run.is_own_model or not (names := tuple(sorted({*experiments}))):
        return None
    asked = (beside and _request(beside)) or Request(profile=run.profile or "quick")
    own = Request(experiments=names, profile=asked.profile, blocks=asked.blocks, tag=asked.tag)
    return _run_line(own, run.host)


@dataclass(frozen=True)
class Step:
    text: str
    command: str


def settling(judgement: Judgement, catalogue: Catalogue) -> Step | None:
    """What would decide an inconclusive claim: its experiment alone, with more blocks.

    It keeps the options that make the environment, so that the new run takes the old one's place.
    """
    claim, run, estimate = judgement.claim, judgement.run, judgement.estimate
    if judgement.verdict != "inconclusive" or not estimate:
        return None
    experiment = catalogue.experiments[catalogue.figures[claim.figure].experiment]
    blocks, decides = blocks_to_settle(claim, estimate)
    text = f"{blocks} blocks should settle it"
    if not decides:
        text = f"it lies near the edge of a verdict, so {blocks} blocks may not yet settle it"
    asked = _request(run)
    host = run.host if asked or run.is_own_model else None
    request = (asked or Request()).model_copy(
        update={
            "suites": (),
            "cases": None,
            "experiments": (experiment.name,),
            "settings": tuple(sorted(claim.settings)),
            "profile": "claims",
            "blocks": blocks,
        }
    )
    if judgement.fewer_threads and verdict_on(claim, estimate)[0] == "contradicted":
        cores = catalogue.papers[claim.paper].host.get("cores_per_socket")
        text = f"only a host with {f'{cores} cores a socket' if cores else 'more cores'} settles it"
        request, host = request.model_copy(update={"cpus": None, "blocks": None}), None
    elif not host:
        text = f"{text}, on a host like {run.host}"
    return Step(text, _run_line(request, host))


def _run_line(request: Request, host: str | None) -> str:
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
        ("--host", host),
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
