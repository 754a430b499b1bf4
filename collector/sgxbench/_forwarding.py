"""The import hook that serves the table in `_moved.txt`. It imports a target only when used."""

import sys
import warnings
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from os.path import dirname, exists
from types import ModuleType
from typing import Any

# Every start reads the table, so it is in a form that needs no parser to be imported.
with open(dirname(__file__) + "/_moved.txt", encoding="utf-8") as _table:  # noqa: PTH120, PTH123
    _lines = [line.strip() for line in _table if line.strip() and not line.startswith("#")]
MOVED: dict[str, str] = dict(line.split(" -> ") for line in _lines)


def serve(package: str, table: Mapping[str, str] = MOVED) -> None:
    """Keeps the old names within a top-level package working. Its `__init__` calls this."""
    finder = _Finder(package, table)
    # Ahead of an editable install's finder, which goes on offering files that were removed.
    sys.meta_path.insert(0, finder)
    finder.forward(sys.modules[package])


class _Finder:
    def __init__(self, package: str, table: Mapping[str, str]) -> None:
        self.modules: dict[str, str] = {}
        self.names: dict[str, dict[str, str]] = {}
        self.parents: set[str] = set()
        self.gone: set[str] = set()
        for old, new in table.items():
            module, _, names = old.partition(":")
            parts = module.split(".")
            if parts[0] != package:
                continue
            self.parents.update(".".join(parts[:end]) for end in range(1, len(parts)))
            if not names:
                self.modules[module] = new
            for name in names.split():
                self.names.setdefault(module, {})[name] = new if ":" in new else f"{new}:{name}"

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        parent, _, child = name.rpartition(".")
        listed = name in self.modules or name in self.names or name in self.parents
        if parent in self.gone:
            if parent in self.modules and find_spec(inherited := f"{self.modules[parent]}.{child}"):
                self.modules.setdefault(name, inherited)
            elif not listed:
                return None
        elif not listed:
            return None
        elif spec := self._file_spec(name, path):
            spec.loader = _FileLoader(spec.loader, self)  # type: ignore[assignment]
            return spec
        self.gone.add(name)
        new = find_spec(self.modules[name]) if name in self.modules else None
        is_package = name in self.parents or bool(new and new.submodule_search_locations)
        return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def _file_spec(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        for finder in sys.meta_path:
            spec = None if isinstance(finder, _Finder) else finder.find_spec(name, path)
            # A folder that holds only a stale __pycache__ has no origin.
            if spec and spec.origin and exists(spec.origin):  # noqa: PTH110 (pathlib loads slowly)
                return spec
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        """Stands in for a module whose file is gone."""
        old = module.__name__
        if new := self.modules.get(old):
            _warn_if_retired(old, new)
            target = import_module(new)
            if not (old in self.names or old in self.parents or _is_retired(new)):
                sys.modules[old] = target
                return
        self.forward(module)

    def forward(self, module: ModuleType) -> None:
        """Makes a module look elsewhere for the names that it lacks."""
        old, modules = module.__name__, self.modules
        names, whole = self.names.get(old, {}), modules.get(old)

        def place(name: str) -> str | None:
            if name in names:
                return names[name]
            if whole and not name.startswith("__") and hasattr(import_module(whole), name):
                return f"{whole}:{name}"
            return None

        class Forwarding(ModuleType):
            def __getattr__(self, name: str) -> Any:
                if name == "__all__":  # For `from old import *`.
                    return [name for name in dir(self) if not name.startswith("_")]
                if name not in names and f"{old}.{name}" in modules:
                    return import_module(f"{old}.{name}")
                if not (new := place(name)):
                    raise AttributeError(f"module {old!r} has no attribute {name!r}")
                _warn_if_retired(f"{old}.{name}", new)
                home, _, new_name = new.partition(":")
                return getattr(import_module(home), new_name)

            def __dir__(self) -> list[str]:
                return sorted({*vars(self), *names, *(dir(import_module(whole)) if whole else ())})

        module.__class__ = Forwarding


class _FileLoader:
    """Loads a module that still has its file, and then forwards the names that left it."""

    def __init__(self, loader: Any, finder: _Finder) -> None:
        self._loader, self._finder = loader, finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._finder.forward(module)


def _is_retired(target: str) -> bool:
    return target.partition(":")[0].split(".")[1:2] == ["_released"]


def _warn_if_retired(old: str, new: str) -> None:
    if not _is_retired(new):
        return
    # The caller is the first frame outside this file and the import system, at any depth.
    frame = sys._getframe()
    while frame.f_back and (
        frame.f_globals is globals() or frame.f_globals.get("__package__") == "importlib"
    ):
        frame = frame.f_back
    warnings.warn_explicit(
        f"{old} is deprecated: it goes on working, but sgxbench itself does not use it",
        DeprecationWarning,
        frame.f_code.co_filename,
        frame.f_lineno,
        frame.f_globals.get("__name__", "<unknown>"),
        frame.f_globals.setdefault("__warningregistry__", {}),
    )
