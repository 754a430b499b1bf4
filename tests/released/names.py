"""The public Python of both packages: modules, names, members and signatures."""

import ast
import dis
import inspect
import warnings
from contextlib import suppress
from enum import Enum
from importlib import import_module
from itertools import pairwise
from pathlib import Path

PACKAGES = [
    Path(import_module(name).__file__).parent for name in ("sgxbench", "sgxbench_dashboard")
]
_PROTOCOLS = {
    "__call__",
    "__contains__",
    "__enter__",
    "__exit__",
    "__getitem__",
    "__iter__",
    "__len__",
}


def public():
    """The names that each public module defines, and that each public package passes on."""
    found = {}
    for package in PACKAGES:
        for path in sorted(package.rglob("*.py")):
            parts = path.relative_to(package.parent).with_suffix("").parts
            module = ".".join(parts).removesuffix(".__init__")
            if "._" not in module:
                passes_on = package.name if path.stem == "__init__" else None
                defined = _defined(ast.parse(path.read_bytes()), passes_on)
                found[module] = sorted({name for name in defined if not name.startswith("_")})
    return found


def _defined(node, passes_on):
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield child.name
        elif isinstance(child, ast.Assign | ast.AnnAssign):
            for target in getattr(child, "targets", None) or [child.target]:
                stored = (each for each in ast.walk(target) if isinstance(each, ast.Name))
                yield from (each.id for each in stored if isinstance(each.ctx, ast.Store))
        elif isinstance(child, ast.ImportFrom):
            if passes_on and (child.level or child.module.startswith(passes_on)):
                yield from (alias.asname or alias.name for alias in child.names)
        elif not (isinstance(child, ast.If) and "__main__" in ast.unparse(child.test)):
            yield from _defined(child, passes_on)


def offered(earlier):
    """What a program finds in today's public modules, and where these earlier lines say to look."""
    wanted, lines = public(), {}
    for subject, names in earlier:
        kind, _, module = subject.partition(" ")
        if kind == "module":
            wanted[module] = sorted({*wanted.get(module, ()), *names})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        for name, names in wanted.items():
            with suppress(ModuleNotFoundError):
                lines.update(module_lines(name, import_module(name), names))
    return lines


def module_lines(module_name, module, names):
    names = [name for name in names if hasattr(module, name)]
    yield f"module {module_name}", names
    for name in names:
        value = getattr(module, name)
        if inspect.isclass(value) and _is_ours(value):
            yield from _class_lines(f"{module_name}.{name}", value)
        elif inspect.isroutine(value):
            yield f"call {module_name}.{name}", _signature(value)


def _is_ours(cls):
    return cls.__module__.startswith("sgxbench")


def _class_lines(name, cls):
    members = set(getattr(cls, "model_fields", ()))
    for base in filter(_is_ours, cls.__mro__):
        members |= {*vars(base), *inspect.get_annotations(base), *_set_on_self(base)}
    values, methods = [], {}
    for member in sorted(members - {"model_config", "model_post_init"}):
        if member.startswith("_") and member not in _PROTOCOLS:
            continue
        found = inspect.getattr_static(cls, member, None)
        if isinstance(found, staticmethod | classmethod):
            methods[f"call {name}.{member}"] = _signature(getattr(cls, member))
        elif callable(found) and inspect.isroutine(found):
            methods[f"call {name}.{member}"] = _signature(found, skip=1)
        else:
            values.append(member)
    if issubclass(cls, Exception):
        yield f"caught {name}", [base.__name__ for base in cls.__mro__[1:-2]]
    if issubclass(cls, tuple):
        yield f"tuple {name}", list(cls._fields)
    elif values:
        yield f"members {name}", values
    if not (issubclass(cls, Enum | dict) or getattr(cls, "_is_protocol", False)):
        inherits = issubclass(cls, Exception) and not inspect.isfunction(cls.__init__)
        yield f"call {name}", ["*args"] if inherits else _signature(cls)
    yield from methods.items()


def _set_on_self(cls):
    for method in filter(inspect.isfunction, vars(cls).values()):
        for load, store in pairwise(dis.get_instructions(method)):
            # From Python 3.13, one instruction may load two variables.
            owner = load.argval[-1:] if isinstance(load.argval, tuple) else (load.argval,)
            if store.opname == "STORE_ATTR" and owner == ("self",):
                yield store.argval


def _signature(function, skip=0):
    words = []
    for each in list(inspect.signature(function).parameters.values())[skip:]:
        word = each.name + ("" if each.default is each.empty else "=")
        if each.kind is each.POSITIONAL_ONLY:
            words = [*words[:-1], word, "/"]
        elif each.kind is each.KEYWORD_ONLY and not {"*", "*args"} & set(words):
            words += ["*", word]
        else:
            words.append(
                {each.VAR_POSITIONAL: "*args", each.VAR_KEYWORD: "**kwargs"}.get(each.kind, word)
            )
    return words
