"""The routes, and the keys and columns that the commands and the API give on a small store."""

import csv
import json
import random
import re
from functools import partial
from pathlib import Path
from uuid import UUID

from click.testing import CliRunner
from flask import request
from werkzeug.datastructures import MultiDict

from sgxbench.cli.main import main
from sgxbench.definitions import load_catalogue
from sgxbench_dashboard.app import create_app

DCAP = Path(__file__).parents[3] / "shared/data/dcap"
_OLD_EXPORT = Path(__file__).parents[1] / "durability/stores/version-2.jsonl"
_A, _B = "0xd0003b9", "0xd0003d1"
_DRAWN = """host,time,experiment,benchmark,params,setting,metric,unit,value
drawn,2025-01-01T00:00Z,queue-contention,mutex/queue,queue=mutex,plain,throughput,rows/s,1
"""
# The keys of these objects are data.
_MAPS = {"changed", "checks", "details", "environment", "epc_bytes_by_node", "metrics", "params"}
_MAPS |= {"proofs", "varied"}


def offered(folder):
    db, history = folder / "results.db", folder / "history.jsonl"
    history.write_text("".join(f"{json.dumps(_night(day))}\n" for day in range(1, 21)))

    def sgxbench(*words, status=0):
        done = CliRunner().invoke(
            main, [*map(str, words)], env={"SGXBENCH_DB": str(db)}, catch_exceptions=False
        )
        assert done.exit_code == status, done.output
        return done.stdout

    sgxbench("import", history, _OLD_EXPORT)
    lines = dict(_command_lines(sgxbench)) | dict(_catalogue_lines(sgxbench))
    (folder / "drawn.csv").write_text(_DRAWN)
    sgxbench("import", folder / "drawn.csv")
    sgxbench("figures", "--host", "drawn", "--out", folder / "figures")
    table = min(folder.glob("figures/*.csv")).read_text(encoding="utf-8")
    return (
        lines | {"columns figures": _header(table)} | dict(_page_lines(db)) | dict(_api_lines(db))
    )


def _night(day):
    """From day 11, a release slows the enclave, and one benchmark takes the place of another."""
    luck, late = random.Random(day), day > 10
    cases = [("join/rho", "plain", 100), ("join/rho", "sgx", 70 if late else 90)]
    cases.append(("join/pht" if late else "join/inl", "plain", 50))
    return json.loads(_OLD_EXPORT.read_text().splitlines()[1]) | {
        "uuid": str(UUID(int=1000 + day)),
        "host": "lab",
        "time": f"2025-01-{day:02}T02:00:00+00:00",
        "environment": {"microcode": _B if late else _A, "cpu_signature": "06-6a-06"},
        "series": [
            {"experiment": "join-overview", "benchmark": benchmark, "params": {}}
            | {"setting": setting, "metric": "throughput", "unit": "rows/s", "better": "higher"}
            | {"repetitions": [0, 1], "values": [level * luck.gauss(1, 0.003) for _ in range(2)]}
            for benchmark, setting, level in cases
        ],
    }


def _command_lines(sgxbench):
    for name, *words in (
        ["doctor"],
        ["doctor --explain"],
        ["list"],
        ["list join/rho"],
        ["measure", "join/histogram", "rows=1000", "--repeat", 1],
        ["claims"],
        ["regressions"],
        ["compare", _A, _B, "--host", "lab", "--tolerance", 3],
    ):
        yield from key_lines(name, json.loads(sgxbench(*name.split(), *words, "--json")))
    rejected = sgxbench("verify", "--run", UUID(int=1001), "--json", status=1)
    yield from key_lines("verify --run", json.loads(rejected))
    if DCAP.is_dir():
        files = ["--quote", DCAP / "sgx_quote", "--collateral", DCAP / "sgx_quote_collateral.json"]
        verified = sgxbench("verify", *files, "--at", "2025-06-20T11:00:00+00:00", "--json")
        yield from key_lines("verify --quote", json.loads(verified))
    exported = [*map(json.loads, sgxbench("export").splitlines())]
    for key in ("uuid", "attestation", "triage"):
        yield from key_lines(f"export with {key}", [line for line in exported if key in line])
    yield "columns export", _header(sgxbench("export", "--format", "csv"))


def _catalogue_lines(sgxbench):
    """The names that a command line may hold."""
    listed = json.loads(sgxbench("list", "--json"))
    yield "names of profiles", sorted(listed["profiles"])
    for kind in ("suites", "experiments"):
        yield f"names of {kind}", sorted(each["name"] for each in listed[kind])
    for each in listed["benchmarks"]:
        for kind in ("params", "metrics"):
            yield f"{kind} {each['name']}", sorted(each[kind])


def _ask(app, path, method="GET", status=200, **body):
    """A part of the path that is data stands in angle brackets."""
    url, headers = re.sub("[<>]", "", path), {"Authorization": "Bearer token"}
    with app.test_client().open(url, method=method, headers=headers, **body) as answer:
        assert answer.status_code == status, f"{url}: {answer.text}"
        return answer.json if answer.is_json else answer.text


def route_lines(app):
    routes = {}
    for rule in app.url_map.iter_rules():
        routes.setdefault(f"route {_unnamed(rule.rule)}", set()).update(rule.methods - {"OPTIONS"})
    return [(route, sorted(methods)) for route, methods in sorted(routes.items())]


def watch_queries(app):
    """Returns the set that gathers each query parameter that the app looks for."""
    read = set()

    class Watched(MultiDict):
        def __getitem__(self, key):
            read.add(key)
            return super().__getitem__(key)

        def getlist(self, key, type=None):
            read.add(key)
            return super().getlist(key, type)

    @app.before_request
    def watch():
        request.args = Watched(request.args)

    return read


def _page_lines(db):
    app = create_app(db, load_catalogue())
    read = watch_queries(app)
    yield from route_lines(app)
    host, finding, series = (
        _ask(app, f"/api/v1/{kind}?host=lab")["items"][-1]
        for kind in ("hosts", "findings", "series")
    )
    saved, run = f"compare/<{host['id']}>/<latest>", f"runs/<{UUID(int=1020)}>"
    for path in (
        *("findings/", "findings.csv", "microcode/", "runs/", "series/", "compare/"),
        *(f"{saved}/", f"{saved}/comparison.csv", f"{run}/", f"{run}/samples.csv"),
        *(f"series/<{series['id']}>/", f"series/<{series['id']}>/samples.csv"),
        f"microcode/releases/<{finding['release']['name']}>/",
        f"compare/comparison.csv?a={_A}&b={_B}&host={host['id']}",
    ):
        read.clear()
        text, route = _ask(app, f"/{path}"), _unnamed(f"/{path}".partition("?")[0])
        if read:
            yield f"query {route}", sorted(read)
        if route.endswith(".csv"):
            yield f"columns {route}", _header(text)


def _api_lines(db):
    ask = partial(_ask, create_app(db, load_catalogue(), token="token"))
    for path, operations in ask("/api/v1/openapi.json")["paths"].items():
        for method in sorted(operations.keys() & {"get", "post"}):
            query = [
                each for each in operations[method].get("parameters", ()) if each["in"] == "query"
            ]
            words = [each["name"] + ("" if each.get("required") else "=") for each in query]
            yield f"call {method.upper()} /api/v1{_unnamed(path)}", ["*", *words]

    finding, series = (
        ask(f"/api/v1/{kind}?host=lab{more}")["items"][-1]["id"]
        for kind, more in (("findings", ""), ("series", "&benchmark=join/rho"))
    )
    sides = f"a={_A}&b={_B}&host=lab"
    for path in (
        *("health", "hosts", "runs", "series", "findings", "regressions", "claims", "triage"),
        f"runs/<{UUID(int=1001)}>",
        f"series/<{series}>",
        f"series/<{series}>/history",
        f"findings/<{finding}>",
        f"compare?{sides}&tolerance=3",
    ):
        answer = ask(f"/api/v1/{path}")
        yield from key_lines(f"GET /api/v1/{_unnamed(path.partition('?')[0])}", answer)
    yield from key_lines("error", ask("/api/v1/runs/none", status=404))
    ruled = ask(
        f"/api/v1/findings/{finding}/triage", "POST", json={"state": "expected", "note": "."}
    )
    yield from key_lines("POST /api/v1/findings/<>/triage", ruled)
    upload = {"data": json.dumps(_night(21)), "content_type": "application/x-ndjson"}
    yield from key_lines("POST /api/v1/runs", ask("/api/v1/runs", "POST", **upload))


def _unnamed(path):
    return re.sub(r"[<{].*?[>}]", "<>", path)


def _header(table):
    columns = next(csv.reader(table.removeprefix("\ufeff").splitlines()))
    return [column.replace(" ", "␣") for column in columns]


def key_lines(name, document):
    """For each place in a document, the keys that every object there has."""
    places = {}

    def visit(value, place, is_map=False):
        if isinstance(value, list):
            for item in value:
                visit(item, f"{place}[]")
        elif isinstance(value, dict):
            if not is_map:
                places[place] = places.get(place, value.keys()) & value.keys()
            for key, item in value.items():
                visit(item, f"{place}.{'*' if is_map else key}", key in _MAPS and not is_map)

    visit(document, "$")
    return [(f"json {name} {place}", sorted(keys)) for place, keys in sorted(places.items())]
