"""Each kind of check fails on a break and passes on an addition, from the source to the verdict."""

from types import ModuleType

import click
import flask
import pytest

from . import answers, commands, names, snapshot


def broken(lines, old, new):
    return snapshot.breaks(dict(lines(old)).items(), dict(lines(new)))


def python(source):
    module = ModuleType("sgxbench.toy")
    exec("from dataclasses import dataclass\nfrom typing import NamedTuple", vars(module))
    given = set(vars(module))
    exec(source, vars(module))
    defined = [name for name in vars(module) if name not in given and name[0] != "_"]
    return dict(names.module_lines(module.__name__, module, defined))


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ("a, b", "a, b, c=1, *, d=1", False),
        ("a, b", "a, b=1", False),
        ("a, *, b", "a, b", False),
        ("a, /", "a", False),
        ("a, **more", "a, b=1, **rest", False),
        ("*, a, b", "*, b, a", False),
        ("a, b", "b, a", True),
        ("a, b", "a, c", True),
        ("a, b=1", "a", True),
        ("a, b=1", "a, b", True),
        ("a", "a, b", True),
        ("a", "a, *, b", True),
        ("a, b=1", "a, c=1, b=1", True),
        ("a, b", "a, *, b", True),
        ("a", "a, /", True),
        ("a, *rest", "a, b=1, *rest", True),
        ("a, *rest", "a", True),
        ("a, **more", "a", True),
    ],
)
def test_a_call_that_worked_must_bind(old, new, breaks):
    assert bool(broken(lambda each: python(f"def f({each}): ..."), old, new)) is breaks


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ("A = 1", "A = B = 2", False),
        ("A = 1", "_A = 1", True),
        ("@dataclass\nclass C: a: int", "@dataclass\nclass C: a: int; b: int = 0", False),
        ("@dataclass\nclass C: a: int", "@dataclass\nclass C: a: int; b: int", True),
        ("class C(NamedTuple): a: int", "class C(NamedTuple): a: int; b: int = 0", True),
        ("class C:\n def f(self): ...", "class C: ...", True),
        ("class C:\n def f(self): ...", "class _B:\n def f(self): ...\nclass C(_B): ...", False),
        ("class C:\n def f(self): ...", "class C:\n def f(self, a): ...", True),
        ("class C:\n @property\n def f(self): ...", "class C:\n def f(self): ...", True),
        ("class C:\n def __init__(self): self.a = 1", "class C:\n def __init__(self): ...", True),
        ("class E(KeyError): ...", "class E(Exception): ...", True),
    ],
)
def test_names_and_members_stay(old, new, breaks):
    assert bool(broken(python, old, new)) is breaks


def option(*spellings, **more):
    return [click.Option(spellings or ["--a"], **more)]


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        (option(), option() + option("--b"), False),
        (option(), option("--b"), True),
        (option("--a", "-a"), option(), True),
        (option(), option(required=True), True),
        (option(), option(is_flag=True), True),
        (option(multiple=True), option(), True),
        (option(envvar="A"), option(envvar="B"), True),
        (option(default=5), option(default=6), True),
        (option(default=5), option(), True),
        (option(type=click.Choice("xy")), option(type=click.Choice("xyz")), False),
        (option(type=click.Choice("xy")), option(type=click.Choice("x")), True),
        ([click.Argument(["a"])], [click.Argument(["b"], required=False)], False),
        ([click.Argument(["a"])], [], True),
        ([], [click.Argument(["a"])], True),
        ([], None, True),
    ],
)
def test_a_command_line_that_worked_must_parse(old, new, breaks):
    def lines(params):
        held = [] if params is None else [click.Command("do", params=params)]
        return commands.command_lines("toy", click.Group(commands=held))

    assert bool(broken(lines, old, new)) is breaks


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [("a: b", "a:\nc:", False), ("a: b", "b:", True), ("OUT ?= x", "", True)],
)
def test_make_targets_and_variables_stay(old, new, breaks):
    assert bool(broken(commands.make_lines, old, new)) is breaks


@pytest.mark.parametrize(
    ("new", "breaks"),
    [
        (("/runs/<other>", ["GET", "POST"], "q page"), False),
        (("/run/<name>", ["GET", "POST"], "q"), True),
        (("/runs/<name>", ["GET"], "q"), True),
        (("/runs/<name>", ["GET", "POST"], "search"), True),
    ],
)
def test_routes_and_their_queries_stay(new, breaks):
    def lines(route):
        (path, methods, query), app = route, flask.Flask("toy")

        @app.route(path, methods=methods)
        def page(**_):
            return [*map(flask.request.args.get, query.split())]

        read = answers.watch_queries(app)
        app.test_client().get(path)
        return [*answers.route_lines(app), ("query", sorted(read))]

    assert bool(broken(lines, ("/runs/<name>", ["GET", "POST"], "q"), new)) is breaks


@pytest.mark.parametrize(
    ("new", "breaks"),
    [
        ([{"a": {"b": 2, "c": 2}, "params": {}, "d": 2}], False),
        ([{"a": {"b": 1}}], True),
        ([{"a": {"c": 1}, "params": {}}], True),
        ([{"a": {"b": 1}, "params": {}}, {"params": {}}], True),
        ({"items": [{"a": {"b": 1}, "params": {}}]}, True),
    ],
)
def test_json_keys_stay(new, breaks):
    old = [{"a": {"b": 1}, "params": {"rows": 1}}]
    assert bool(broken(lambda each: answers.key_lines("toy", each), old, new)) is breaks


@pytest.mark.parametrize(("new", "breaks"), [("a b c", False), ("a c b", True), ("a", True)])
def test_columns_grow_only_at_the_end(new, breaks):
    assert bool(broken(lambda each: snapshot.parse(f"columns toy: {each}"), "a b", new)) is breaks


@pytest.mark.parametrize(
    ("added", "manual", "flagged"),
    [
        (" b: int = 0\n @property\n def c(self): ...\n def _d(self): ...\n_E = 1", "", []),
        ("def f(): ...", "`f` and `sgxbench.toy.fine`", ["sgxbench.toy.f"]),
        ("def f(): ...", "`sgxbench.toy.f()`", []),
        (" def m(self): ...", "", ["sgxbench.toy.C.m"]),
        (" def m(self): ...", "`C.m`", []),
        ("class D:\n def m(self): ...", "", ["sgxbench.toy.D"]),
    ],
)
def test_a_new_public_name_needs_the_manual(added, manual, flagged):
    old = "@dataclass\nclass C:\n a: int\n"
    assert snapshot.undocumented(python(old).items(), python(old + added), manual) == flagged


def test_a_new_public_module_is_found_and_a_private_one_is_not(tmp_path, monkeypatch):
    for name in ("__init__", "new", "_own", "_inner/new"):
        (tmp_path / "toy" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "toy" / f"{name}.py").write_text("from os import sep\nA = _B = 1")
    monkeypatch.setattr(names, "PACKAGES", [tmp_path / "toy"])
    today = {f"module {module}": held for module, held in names.public().items()}
    assert snapshot.undocumented([("module toy", ["A"])], today, "") == ["toy.new", "toy.new.A"]
