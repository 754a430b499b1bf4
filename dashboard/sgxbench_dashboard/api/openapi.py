"""The API's OpenAPI description. An operation's id is the name of its function."""

from __future__ import annotations

from collections.abc import Sequence

from sgxbench.pushing.protocol import LARGEST_PAGE, MEDIA_TYPE
from sgxbench_dashboard.api.answers import BEHIND, TOO_LARGE, USUAL_PAGE, WAIT_SECONDS
from sgxbench_dashboard.api.schemas import (
    FLAG,
    SCHEMAS,
    TEXT,
    WHOLE,
    Schema,
    many,
    maybe,
    named,
    record,
)

_SIDE = "A run's UUID, latest, previous, a microcode revision, a release, or host:NAME."
_PARAMETERS: dict[str, tuple[Schema, str]] = {
    "limit": (
        WHOLE | {"minimum": 1, "maximum": LARGEST_PAGE},
        f"The most items to give. Without it {USUAL_PAGE}, or all of a bare list.",
    ),
    "offset": (WHOLE | {"minimum": 0}, "How many items to skip."),
    "wait": (FLAG, f"Whether to wait, for up to {WAIT_SECONDS} s, for the analysis of new runs."),
    "a": (TEXT, _SIDE),
    "b": (TEXT, _SIDE),
    "tolerance": (TEXT, "By how many percent B may be worse."),
    "headline": (FLAG, "Whether to rule on the headline series alone."),
    "tag": (TEXT | {"enum": ["sweep", "trial"]}, "Only runs with this tag."),
} | {
    name: (TEXT, f"Only those with exactly this {name}.")
    for name in ("host", "source", "experiment", "benchmark", "setting", "metric")
}
_ERRORS = {
    400: "A parameter or the body is bad.",
    401: "The token is missing or wrong.",
    403: "Writes are off, since the server has no token.",
    404: "The store has no such thing.",
    409: "The body conflicts with what is stored. Nothing was added.",
    413: TOO_LARGE,
    415: "The body has another Content-Type, or is compressed.",
    503: "The store cannot be used, or the newest runs are still being analysed.",
}
_PAGING = ("limit", "offset")


def _content(schema: Schema, media_type: str = "application/json") -> Schema:
    return {"content": {media_type: {"schema": schema}}}


def _operation(
    name: str, summary: str, answer: Schema, query: Sequence[str] = (), errors: Sequence[int] = ()
) -> Schema:
    headers: Schema = {}
    if "limit" in query:
        headers["Link"] = {"description": "The next page, if there is one.", "schema": TEXT}
    if "wait" in query:
        meaning = "Whether the answer leaves out stored runs."
        headers[BEHIND] = {"description": meaning, "schema": FLAG, "required": True}
    return {
        "operationId": name,
        "summary": summary,
        "parameters": [
            {
                "name": each,
                "in": "query",
                "required": each in ("a", "b"),
                "schema": _PARAMETERS[each][0],
                "description": _PARAMETERS[each][1],
            }
            for each in query
        ],
        "responses": {"200": {"description": summary, "headers": headers, **_content(answer)}}
        | {
            str(status): {"description": _ERRORS[status], **_content(named("Error"))}
            for status in (400, *errors, 503)
        },
    }


def _list(name: str, summary: str, item: str, *query: str, errors: Sequence[int] = ()) -> Schema:
    page = record(items=many(named(item)), total=WHOLE, next=maybe(TEXT))
    return {"get": _operation(name, summary, page, (*query, *_PAGING), errors)}


def _one(name: str, summary: str, item: str, *query: str) -> Schema:
    return {"get": _operation(name, summary, named(item), query, [404])}


def _write(name: str, summary: str, body: Schema, answer: str, error: int) -> Schema:
    operation = _operation(name, summary, named(answer), errors=(401, 403, error, 413, 415))
    return {
        "post": operation | {"security": [{"token": []}], "requestBody": {"required": True, **body}}
    }


def _by(name: str) -> Schema:
    return {"parameters": [{"name": name, "in": "path", "required": True, "schema": TEXT}]}


_PATHS: dict[str, Schema] = {
    "/openapi.json": {"get": _operation("description", "This description", {"type": "object"})},
    "/health": {"get": _operation("health", "Whether the store can be read", named("Health"))},
    "/hosts": _list("hosts", "Each host, once for each source", "Host", "host", "source"),
    "/runs": _list("runs", "The runs, oldest first", "Run", "host", "source")
    | _write(
        "upload", "Store an export, whole or not at all", _content(TEXT, MEDIA_TYPE), "Receipt", 409
    ),
    "/runs/{uuid}": _by("uuid") | _one("run", "One run as exported, less its quote", "WholeRun"),
    "/series": _list(
        "series", "The series", "Series",
        "host", "source", "experiment", "benchmark", "setting", "metric",
    ),
    "/series/{name}": _by("name") | _one("one_series", "One series, by its id", "Series"),
    "/series/{name}/history": _by("name")
    | _list("history", "A series' value in each run, oldest first", "Point", errors=[404]),
    "/findings": _list("findings", "The findings, newest first", "Finding", "host", "wait"),
    "/findings/{name}": _by("name")
    | _one("finding", "One finding with its changes, by its id", "WholeFinding", "wait"),
    "/findings/{name}/triage": _by("name")
    | _write("rule", "Rule on a finding", _content(named("NewRuling")), "Ruled", 404),
    "/triage": _list("triage", "Every ruling, oldest first", "Ruling", "host", "source"),
    "/regressions": {
        "get": _operation(
            "regressions", "What `sgxbench regressions --json` gives", many(named("Change")),
            ("host", "wait", *_PAGING),
        )
    },
    "/claims": _list("claims", "Each host's verdict on each claim", "Claim", "host"),
    "/compare": _list(
        "compare", "B against A, for each host that has both", "Comparison",
        "a", "b", "host", "tolerance", "tag", "headline",
    ),
}  # fmt: skip

DESCRIPTION: Schema = {
    "openapi": "3.1.0",
    "info": {"title": "sgxbench", "version": "1"},
    "servers": [{"url": "/api/v1"}],
    "paths": _PATHS,
    "components": {
        "schemas": SCHEMAS,
        "securitySchemes": {
            "token": {"type": "http", "scheme": "bearer", "description": "SGXBENCH_TOKEN"}
        },
    },
}

QUERIES: dict[str, list[str]] = {
    path[method]["operationId"]: [each["name"] for each in path[method]["parameters"]]
    for path in _PATHS.values()
    for method in ("get", "post")
    if method in path
}
"""The query parameters of each operation."""
