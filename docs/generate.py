"""`make reference`: writes the pages of docs/reference that follow from the code."""

from __future__ import annotations

import ast
import inspect
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import click
from pydantic import BaseModel

from sgxbench.cli.main import main
from sgxbench.definitions import (
    _commands,
    _gramine,
    _headline_marks,
    _suite_file,
    benchmarks,
    claims,
    config,
    experiments,
    figures,
    load_catalogue,
    parameters,
)
from sgxbench.services._documents import ratios, releases
from sgxbench_dashboard.api import _openapi, routes  # noqa: F401 (it declares them)

ROOT = Path(__file__).parents[1]
Row = tuple[str, ...]
Schema = Mapping[str, Any]

SUITE_TABLES: dict[type[BaseModel], str] = {
    _suite_file.SuiteTable: "suite.toml",
    benchmarks.BenchmarkTable: "benchmark",
    parameters.Parameter: "params",
    benchmarks.Metric: "metrics",
    _commands.Answer: "answer",
    _gramine.GramineTable: "gramine",
    experiments.ExperimentTable: "experiment",
    experiments.ProfileTable: "profile",
    _headline_marks.MarkTable: "headline",
    figures.Figure: "figure",
    figures.Bar: "figure.bars",
    figures.Reference: "figure.reference",
    figures.Headline: "figure.headlines",
    claims.Claim: "claim",
    claims.Paper: "paper",
}
CONFIG_TABLES: dict[type[BaseModel], str] = {
    config.Config: "sgxbench.toml",
    config.Alerts: "alerts",
    config.Rule: "alerts.rule",
    _headline_marks.HeadlineRule: "Your own headline",
}


def link(heading: str, page: str = "") -> str:
    anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    return f"[{heading}]({page}#{anchor})"


def codes(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def table(head: Row, rows: Iterable[Row]) -> str:
    lines = [head, ("---",) * len(head), *rows]
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells) if lines[2:] else ""


class Tables:
    """Prints a row once on a page. A later table names the section that has it."""

    def __init__(self, *head: str) -> None:
        self.head = head
        self.first: dict[Row, str] = {}

    def of(self, section: str, rows: Sequence[Row]) -> Iterator[str]:
        homes = [self.first.setdefault(row, section) if row[-1] else section for row in rows]
        placed = list(zip(rows, homes, strict=True))
        yield table(self.head, [row for row, home in placed if home == section])
        yield " ".join(
            f"As in {link(other)}: {', '.join(row[0] for row, home in placed if home == other)}."
            for other in dict.fromkeys(homes)
            if other != section
        )


def prose(text: str | None) -> Iterator[str]:
    """A command's help, in which click's mark keeps a paragraph's lines as they are."""
    for paragraph in inspect.cleandoc(text or "").split("\n\n"):
        yield f"```text{paragraph[1:]}\n```" if paragraph.startswith("\b") else paragraph


def commands_under(parent: click.Context) -> Iterator[click.Context]:
    if isinstance(group := parent.command, click.Group):
        for name in group.list_commands(parent):
            if command := group.get_command(parent, name):
                yield (context := click.Context(command, parent, name))
                yield from commands_under(context)


def option_rows(context: click.Context) -> list[Row]:
    records = [(each, each.get_help_record(context)) for each in context.command.params]
    return [
        (f"`{record[0]}`", record[1])
        for each, record in records
        if record and isinstance(each, click.Option)
    ]


def commands_page() -> Iterator[str]:
    yield "# Commands"
    yield from prose(main.help)
    contexts = list(commands_under(click.Context(main, info_name="sgxbench")))
    rows = [row for each in contexts for row in option_rows(each)]
    options, shared = Tables("Option", "Meaning"), "Shared options"
    yield f"## {shared}"
    yield from options.of(shared, [row for row in dict.fromkeys(rows) if rows.count(row) > 2])
    for context in contexts:
        name = context.command_path.removeprefix("sgxbench ")
        usage = " ".join([context.command_path, *context.command.collect_usage_pieces(context)])
        yield f"{'#' * len(context.command_path.split())} {name}"
        yield f"`{usage}`"
        yield from prose(context.command.help)
        yield from options.of(name, option_rows(context))
    makefile = (ROOT / "Makefile").read_text("utf-8")
    targets = re.findall(r"^([a-z-]+):.*## (.*)", makefile, re.MULTILINE)
    yield "## make"
    yield table(("Target", "Does"), [(f"`make {name}`", does) for name, does in targets])
    recipe = makefile.partition("\nhelp:")[2].partition("\n\n")[0]
    variables = "".join(re.findall(r"@printf '(.*)'", recipe)).replace("\\n", "\n")
    yield f"```text\n{variables.strip()}\n```"


def type_of(schema: Schema, names: Mapping[str, str], page: str = "") -> str:
    """`names` has the heading of each model that has one."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        if name.startswith("PageOf"):
            return f"page of {link(name.removeprefix('PageOf'), page)}"
        return link(names[name], page) if name in names else "any"
    if choices := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return codes(choices)
    if "anyOf" in schema:
        return " or ".join(dict.fromkeys(type_of(each, names, page) for each in schema["anyOf"]))
    if "prefixItems" in schema:
        return "pair"
    if schema.get("items"):
        return f"list of {type_of(schema['items'], names, page)}"
    if isinstance(values := schema.get("additionalProperties"), dict) and "$ref" in values:
        return f"{type_of(values, names, page)} by name"
    return str(schema.get("format") or schema.get("type", "any"))


def routes_page() -> Iterator[str]:
    api = _openapi._description()
    names = {name: name for name in api["components"]["schemas"]}

    def carried(message: Schema) -> str:
        ((media_type, content),) = message["content"].items()
        is_json = media_type == "application/json"
        return type_of(content["schema"], names, "json.md") if is_json else f"`{media_type}`"

    rows: list[Row] = []
    meanings: dict[str, str] = {}
    errors: dict[str, str] = {}
    for method in ("get", "post"):
        for path, item in sorted(api["paths"].items()):
            if each := item.get(method):
                query = {one["name"]: one["description"] for one in each["parameters"]}
                takes = carried(each["requestBody"]) if method == "post" else codes(query)
                gives = carried(each["responses"]["200"])
                rows.append((f"`{method.upper()} {path}`", each["summary"], takes, gives))
                meanings |= query
                errors |= {n: one["description"] for n, one in each["responses"].items()}
    yield "# Routes"
    yield "These are under `/api/v1`. [The API](api.md) shows how to call them."
    yield table(("Route", "Does", "Takes", "Gives"), rows)
    yield table(("Parameter", "Meaning"), [(f"`{name}`", meanings[name]) for name in meanings])
    yield table(("Status", "Meaning"), [row for row in sorted(errors.items()) if row[0] != "200"])


def json_page() -> Iterator[str]:
    schemas = dict(_openapi._description()["components"]["schemas"])
    printed_only: dict[str, type[BaseModel]] = {
        "RatioEntry": ratios.RatioDocument,
        "Releases": releases.ReleasesDocument,
    }
    for name, model in printed_only.items():
        own = model.model_json_schema(schema_generator=_openapi._Schemas)
        schemas = own.pop("$defs") | schemas | {name: own}
    names = {name: name for name in sorted(schemas) if not name.startswith("PageOf")}
    yield "# JSON documents"
    yield (
        "With `--json`, `claims` prints a list of [Claim](#claim), `regressions` of "
        "[Change](#change), `compare` of [Comparison](#comparison), `ratio` of "
        "[RatioEntry](#ratioentry) and `curate list` of [Curation](#curation). `releases` prints "
        "[Releases](#releases). The [routes](routes.md) give the same documents."
    )
    keys = Tables("Key", "Type", "Meaning")
    for name in names:
        found = schemas[name].get("properties", {}).items()
        rows = [(f"`{k}`", type_of(v, names), v.get("description", "")) for k, v in found]
        yield f"## {name}"
        yield schemas[name].get("description", "")
        yield "; ".join(f"{key}: {kind}" for key, kind, meaning in rows if not meaning)
        yield from keys.of(name, [row for row in rows if row[-1]])


def docstrings(model: type[BaseModel]) -> dict[str, str]:
    """The text under each field. Pydantic could read it too, but at every start of the command."""
    found = {}
    for base in reversed(model.__mro__[: model.__mro__.index(BaseModel)]):
        (definition,) = ast.parse(inspect.getsource(base)).body
        assert isinstance(definition, ast.ClassDef)
        for field, text in pairwise(definition.body):
            if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr):
                found[ast.unparse(field.target)] = ast.literal_eval(text.value)
    return found


def toml_page() -> Iterator[str]:
    yield "# The keys of suite.toml and sgxbench.toml"
    yield "An unknown key is an error, which names the file and the key."
    names = {model.__name__: name for model, name in (SUITE_TABLES | CONFIG_TABLES).items()}
    for tables in (SUITE_TABLES, CONFIG_TABLES):
        for model, name in tables.items():
            schema, meanings = model.model_json_schema(), docstrings(model)
            rows = []
            for key, each in schema["properties"].items():
                default = each.get("default")
                given = "required" if key in schema.get("required", ()) else ""
                if default not in (None, "", [], [{}]) and not isinstance(default, dict):
                    given = f"`{json.dumps(default)}`"
                kind = type_of(each, names).removesuffix(" or null").replace("object", "table")
                rows.append((f"`{key}`", kind, given, meanings.get(key, "")))
            yield f"{'##' if name.endswith('.toml') else '###'} {name}"
            yield from prose(model.__doc__)
            yield table(("Key", "Type", "Default", "Meaning"), rows)


def benchmarks_page() -> Iterator[str]:
    catalogue = load_catalogue(ROOT / "suites")
    yield "# Benchmarks and figures"
    yield "`sgxbench list BENCHMARK` also says what each metric counts. The first is the main one."
    tables = Tables("Parameter", "Default", "Meaning")
    for name, benchmark in catalogue.benchmarks.items():
        rows = [
            (f"`{key}`", codes([p.default] * (p.default != "")), p.help + choices)
            for key, p in benchmark.params.items()
            for choices in [f" ({codes(p.choices)})" if p.choices else ""]
        ]
        metrics = ", ".join(f"`{key}` ({each.unit})" for key, each in benchmark.metrics.items())
        yield f"## {name}"
        yield f"{benchmark.summary.rstrip('.')}. Metrics: {metrics}."
        yield from tables.of(name, rows)
    yield "## Figures"
    yield table(
        ("Figure", "In the papers", "Experiment", "Shows"),
        [
            (f"`{name}`", each.paper or "", f"`{each.experiment}`", each.title)
            for name, each in catalogue.figures.items()
        ],
    )


def pages() -> dict[Path, str]:
    mark = "<!-- Generated from the code by `make reference`. Do not edit. -->"
    written = {
        "commands": commands_page(),
        "routes": routes_page(),
        "json": json_page(),
        "toml": toml_page(),
        "benchmarks": benchmarks_page(),
    }
    return {
        ROOT / f"docs/reference/{name}.md": "\n\n".join([mark, *filter(None, blocks)]) + "\n"
        for name, blocks in written.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
