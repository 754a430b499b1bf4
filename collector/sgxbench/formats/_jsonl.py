"""JSON Lines, the lossless form: one whole run a line, so that a cut file loses whole runs.

The models say which keys are written, check what is read, and give the API's schema.
"""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import lru_cache
from itertools import chain
from typing import Annotated, Any, Literal, TextIO, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    GetPydanticSchema,
    PlainValidator,
    ValidationInfo,
    WithJsonSchema,
    field_validator,
)
from pydantic_core import core_schema

from sgxbench import records
from sgxbench._units import LARGEST, base_unit, in_base_unit
from sgxbench.definitions import SETTINGS
from sgxbench.errors import UsageError
from sgxbench.formats.documents import Name, bad_value, validated
from sgxbench.formats.fields import LARGEST_WHOLE, LAST_REPETITION, checked_name, checked_uuid
from sgxbench.formats.source import MAX_BYTES, Reading, _Park
from sgxbench.formats.times import parse_time
from sgxbench.quantities import format_size
from sgxbench.records import Case, Run, RunResults, Series, Triage, _Curation, _Naming

VERSION = 1
_SECOND_VERSION = 2
"""Only a line that needs it says so, and so an older reader takes all the others."""
_LONGEST_TEXT = 2**16
_Record = TypeVar("_Record", Triage, _Naming)
_TIME_SCHEMA = {"type": "string", "format": "date-time"}
# A run has thousands of parameters, so they are checked with no call to Python.
_PARAMETER = core_schema.union_schema(
    [
        core_schema.int_schema(ge=-LARGEST_WHOLE, le=LARGEST_WHOLE),
        core_schema.float_schema(gt=-LARGEST_WHOLE, lt=LARGEST_WHOLE),
        core_schema.str_schema(max_length=_LONGEST_TEXT, pattern=r"^[^\x00]*$"),
    ],
    custom_error_type="parameter",
    custom_error_message="expected short text, or a number within 64 bits",
)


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


Text = Annotated[str, Field(max_length=_LONGEST_TEXT)]
Facts = Annotated[dict[Name, Text], Field(max_length=1000)]
Time = Annotated[datetime, PlainValidator(_time), WithJsonSchema(_TIME_SCHEMA)]


_ParamValue = Annotated[records.Value, GetPydanticSchema(lambda *_: _PARAMETER)]


class _Strict(BaseModel, extra="forbid", allow_inf_nan=False):
    pass


class _OnCase(_Strict):
    experiment: Name
    benchmark: Name
    params: Annotated[dict[Name, _ParamValue], Field(max_length=100)]
    setting: Annotated[str, AfterValidator(_setting)]
    simulated: bool | None = None

    def case(self, line: int) -> Case:
        case = _case(self.experiment, self.benchmark, tuple(self.params.items()), self.setting)
        if self.simulated not in (None, case.runs_in.simulated):
            reason = "only the setting sim is simulated"
            raise bad_value(line, ["simulated"], self.simulated, reason)
        return case


# The same cases come back in run after run, and so share their memory.
@lru_cache(maxsize=8192)
def _case(experiment: str, benchmark: str, params: tuple[Any, ...], setting: str) -> Case:
    return Case(experiment, benchmark, records.Params(dict(params)), setting)


class _OnMetric(_OnCase):
    metric: Name
    unit: Name
    better: records.Better

    def series(self, host: str, source: records.Source, line: int) -> Series:
        unit = base_unit(self.unit)[0]
        return Series(host, source, self.case(line), self.metric, unit, self.better)


class _SamplesDocument(_OnMetric):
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


class _GapDocument(_OnCase):
    kind: Literal["skipped", "failed"]
    reason: Text


class _EvidenceDocument(_OnCase):
    answer: Annotated[int, Field(ge=-LARGEST_WHOLE, le=LARGEST_WHOLE)] | None
    proofs: Facts


class _AttestationDocument(_Strict):
    quote: Annotated[Text, Field(pattern="^([0-9a-f]{2})+$")]
    collateral: Annotated[str, Field(max_length=2**20)] | None
    time: Time

    def record(self) -> records.Attestation:
        return records.Attestation(bytes.fromhex(self.quote), self.collateral, self.time)


class _OnChange(_OnMetric):
    host: Name
    source: records.Source
    direction: records.Direction
    window: Annotated[tuple[Time, Time], AfterValidator(_window)]
    time: Time

    def record(self, kind: type[_Record], line: int) -> _Record:
        own = {name: getattr(self, name) for name in kind.__annotations__ if name != "series"}
        return kind(series=self.series(self.host, self.source, line), **own)


class _RulingDocument(_OnChange):
    state: records.TriageState | None
    note: Text


class _FindingName(_OnChange):
    name: Annotated[str, Field(pattern="^[0-9a-f]{8}$")]
    run: Name
    drift: bool


class _CurationDocument(_Strict):
    action: records._Action
    host: Name
    subject: str
    at: Time | None
    note: Text
    time: Time

    @field_validator("subject")
    @classmethod
    def _fit_subject(cls, text: str, info: ValidationInfo) -> str:
        action = info.data.get("action")
        if action in ("exclude", "include"):
            return checked_uuid(text)
        if action == "rename":
            return checked_name(text)
        if not re.fullmatch("[0-9a-f]{8}" if action == "undo" else "", text):
            raise ValueError("a record's id" if action == "undo" else "empty text")
        return text

    @field_validator("at")
    @classmethod
    def _dated_note(cls, at: datetime | None, info: ValidationInfo) -> datetime | None:
        if at is None and info.data.get("action") == "note":
            raise ValueError("the time that the note is about")
        return at

    def record(self) -> _Curation:
        return _Curation(**dict(self))


class _AnyLine(BaseModel):
    sgxbench: int
    triage: Any = None
    finding: Any = None
    curation: Any = None


class _RecordLine(_Strict):
    sgxbench: int
    triage: _RulingDocument | None = None
    finding: _FindingName | None = None
    curation: _CurationDocument | None = None


class _RunLine(_Strict):
    sgxbench: Literal[1]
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
    series: list[_SamplesDocument] = Field(fail_fast=True)
    gaps: list[_GapDocument] = Field(fail_fast=True)
    evidence: list[_EvidenceDocument] = Field(fail_fast=True)
    attestation: _AttestationDocument | None = None


def write_jsonl(
    runs: Iterable[RunResults],
    out: TextIO,
    rulings: Iterable[Triage] = (),
    names: Iterable[_Naming] = (),
    curation: Iterable[_Curation] = (),
) -> None:
    """Writes every field of every record. Curation is first, so that no cut file loses it."""
    encoder = json.JSONEncoder(allow_nan=False, separators=(",", ":"), default=_plain)
    for line in chain(
        (
            {"sgxbench": _SECOND_VERSION, "curation": _written(_CurationDocument, vars(each))}
            for each in curation
        ),
        map(_run_line, runs),
        ({"sgxbench": VERSION, "triage": ruling_document(each)} for each in rulings),
        ({"sgxbench": _SECOND_VERSION, "finding": ruling_document(each)} for each in names),
    ):
        out.write(encoder.encode(line) + "\n")


def encoded(
    runs: Iterable[RunResults] = (),
    rulings: Iterable[Triage] = (),
    names: Iterable[_Naming] = (),
    curation: Iterable[_Curation] = (),
) -> bytes:
    text = io.StringIO()
    write_jsonl(runs, text, rulings, names, curation)
    return text.getvalue().encode()


def ruling_document(ruling: Triage | _Naming) -> dict[str, Any]:
    times = {"window": [*map(_plain, ruling.window)], "time": _plain(ruling.time)}
    model = _RulingDocument if isinstance(ruling, Triage) else _FindingName
    return _written(model, vars(ruling.series) | _keys_of(ruling.series) | vars(ruling) | times)


def _run_line(results: RunResults) -> dict[str, object]:
    held = {"sgxbench": VERSION, **vars(results.run)}
    held["series"] = [
        {**_keys_of(s.series), "repetitions": [*s.values], "values": [*s.values.values()]}
        for s in results.samples
    ]
    held["gaps"] = _on_cases(_GapDocument, results.gaps)
    held["evidence"] = _on_cases(_EvidenceDocument, results.evidence)
    if results.attestation:
        held["attestation"] = _written(_AttestationDocument, vars(results.attestation))
    return _written(_RunLine, held)


def _written(model: type[_Strict], held: Mapping[str, object]) -> dict[str, Any]:
    """The model's keys of what is held. Building the model itself would slow an export."""
    return {key: held[key] for key in model.model_fields if key in held}


def _on_cases(model: type[_OnCase], held: Iterable[records.Gap | records.Evidence]) -> list[object]:
    own = [key for key in model.model_fields if key not in _OnCase.model_fields]
    return [_keys_of(each.case) | {key: getattr(each, key) for key in own} for each in held]


@lru_cache(maxsize=65536)
def _keys_of(of: Series | Case) -> dict[str, object]:
    if isinstance(of, Case):
        own = {"params": dict(of.params), "simulated": of.runs_in.simulated}
        return _written(_OnCase, vars(of) | own)
    return _written(_OnMetric, _keys_of(of.case) | vars(of))


def _plain(value: datetime | bytes | Mapping[str, str]) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    return value.hex() if isinstance(value, bytes) else dict(value)


def parse_jsonl(lines: str | Iterable[str], park: _Park = tuple) -> Reading:
    """All that an export holds, for `Store.merge`. A UsageError names the first fault."""
    runs, rulings, names, curation = [], [], [], []
    for number, line in enumerate(lines.split("\n") if isinstance(lines, str) else lines, 1):
        if len(line) > MAX_BYTES:
            raise UsageError(f"line {number} is larger than the limit of {format_size(MAX_BYTES)}")
        if not (text := line.lstrip("\ufeff").strip()):
            continue
        data = validated(_model_of(text, number), text, number)
        if isinstance(data, _RunLine):
            runs.append(_results(data, number, park))
        else:
            rulings += [data.triage.record(Triage, number)] if data.triage else []
            names += [data.finding.record(_Naming, number)] if data.finding else []
            curation += [data.curation.record()] if data.curation else []
    if not (runs or rulings or names or curation):
        raise UsageError("it is empty")
    return Reading(
        tuple(runs), {}, triage=tuple(rulings), names=tuple(names), curation=tuple(curation)
    )


def _model_of(text: str, line: int) -> type[_RunLine | _RecordLine]:
    # A run is long, so one that starts as ours do is not parsed twice.
    if text.startswith(f'{{"sgxbench":{VERSION},"uuid":'):
        return _RunLine
    kind = validated(_AnyLine, text, line)
    is_newer = kind.finding is not None or kind.curation is not None
    if kind.sgxbench != (_SECOND_VERSION if is_newer else VERSION):
        reason = (
            f"this sgxbench reads version {VERSION}, and {_SECOND_VERSION} for a name or curation"
        )
        raise bad_value(line, ["sgxbench"], kind.sgxbench, reason)
    return _RecordLine if is_newer or kind.triage is not None else _RunLine


def _results(data: _RunLine, line: int, park: _Park) -> RunResults:
    own = {name: getattr(data, name) for name in Run.__annotations__ if name != "warnings"}
    run = Run(warnings=tuple(data.warnings), **own)
    samples = tuple(
        records.Samples(each.series(run.host, run.source, line), each.by_repetition(line, index))
        for index, each in enumerate(data.series)
    )
    if len({(each.series.case, each.series.metric) for each in samples}) < len(samples):
        raise UsageError(f"line {line}: it holds one series twice")
    return RunResults(
        run,
        park(samples),
        park(records.Gap(each.case(line), each.kind, each.reason) for each in data.gaps),
        park(records.Evidence(e.case(line), e.answer, e.proofs) for e in data.evidence),
        data.attestation.record() if data.attestation else None,
    )
