"""What the documents share: their base, the spelling of their values, and a series' keys."""

from __future__ import annotations

import inspect
import math
from datetime import date, datetime
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, Field, PlainSerializer, SkipValidation

from sgxbench.definitions import SETTINGS
from sgxbench.records import Better, Params, Source, Value

_Self = TypeVar("_Self", bound="Document")


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def _bounded(ends: tuple[float, float]) -> tuple[float, float] | None:
    return ends if math.isfinite(ends[0]) and math.isfinite(ends[1]) else None


def _params(params: Params, info: Any) -> Any:
    """An object in JSON. A table's column has one type, so there they are `key=value` words."""
    return params._values if info.mode_is_json() else str(params)


Moment = Annotated[datetime, PlainSerializer(datetime.isoformat, when_used="json")]
Finite = Annotated[float, AfterValidator(_finite)] | None
Bounds = Annotated[
    Annotated[tuple[float, float], AfterValidator(_bounded)] | None,
    Field(description="The 95% interval. Null if there is none, or one end is unbounded."),
]
Declared = Annotated[
    bool, Field(description="Whether the program makes its own enclave, so that nothing proves it.")
]
FactChanges = Annotated[
    dict[str, tuple[str | None, str | None]], Field(description="Each fact, before and after.")
]


class Document(BaseModel, extra="forbid", from_attributes=True, defer_build=True):
    @classmethod
    def of(cls: type[_Self], *parts: Any, **keys: object) -> _Self:
        """A key that is not given is the attribute of that name, of the first part with one."""
        for part in parts:
            for name in _shared(cls, part.__class__):
                if name not in keys:
                    keys[name] = getattr(part, name)
        return cls.model_validate(keys)


@cache
def _shared(document: type[Document], part: type) -> set[str]:
    fields = (name for base in part.__mro__ for name in inspect.get_annotations(base))
    return document.model_fields.keys() & {*dir(part), *fields}


class ReleaseDocument(Document):
    name: str
    date: date
    advisories: list[str]


class OriginKeys(Document):
    host: str
    source: Source


class CaseKeys(Document):
    experiment: str
    benchmark: str
    setting: str = Field(json_schema_extra={"enum": [*SETTINGS]})
    params: Annotated[SkipValidation[dict[str, Value]], PlainSerializer(_params)]
    metric: str
    unit: str


class MetricDocument(CaseKeys):
    better: Better
