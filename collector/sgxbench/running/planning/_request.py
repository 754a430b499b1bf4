"""What `run` is asked for, down to single cases. A run keeps it, so that it can be resumed."""

from __future__ import annotations

import base64
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic_core import to_json

from sgxbench.definitions import Benchmark, Catalogue, Experiment
from sgxbench.definitions.benchmarks import OwnSource
from sgxbench.definitions.experiments import _EVALUATION, _RUN_PROFILES
from sgxbench.errors import UsageError, _known, _refusing
from sgxbench.records import Case, Params
from sgxbench.small_files import MAX_BYTES, read_small

_Parsed = TypeVar("_Parsed")
_CaseWord = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")]


class Request(BaseModel):
    """`model_fields_set` holds the options that were given; the rest are defaults."""

    model_config = ConfigDict(frozen=True)

    suites: tuple[str, ...] = ()
    experiments: tuple[str, ...] = ()
    profile: str = "quick"
    settings: tuple[str, ...] = ()
    blocks: int | None = None
    cpus: str | None = None
    memory_bytes: int | None = None
    level: str | None = None
    debug_enclave: bool = False
    timeout_seconds: float | None = None
    tag: str | None = None
    temporary_folder: str | None = None
    cases: str | None = None
    """The only cases to measure, packed."""
    counters: bool = False
    facts: dict[str, str] = {}
    """The user's own."""

    def conflicts_with(self, stored: Request) -> list[str]:
        """The options that were given here with another value. A timeout changes no result."""
        given = sorted(self.model_fields_set - {"timeout_seconds"})
        return [name for name in given if getattr(self, name) != getattr(stored, name)]

    def select(self, catalogue: Catalogue) -> list[Experiment]:
        """The experiments to run, in the catalogue's order."""
        _known("profile", self.profile, _RUN_PROFILES)
        if self._is_timed and (self.blocks or self.cases):
            raise UsageError(
                f"the profile {_EVALUATION!r} chooses its own cases and blocks: leave out "
                f"{'--blocks' if self.blocks else '--cases'}, or use --profile claims"
            )
        for name in self.suites:
            _known("suite", name, catalogue.suites)
        for name in self.experiments:
            suite = catalogue.experiments[_known("experiment", name, catalogue.experiments)].suite
            if self.suites and suite not in self.suites:
                raise UsageError(
                    f"the experiment {name!r} is in the suite {suite!r}: name that suite, or none"
                )
        listed = {case.experiment for case in unpack(self.cases)} if self.cases else None
        return [
            experiment
            for experiment in catalogue.experiments.values()
            if experiment.suite in (self.suites or catalogue.suites)
            and experiment.name in (self.experiments or catalogue.experiments)
            and (listed is None or experiment.name in listed)
        ]

    @property
    def _is_timed(self) -> bool:
        """Whether it chooses its cases and blocks as it goes, to fill a set time."""
        return self.profile == _EVALUATION

    @property
    def _wants_only_verdicts(self) -> bool:
        """Settings and cases that were named are wanted, verdict or not."""
        return self.profile == "claims" and not (self.settings or self.cases)

    @property
    def _grids(self) -> tuple[str, ...]:
        """The profiles whose points it may measure."""
        return ("quick", "claims") if self._is_timed else (self.profile,)

    def _benchmarks(self, catalogue: Catalogue) -> list[Benchmark]:
        """Those that its experiments have in its profile."""
        points = (p for each in self.select(catalogue) for g in self._grids for p in each.points[g])
        return [catalogue.benchmarks[name] for name in dict.fromkeys(p.benchmark for p in points)]


class _Listed(BaseModel):
    """Other keys are ignored, so that the entries of a plan can be handed back as they are."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    experiment: _CaseWord
    benchmark: _CaseWord
    params: dict[_CaseWord, int | float | str]
    setting: _CaseWord

    @property
    def case(self) -> Case:
        return Case(self.experiment, self.benchmark, Params(self.params), self.setting)


class _Planned(_Listed):
    seconds: float = Field(ge=0)
    source: OwnSource


class _PlanDocument(BaseModel):
    cases: list[_Planned]
    seconds: float


_CASES = TypeAdapter(list[_Listed])
_PLAN = TypeAdapter(_PlanDocument)


def cases_json(cases: Iterable[Case]) -> str:
    """The file for `run --cases`. The same set of cases gives the same text."""
    return to_json([_listed(case) for case in sorted(set(cases), key=repr)]).decode()


def read_cases(path: Path) -> list[Case]:
    """What `cases_json` wrote."""
    with _refusing(f"cannot read the cases in {str(path)!r}: ", OSError):
        content = read_small(path).removeprefix(b"\xef\xbb\xbf")
    if not (listed := _parse(_CASES, content, f"{str(path)!r} is not a list of cases")):
        raise UsageError(f"{str(path)!r} lists no case, so there is nothing to measure")
    return [each.case for each in listed]


def plan_document(
    seconds: Mapping[Case, float], modelled: frozenset[str], total: float
) -> dict[str, object]:
    """What `run --dry-run --json` prints. `modelled` names experiments."""
    source = {case: "modelled" if case.experiment in modelled else "measured" for case in seconds}
    cases = [_listed(case, seconds=seconds[case], source=source[case]) for case in seconds]
    return {"cases": cases, "seconds": float(total)}


def planned_cases(text: str) -> dict[Case, float]:
    """The measured cases in a `plan_document`, each with its seconds over all blocks."""
    plan = _parse(_PLAN, text, "this is not the output of `sgxbench run --dry-run --json`")
    return {each.case: each.seconds for each in plan.cases if each.source == "measured"}


def pack(cases: Iterable[Case]) -> str:
    """For a request, of which every round of a sweep stores one."""
    return base64.b64encode(zlib.compress(cases_json(cases).encode(), 9)).decode()


def unpack(packed: str) -> list[Case]:
    """What `pack` was given."""
    try:
        # A request may have come with an import, so what it unpacks to is bounded.
        content = zlib.decompressobj().decompress(base64.b64decode(packed), 2 * MAX_BYTES)
    except (ValueError, zlib.error):
        content = b""
    return [each.case for each in _parse(_CASES, content, "the run's stored cases are damaged")]


def _listed(case: Case, **more: object) -> dict[str, object]:
    return {**vars(case), "params": dict(case.params), **more}


def _parse(document: TypeAdapter[_Parsed], content: str | bytes, complaint: str) -> _Parsed:
    try:
        return document.validate_json(content)
    except ValidationError as error:
        first = error.errors()[0]
        where = f" at {'.'.join(map(str, first['loc']))}" if first["loc"] else ""
        raise UsageError(f"{complaint}{where}: {first['msg']}: {first['input']!r:.80}") from None
