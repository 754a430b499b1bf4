"""Declares a route together with its description, and puts those into one OpenAPI document."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

from flask import Blueprint, Response
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from sgxbench.pushing.protocol import LARGEST_PAGE, MEDIA_TYPE
from sgxbench_dashboard.api.answers import BEHIND, TOO_LARGE, USUAL_PAGE, WAIT_SECONDS, _Error

_View = TypeVar("_View", bound=Callable[..., Response])

_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}
_SIDE = "A run's UUID, latest, previous, a microcode revision, a release, or host:NAME."
_PARAMETERS: dict[str, tuple[object, str]] = {
    "limit": (
        {"type": "integer", "minimum": 1, "maximum": LARGEST_PAGE},
        f"The most items to give. Without it {USUAL_PAGE}, or all of a bare list.",
    ),
    "offset": ({"type": "integer", "minimum": 0}, "How many items to skip."),
    "wait": (_FLAG, f"Whether to wait, for up to {WAIT_SECONDS} s, for the analysis of new runs."),
    "a": (_TEXT, _SIDE),
    "b": (_TEXT, _SIDE),
    "tolerance": (_TEXT, "By how many percent B may be worse."),
    "headline": (_FLAG, "Whether to rule on the headline series alone."),
    "tag": (_TEXT | {"enum": ["sweep", "trial"]}, "Only runs with this tag."),
}
_LINK = {"description": "The next page, if there is one.", "schema": _TEXT}
_BEHIND = {"description": "Whether it leaves out stored runs.", "schema": _FLAG, "required": True}
_HEADERS: dict[str, dict[str, object]] = {"limit": {"Link": _LINK}, "wait": {BEHIND: _BEHIND}}
_ERRORS = {
    400: "A parameter or the body is bad.",
    401: "The token is missing or wrong.",
    403: "Writes are off, since the server has no token.",
    404: "The store has no such thing.",
    409: "The body conflicts with what is stored, or its finding is merged or withdrawn.",
    413: TOO_LARGE,
    415: "The body has another Content-Type, or is compressed.",
    503: "The store cannot be used, or runs that the answer needs are still being analysed.",
}


class Operation(NamedTuple):
    path: str
    summary: str
    answer: Any
    query: list[str]
    body: Any


OPERATIONS: dict[str, Operation] = {}
"""By id, which is the name of the route's function."""


def route(on: Blueprint, rule: str, answer: Any, body: Any = None) -> Callable[[_View], _View]:
    """`rule` may end in `?name&name`. With a `body` it is a POST. The docstring is its summary."""
    path, _, query = rule.partition("?")

    def declare(view: _View) -> _View:
        names = re.findall(r"\w+", query)
        OPERATIONS[view.__name__] = Operation(path, view.__doc__ or "", answer, names, body)
        return on.route(path, methods=["POST" if body else "GET"])(view)

    return declare


class _Schemas(GenerateJsonSchema):
    def normalize_name(self, name: str) -> str:
        name = {"Ruling": "NewRuling", "Added": "Receipt", "_RunLine": "WholeRun"}.get(name, name)
        return super().normalize_name(name).replace("Document", "").replace("_", "")

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


@cache
def _description() -> dict[str, Any]:
    kinds = [_Error, *(k for each in OPERATIONS.values() for k in (each.answer, each.body) if k)]
    schemas, shared = TypeAdapter.json_schemas(
        [(kind, "validation", TypeAdapter(kind)) for kind in dict.fromkeys(kinds)],
        ref_template="#/components/schemas/{model}",
        schema_generator=_Schemas,
    )

    def content(kind: Any) -> dict[str, object]:
        media_type = MEDIA_TYPE if kind is str else "application/json"
        return {"content": {media_type: {"schema": schemas[kind, "validation"]}}}

    paths: dict[str, dict[str, object]] = {}
    for name, (path, summary, answer, query, body) in OPERATIONS.items():
        parts = [
            {"name": part, "in": "path", "required": True, "schema": _TEXT}
            for part in re.findall("<(.*?)>", path)
        ]
        errors = [400, 503, *[404] * bool(parts), *[401, 403, 409, 413, 415] * bool(body)]
        headers = {k: v for each in query for k, v in _HEADERS.get(each, {}).items()}
        operation = {
            "operationId": name.lstrip("_"),
            "summary": summary,
            "parameters": [*map(_parameter, query)],
            "responses": {"200": {"description": summary, "headers": headers, **content(answer)}}
            | {str(n): {"description": _ERRORS[n], **content(_Error)} for n in sorted(errors)},
        }
        if body:
            operation["security"] = [{"token": []}]
            operation["requestBody"] = {"required": True, **content(body)}
        item = paths.setdefault(re.sub("<(.*?)>", r"{\1}", path), {"parameters": parts})
        item["post" if body else "get"] = operation
    models = {name: each | {"title": name} for name, each in shared["$defs"].items()}
    token = {"type": "http", "scheme": "bearer", "description": "SGXBENCH_TOKEN"}
    return {
        "openapi": "3.1.0",
        "info": {"title": "sgxbench", "version": "1"},
        "servers": [{"url": "/api/v1"}],
        "paths": paths,
        "components": {"schemas": models, "securitySchemes": {"token": token}},
    }


def _parameter(name: str) -> dict[str, object]:
    schema, meaning = _PARAMETERS.get(name, (_TEXT, f"Only those with exactly this {name}."))
    place = {"name": name, "in": "query", "required": name in ("a", "b")}
    return {**place, "schema": schema, "description": meaning}
