"""The values that cross module borders, in the project's vocabulary."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from functools import cached_property, lru_cache
from typing import Annotated, Any, Literal

from sgxbench._keys import digest_of, grouped_by
from sgxbench._settings import Setting, setting_named

Source = Literal["measured", "imported", "modelled", "synthetic"]
Better = Literal["higher", "lower"]
RunStatus = Literal["running", "interrupted", "complete", "failed"]
Direction = Literal["regression", "improvement"]
TriageState = Literal["acknowledged", "expected", "false-alarm"]
TRIAGE_STATES: tuple[TriageState, ...] = ("acknowledged", "expected", "false-alarm")
_Action = Literal["exclude", "include", "rename", "retire", "note", "undo"]
Value = int | float | str


class Params(Mapping[str, Value]):
    """Resolved parameters: immutable, hashable, and in the order of their names."""

    def __init__(self, values: Mapping[str, Value] | None = None) -> None:
        # 1.0 and 1 are one value, so that neither spelling starts a series of its own.
        self._values = {
            name: int(value) if isinstance(value, float) and value.is_integer() else value
            for name, value in sorted((values or {}).items())
        }
        self._hash: int | None = None

    def __getitem__(self, name: str) -> Value:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(tuple(self._values.items()))
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self._values == (other._values if isinstance(other, Params) else other)

    def __reduce__(self) -> tuple[type[Params], tuple[dict[str, Value]]]:
        # Another process hashes text differently.
        return Params, (self._values,)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: Any) -> Any:
        from pydantic import AfterValidator, PlainSerializer

        # A stored analysis repeats a few hundred, many times.
        made = lru_cache(maxsize=4096)(lambda items: cls(dict(items)))
        known = AfterValidator(lambda values: made(tuple(values.items())))
        plain = PlainSerializer(lambda params: params._values)
        return handler.generate_schema(Annotated[dict[str, Value], known, plain])

    def __repr__(self) -> str:
        return f"Params({self._values!r})"

    def __str__(self) -> str:
        """The `key=value` words, quoted as in a shell."""
        return " ".join(f"{shlex.quote(key)}={shlex.quote(str(self[key]))}" for key in self)


@dataclass(frozen=True)
class Case:
    """One point of an experiment's grid, in one setting."""

    experiment: str
    benchmark: str
    params: Params
    setting: str

    @property
    def runs_in(self) -> Setting:
        """Its setting's record."""
        return setting_named(self.setting)


@dataclass(frozen=True)
class Series:
    """One metric of a case, from one host and source, over runs."""

    host: str
    source: Source
    case: Case
    metric: str
    unit: str
    better: Better


@dataclass(frozen=True)
class _Steering:
    """What decides how a run is treated. Stores and exports keep each field among its details."""

    sgxbench: str | None = None
    """The version that made the run. It and the next three come from `sgxbench run`."""
    request: Mapping[str, Any] | None = None
    resources: Mapping[str, Any] | None = None
    definitions: str | None = None
    """A digest of its experiments."""
    replaced_by: str | None = None
    """The run that repeats this unfinished one."""
    format: str | None = None
    """Set if it came from a table or another tool, which holds only part of a run."""
    paper: str | None = None
    """Set if the results are a paper's own."""
    sweep: str | None = None
    sweep_rule: str | None = None
    sweep_round: int | None = None
    sweep_boot_seconds: float | None = None
    """How long its host took to pin, boot and settle."""
    night_drift: str | None = None
    """A line for each fact that was not as declared, so that `nightly` measured nothing."""
    night_failure: str | None = None
    """Why `nightly` failed, where no failed case says it."""


_NOT_TEXT: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("request", "resources"), lambda text: {**json.loads(text)}),
    "sweep_round": int,
    "sweep_boot_seconds": float,
}


def _in_todays_terms(facts: Mapping[str, str]) -> Mapping[str, str]:
    """The first release's images put their version in `image`, and gave their own `os`."""
    if not (
        old := re.fullmatch(r"(sgxbench-[\w-]+):\S+( \(libraries \w+\))", facts.get("image", ""))
    ):
        return facts
    return {name: value for name, value in facts.items() if name != "os"} | {
        "image": old[1] + old[2]
    }


@dataclass(frozen=True)
class Run:
    """One visit to one host, under one environment, at one UTC time."""

    uuid: str
    host: str
    time: datetime | None
    source: Source
    environment: Mapping[str, str]
    """The facts that can move a number. A change in any of them starts a new run."""
    status: RunStatus = "complete"
    profile: str | None = None
    tag: str | None = None
    warnings: tuple[str, ...] = ()
    details: Mapping[str, str] = field(default_factory=dict)
    """What is worth keeping but does not define the environment, such as the command."""

    @cached_property
    def steering(self) -> _Steering:
        """An import may bring any text, so a detail that is not of its type counts as absent."""
        found = {}
        for name in self.details.keys() & _Steering.__annotations__:
            with suppress(ValueError, TypeError, RecursionError):
                found[name] = _NOT_TEXT.get(name, str)(self.details[name])
        return _Steering(**found)

    def _steered(self, steering: _Steering) -> Run:
        """With the fields that are set there."""
        texts = {
            name: value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
            for name, value in vars(steering).items()
            if value is not None
        }
        return replace(self, details={**self.details, **texts})

    @property
    def is_own_model(self) -> bool:
        """Whether it holds what `sgxbench run` modelled, which says nothing about its host."""
        return self.source == "modelled" and self.steering.sgxbench is not None


@dataclass(frozen=True)
class Samples:
    """What one run holds of one series, by repetition. In our own runs that is the block."""

    series: Series
    values: Mapping[int, float]


@dataclass(frozen=True)
class Gap:
    """A case that a run skipped, or that failed in it, and why."""

    case: Case
    kind: Literal["skipped", "failed"]
    reason: str


@dataclass(frozen=True)
class Evidence:
    """What a case was seen to do: its checked answer, and its setting as read back."""

    case: Case
    answer: int | None
    proofs: Mapping[str, str]


@dataclass(frozen=True)
class Attestation:
    """A DCAP quote over a run's digest. It identifies the machine, so no page shows it."""

    quote: bytes
    collateral: str | None
    """In dcap-qvl's JSON. None if the PCCS gave none."""
    time: datetime


@dataclass(frozen=True)
class RunResults:
    """Everything that the store holds of one run."""

    run: Run
    samples: tuple[Samples, ...]
    gaps: tuple[Gap, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    attestation: Attestation | None = None

    def of(self, experiment: str, metric: str) -> Sequence[Samples]:
        """The samples of one experiment's metric."""
        return self._index.get((experiment, metric), ())

    @cached_property
    def _index(self) -> dict[tuple[str, str], list[Samples]]:
        return grouped_by(self.samples, lambda s: (s.series.case.experiment, s.series.metric))


@dataclass(frozen=True)
class Track:
    """A series over time: the median of its samples in each run that has any."""

    series: Series
    runs: Sequence[int]
    """Ascending indexes into its history's runs."""
    values: Sequence[float]


@dataclass(frozen=True)
class History:
    """All runs of one host and source, oldest first, and their series."""

    runs: tuple[Run, ...]
    tracks: tuple[Track, ...]
    failures: tuple[tuple[int, Gap], ...] = ()
    """Each case that failed, with the index of its run."""


@dataclass(frozen=True)
class Triage:
    """Someone's ruling on whatever change a series shows, in one direction, in a window of runs."""

    series: Series
    direction: Direction
    window: tuple[datetime, datetime]
    state: TriageState | None
    """None reopens it."""
    note: str
    time: datetime


@dataclass(frozen=True)
class _Naming:
    """Ties a finding's name to one of its changes, so that the name outlives re-analysis."""

    name: str
    series: Series
    direction: Direction
    window: tuple[datetime, datetime]
    run: str
    """The UUID of the run at which the finding then began."""
    drift: bool
    time: datetime
    """Of the host's newest run then. No clock is asked, so that two stores agree."""


@dataclass(frozen=True)
class _Curation:
    """What an operator has said of a run or a host. Another record undoes it."""

    action: _Action
    host: str
    """Perhaps a former name."""
    subject: str
    """A run's UUID, a host's new name, or the id of the record that is undone. Else empty."""
    at: datetime | None
    """The time of the run, or the one that a note is about."""
    note: str
    time: datetime

    @cached_property
    def id(self) -> str:
        """The same in every store."""
        time = self.time.astimezone(timezone.utc).isoformat()
        return digest_of(time, self.action, self.host, self.subject)[:8]


def _same_fact(name: str, one: str | None, other: str | None) -> bool:
    """The first release gave `sgx_runtime` as a file's name alone, without its release."""
    if name == "sgx_runtime" and one and other:
        return one == other or one == other.partition(" (")[0] or other == one.partition(" (")[0]
    return one == other
