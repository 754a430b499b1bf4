"""Reads JSON Lines, from a file or an upload. Nothing in it is taken on trust."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, Field, PlainValidator, WithJsonSchema

from sgxbench import records
from sgxbench._settings import setting_named
from sgxbench.definitions import SETTINGS
from sgxbench.errors import UsageError
from sgxbench.formats.documents import Name, bad_value, validated
from sgxbench.formats.fields import LARGEST_WHOLE, LAST_REPETITION, checked_uuid
from sgxbench.formats.jsonl import _NAMES_VERSION, VERSION
from sgxbench.formats.source import MAX_BYTES, Reading, _Park
from sgxbench.formats.times import parse_time
from sgxbench.formats.units import LARGEST, base_unit, in_base_unit
from sgxbench.quantities import format_size

_LONGEST_TEXT = 2**16
_Record = TypeVar("_Record", records.Triage, records._Naming)
_TIME_SCHEMA = {"type": "string", "format": "date-time"}


def _time(text: Any) -> datetime:
    if isinstance(text, str) and re.match(r"\d{4}-", text):
        time, zoned = parse_time(text)
        if zoned:
            return time
    raise ValueError("an ISO 8601 time with an offset")


def _window(times: tuple[datetime, datetime]) -> tuple[datetime, datetime]:
    if times[0] > times[1]:
        raise ValueError("the earlier time first")
    return times


def _setting(text: str) -> str:
    if text not in SETTINGS:
        raise ValueError(f"one of {', '.join(SETTINGS)}")
    return text


def _parameter(value: Any) -> Any:
    if type(value) in (int, float) and abs(value) <= LARGEST_WHOLE:
        return value
    if isinstance(value, str) and len(value) <= _LONGEST_TEXT and "\0" not in value:
        return value
    raise ValueError("short text, or a number within 64 bits")


Text = Annotated[str, Field(max_length=_LONGEST_TEXT)]
Facts = Annotated[dict[Name, Text], Field(max_length=1000)]
Time = Annotated[datetime, PlainValidator(_time), WithJsonSchema(_TIME_SCHEMA)]


class _Strict(BaseModel, extra="forbid", allow_inf_nan=False):
    pass


class _Case(_Strict):
    experiment: Name
    benchmark: Name
    params: Annotated[dict[Name, Annotated[Any, AfterValidator(_parameter)]], Field(max_length=100)]
    setting: Annotated[str, AfterValidator(_setting)]
    simulated: bool | None = None

    def case(self, line: int) -> records.Case:
        if self.simulated not in (None, setting_named(self.setting).simulated):
            reason = "only the setting sim is simulated"
            raise bad_value(line, ["simulated"], self.simulated, reason)
        return _case(self.experiment, self.benchmark, tuple(self.params.items()), self.setting)


# The same cases come back in run after run, and so share their memory.
@lru_cache(maxsize=8192)
def _case(experiment: str, benchmark: str, params: tuple[Any, ...], setting: str) -> records.Case:
    return records.Case(experiment, benchmark, records.Params(dict(params)), setting)


class _Metric(_Case):
    metric: Name
    unit: Name
    better: records.Better

    def series(self, host: str, source: records.Source, line: int) -> records.Series:
        unit = base_unit(self.unit)[0]
        return records.Series(host, source, self.case(line), self.metric, unit, self.better)


class _Samples(_Metric):
    repetitions: list[Annotated[int, Field(ge=0, le=LAST_REPETITION)]] = Field(fail_fast=True)
    values: list[float] = Field(fail_fast=True)

    def by_repetition(self, line: int, index: int) -> dict[int, float]:
        values = dict(zip(self.repetitions, self.values, strict=False))
        if not len(values) == len(self.repetitions) == len(self.values):
            place = ("series", index, "repetitions")
            raise bad_value(line, place, self.repetitions, "expected a distinct one for each value")
        in_base = base_unit(self.unit)[1] == 1
        for repetition, value in values.items():
            try:
                if not (in_base and 0 <= value <= LARGEST):
                    values[repetition] = in_base_unit(value, self.unit)
            except ValueError as error:
                place = ("series", index, "values")
                raise bad_value(line, place, value, f"expected {error}") from None
        return values


class _Gap(_Case):
    kind: Literal["skipped", "failed"]
    reason: Text


class _Evidence(_Case):
    answer: Annotated[int, Field(ge=-LARGEST_WHOLE, le=LARGEST_WHOLE)] | None
    proofs: Facts


class _Attestation(_Strict):
    quote: Annotated[Text, Field(pattern="^([0-9a-f]{2})+$")]
    collateral: Annotated[str, Field(max_length=2**20)] | None
    time: Time

    def record(self) -> records.Attestation:
        return records.Attestation(bytes.fromhex(self.quote), self.collateral, self.time)


class _OnChange(_Metric):
    host: Name
    source: records.Source
    direction: records.Direction
    window: Annotated[tuple[Time, Time], AfterValidator(_window)]
    time: Time

    def record(self, kind: type[_Record], line: int) -> _Record:
        own = {name: getattr(self, name) for name in kind.__annotations__ if name != "series"}
        return kind(series=self.series(self.host, self.source, line), **own)


class _Ruling(_OnChange):
    state: records.TriageState | None
    note: Text


class _FindingName(_OnChange):
    name: Annotated[str, Field(pattern="^[0-9a-f]{8}$")]
    run: Name
    drift: bool


class _Kind(BaseModel):
    sgxbench: int
    triage: Any = None
    finding: Any = None


class _TriageLine(_Strict):
    sgxbench: int
    triage: _Ruling


class _NameLine(_Strict):
    sgxbench: int
    finding: _FindingName


class _RunLine(_Strict):
    sgxbench: int
    uuid: Annotated[str, AfterValidator(checked_uuid)]
    host: Name
    time: Time | None
    source: records.Source
    status: records.RunStatus
    profile: Name | None
    tag: Literal["sweep", "trial"] | None
    environment: Facts
    warnings: list[Text] = Field(max_length=1000)
    details: Facts
    series: list[_Samples] = Field(fail_fast=True)
    gaps: list[_Gap] = Field(fail_fast=True)
    evidence: list[_Evidence] = Field(fail_fast=True)
    attestation: _Attestation | None = None


def parse_jsonl(lines: str | Iterable[str], park: _Park = tuple) -> Reading:
    """All that an export holds, for `Store.merge`. A UsageError names the first fault."""
    runs, rulings, names = [], [], []
    for number, line in enumerate(lines.split("\n") if isinstance(lines, str) else lines, 1):
        if len(line) > MAX_BYTES:
            raise UsageError(f"line {number} is larger than the limit of {format_size(MAX_BYTES)}")
        if not (text := line.lstrip("\ufeff").strip()):
            continue
        kind = validated(_Kind, text, number)
        if kind.sgxbench != (VERSION if kind.finding is None else _NAMES_VERSION):
            reason = f"this sgxbench reads version {VERSION}, and {_NAMES_VERSION} for a name"
            raise bad_value(number, ["sgxbench"], kind.sgxbench, reason)
        if kind.finding is not None:
            names.append(validated(_NameLine, text, number).finding.record(records._Naming, number))
        elif kind.triage is not None:
            ruling = validated(_TriageLine, text, number).triage
            rulings.append(ruling.record(records.Triage, number))
        else:
            runs.append(_results(validated(_RunLine, text, number), number, park))
    if not (runs or rulings or names):
        raise UsageError("it is empty")
    return Reading(tuple(runs), {}, triage=tuple(rulings), names=tuple(names))


def _results(data: _RunLine, line: int, park: _Park) -> records.RunResults:
    own = {name: getattr(data, name) for name in records.Run.__annotations__ if name != "warnings"}
    run = records.Run(warnings=tuple(data.warnings), **own)
    samples = tuple(
        records.Samples(each.series(run.host, run.source, line), each.by_repetition(line, index))
        for index, each in enumerate(data.series)
    )
    if len({(each.series.case, each.series.metric) for each in samples}) < len(samples):
        raise UsageError(f"line {line}: it holds one series twice")
    return records.RunResults(
        run,
        park(samples),
        park(records.Gap(each.case(line), each.kind, each.reason) for each in data.gaps),
        park(records.Evidence(e.case(line), e.answer, e.proofs) for e in data.evidence),
        data.attestation.record() if data.attestation else None,
    )
