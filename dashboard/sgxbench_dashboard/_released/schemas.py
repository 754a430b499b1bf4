"""The API's description as constants, and helpers that write JSON Schema by hand."""

from __future__ import annotations

from typing import Any

from sgxbench_dashboard.api import routes  # noqa: F401 (it declares the routes)
from sgxbench_dashboard.api._openapi import _description

Schema = dict[str, Any]

DESCRIPTION: Schema = _description()
SCHEMAS: dict[str, Schema] = DESCRIPTION["components"]["schemas"]
QUERIES: dict[str, list[str]] = {
    operation["operationId"]: [each["name"] for each in operation["parameters"]]
    for path in DESCRIPTION["paths"].values()
    for method, operation in path.items()
    if method != "parameters"
}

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
