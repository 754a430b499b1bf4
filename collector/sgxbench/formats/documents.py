"""Checks JSON against a model, and names the line and the value that do not fit."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, ValidationError

from sgxbench.definitions.table import Model
from sgxbench.errors import UsageError
from sgxbench.formats.fields import checked_name

Name = Annotated[str, AfterValidator(checked_name)]
_NameOrEmpty = Annotated[str, AfterValidator(lambda text: text and checked_name(text))]
Place = Sequence[int | str]

_BETWEEN = re.compile(r"[\s,:]*")


def validated(model: type[Model], text: str, line: int | None = None) -> Model:
    """`line` is the number of a text that is one line of its file."""
    try:
        return model.model_validate_json(text, strict=True)
    except ValidationError as error:
        first = error.errors(include_url=False)[0]
    place = first["loc"]
    if first["type"] == "json_invalid":
        cause = first["ctx"]["error"]
        if line:
            raise UsageError(f"line {line}: it is not JSON: {cause.replace('line 1 ', '')}")
        raise UsageError(f"it is not JSON: {cause}")
    line = line or line_of(text, place)
    if first["type"] == "missing":
        raise UsageError(f"line {line}: it lacks {_spelled(place)}")
    reason = first["msg"].replace("Value error,", "expected").replace("Input should be", "expected")
    raise bad_value(line, place, first["input"], reason)


def bad_value(line: int, place: Place, value: object, reason: str) -> UsageError:
    return UsageError(f"line {line}: bad value {value!r:.80} for {_spelled(place)}: {reason}")


def line_of(text: str, place: Place) -> int:
    """The line of the value at `place` in valid JSON, or of the nearest that holds it."""
    decoder = json.JSONDecoder(parse_int=str)

    def skip(at: int) -> int:
        match = _BETWEEN.match(text, at)
        return match.end() if match else at

    start = skip(0)
    for step in place:
        if text[start] not in "[{":
            break
        at, index = skip(start + 1), 0
        while text[at] not in "]}":
            key = index
            if text[start] == "{":
                key, end = decoder.raw_decode(text, at)
                at = skip(end)
            if key == step:
                start = at
                break
            at, index = skip(decoder.raw_decode(text, at)[1]), index + 1
        else:
            break
    return text.count("\n", 0, start) + 1


def _spelled(place: Place) -> str:
    steps = (f"[{s}]" if isinstance(s, int) else f".{repr(s)[1:-1]:.80}" for s in place)
    return "".join(steps).lstrip(".") or "the record"
