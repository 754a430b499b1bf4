"""Declares a route together with its description, and puts those into one OpenAPI document."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from string import Template
from typing import Any, NamedTuple, TypeVar

from flask import Blueprint, Response
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from sgxbench.pushing.protocol import MEDIA_TYPE
from sgxbench_dashboard.api import answers

_View = TypeVar("_View", bound=Callable[..., Response])
_TEXT = {"type": "string"}
_WORDING = Template(Path(__file__).with_name("description.json.in").read_text("utf-8"))
"""What neither a route nor a model says. Each `$NAME` is a constant of `answers`."""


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
        name = name.replace("_RulingDocument", "StoredRuling")
        return super().normalize_name(name).replace("Document", "").replace("_", "")

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


@cache
def _description() -> dict[str, Any]:
    said, error = json.loads(_WORDING.substitute(vars(answers))), answers._Error
    kinds = [error, *(k for each in OPERATIONS.values() for k in (each.answer, each.body) if k)]
    schemas, shared = TypeAdapter.json_schemas(
        [(kind, "validation", TypeAdapter(kind)) for kind in dict.fromkeys(kinds)],
        ref_template="#/components/schemas/{model}",
        schema_generator=_Schemas,
    )

    def content(kind: Any) -> dict[str, object]:
        media_type = MEDIA_TYPE if kind is str else "application/json"
        return {"content": {media_type: {"schema": schemas[kind, "validation"]}}}

    def parameter(name: str) -> dict[str, object]:
        own = said["parameters"].get(name, {"description": f"Only those with exactly this {name}."})
        return {"name": name, "in": "query", "required": False, "schema": _TEXT, **own}

    paths: dict[str, dict[str, object]] = {}
    for name, (path, summary, answer, query, body) in OPERATIONS.items():
        names = re.findall("<(.*?)>", path)
        parts = [{"name": each, "in": "path", "required": True, "schema": _TEXT} for each in names]
        errors = sorted([400, 503, *[404] * bool(parts), *[401, 403, 409, 413, 415] * bool(body)])
        headers = {k: v for n in query for k, v in said["headersWithParameter"].get(n, {}).items()}
        operation = {
            "operationId": name.lstrip("_"),
            "summary": summary,
            "parameters": [*map(parameter, query)],
            "responses": {"200": {"description": summary, "headers": headers, **content(answer)}}
            | {str(n): {"description": said["errors"][str(n)], **content(error)} for n in errors},
        }
        if body:
            operation["security"] = [{"token": []}]
            operation["requestBody"] = {"required": True, **content(body)}
        item = paths.setdefault(re.sub("<(.*?)>", r"{\1}", path), {"parameters": parts})
        item["post" if body else "get"] = operation
    models = {name: each | {"title": name} for name, each in shared["$defs"].items()}
    components = {"schemas": models, "securitySchemes": said["securitySchemes"]}
    return {**said["document"], "paths": paths, "components": components}
