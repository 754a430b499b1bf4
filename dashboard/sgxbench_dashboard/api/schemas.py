"""The shapes of the API's answers, as JSON Schema."""

from __future__ import annotations

from typing import Any, get_args

from sgxbench import records
from sgxbench.analysis import verdicts
from sgxbench.analysis._history import MeetingKind
from sgxbench.analysis.changes._change import Kind, Scope
from sgxbench.analysis.changes.environments import Cause
from sgxbench.analysis.comparison import results
from sgxbench.definitions import SETTINGS
from sgxbench_dashboard.api.writes import Ruling

Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}
WHOLE: Schema = {"type": "integer"}
NUMBER: Schema = {"type": "number"}
FLAG: Schema = {"type": "boolean"}


def record(**fields: Schema) -> Schema:
    """Has all of these keys, and no other."""
    closed = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}


def many(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def maybe(value: Schema) -> Schema:
    return {"anyOf": [value, {"type": "null"}]}


def named(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _pair(item: Schema) -> Schema:
    return many(item) | {"minItems": 2, "maxItems": 2}


def _by_name(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


def _one_of(literal: object) -> Schema:
    return TEXT | {"enum": list(get_args(literal))}


_TIME = TEXT | {"format": "date-time"}
_INTERVAL = maybe(_pair(NUMBER)) | {"description": "The 95% interval."}
_FACTS = _by_name(TEXT)
_CHANGED = _by_name(_pair(maybe(TEXT))) | {"description": "Each fact, before and after."}
_KNOWN_RELEASE = record(name=TEXT, date=TEXT, advisories=many(TEXT))
_RELEASE = maybe(_KNOWN_RELEASE)
_STATE = maybe(_one_of(records.TriageState))
_ORIGIN = {"host": TEXT, "source": _one_of(records.Source)}
_CASE = {
    "experiment": TEXT,
    "benchmark": TEXT,
    "params": _by_name({"anyOf": [NUMBER, TEXT]}),
    "setting": TEXT | {"enum": list(SETTINGS)},
}
_STORED_CASE = _CASE | {"simulated": FLAG}
_METRIC = {"metric": TEXT, "unit": TEXT, "better": _one_of(records.Better)}
_RUN = _ORIGIN | {
    "uuid": TEXT,
    "time": maybe(_TIME),
    "status": _one_of(records.RunStatus),
    "profile": maybe(TEXT),
    "tag": maybe(TEXT),
}
_RATIO = {
    "a": NUMBER,
    "b": NUMBER,
    "ratio": maybe(NUMBER) | {"description": "B ÷ A."},
    "interval": _INTERVAL,
    "basis": _one_of(results.Basis),
}
_VERDICT = maybe(_one_of(results.Verdict))
_SIDE = record(
    **_ORIGIN, label=TEXT, cpu=maybe(TEXT), release=_RELEASE, runs=many(TEXT), available=WHOLE,
    varied=_by_name(many(TEXT)),
)  # fmt: skip
_SOME_SERIES = many(record(**_CASE, **_METRIC))
_WEIGHED = {
    "verdict": _VERDICT, "reason": maybe(TEXT), "more_runs": maybe(WHOLE), "a": _SIDE, "b": _SIDE,
    "changed": _CHANGED, "cause": maybe(TEXT), "notes": many(TEXT),
    "headline": record(verdict=_VERDICT, more_runs=maybe(WHOLE), series=_SOME_SERIES),
    "series": many(
        record(
            **_CASE, **_METRIC, **_RATIO, difference=NUMBER | {"description": "B − A."},
            difference_interval=_INTERVAL, overhead=maybe(record(**_RATIO)), runs=_pair(WHOLE),
            outliers=WHOLE, verdict=_VERDICT, more_runs=maybe(WHOLE),
        )
    ),
    **dict.fromkeys(("only_a", "only_b", "stopped", "disputed", "odd", "drifting"), _SOME_SERIES),
}  # fmt: skip
_FINDING = _ORIGIN | {
    "id": TEXT, "run": TEXT, "time": _TIME, "status": TEXT, "what": TEXT, "why": TEXT,
    "cause": _one_of(Cause), "changed": _CHANGED, "release": _RELEASE, "open": WHOLE,
    "merged_into": maybe(TEXT),
}  # fmt: skip

SCHEMAS: dict[str, Schema] = {
    "Error": record(error=TEXT),
    "Health": record(status=TEXT, writes=FLAG),
    "Receipt": record(runs=WHOLE, added_samples=WHOLE, added_rulings=WHOLE),
    "NewRuling": Ruling.model_json_schema(),
    "Ruled": record(finding=TEXT, state=TEXT, series=WHOLE),
    "Host": record(
        **_ORIGIN, id=TEXT, runs=WHOLE, last_run=TEXT, last_time=maybe(_TIME), overdue=FLAG,
        environment=_FACTS,
    ),
    "Run": record(
        **_RUN, microcode=maybe(TEXT), size=record(samples=WHOLE, gaps=WHOLE, evidence=WHOLE)
    ),
    "WholeRun": record(
        **_RUN, sgxbench=WHOLE, environment=_FACTS, warnings=many(TEXT), details=_FACTS,
        series=many(
            record(**_STORED_CASE, **_METRIC, repetitions=many(WHOLE), values=many(NUMBER))
        ),
        gaps=many(record(**_STORED_CASE, kind=TEXT, reason=TEXT)),
        evidence=many(record(**_STORED_CASE, answer=maybe(WHOLE), proofs=_FACTS)),
    ),
    "Series": record(**_ORIGIN, **_STORED_CASE, **_METRIC, id=TEXT),
    "Point": record(
        **_RUN, simulated=FLAG, microcode=maybe(TEXT), unit=TEXT, count=WHOLE, median=NUMBER,
        least=NUMBER, most=NUMBER,
    ),
    "Ruling": record(
        **_ORIGIN, **_STORED_CASE, **_METRIC, direction=_one_of(records.Direction),
        window=_pair(_TIME), state=_STATE, note=TEXT, time=_TIME,
    ),
    "Change": record(
        **_ORIGIN, **_CASE, metric=TEXT, unit=TEXT, time=_TIME, run=TEXT, before=NUMBER,
        kind=_one_of(Kind), until=maybe(_TIME), ended=maybe(_TIME), reason=maybe(TEXT),
        after=maybe(NUMBER), change=maybe(NUMBER) | {"description": "New ÷ old − 1."},
        difference=maybe(NUMBER) | {"description": "New − old."}, difference_interval=_INTERVAL,
        interval=_INTERVAL, runs_before=WHOLE, runs_after=WHOLE,
        direction=_one_of(records.Direction), cause=_one_of(Cause), changed=_CHANGED,
        scope=_one_of(Scope), release=_RELEASE, finding=TEXT, alert=FLAG, triage=_STATE,
        note=maybe(TEXT),
    ),
    "Finding": record(**_FINDING),
    "WholeFinding": record(**_FINDING, changes=many(named("Change"))),
    "Claim": record(
        **_ORIGIN, id=TEXT, paper=NUMBER, bound=maybe(TEXT), measured=maybe(NUMBER),
        interval=_INTERVAL, n=WHOLE, verdict=_one_of(verdicts.Verdict), reason=TEXT,
        differences=many(TEXT), ratio=TEXT, figure=maybe(TEXT), papers_hardware=TEXT,
        note=maybe(TEXT), run=maybe(TEXT),
    ),
    "Meeting": record(**_WEIGHED, kind=_one_of(MeetingKind), time=maybe(_TIME), run=TEXT),
    "Comparison": record(
        **_WEIGHED, tolerance=maybe(NUMBER), next=maybe(record(text=TEXT, command=maybe(TEXT))),
        skipped=many(_KNOWN_RELEASE), meetings=many(named("Meeting")),
    ),
}  # fmt: skip
