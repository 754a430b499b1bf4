"""Spares the guest's Python the compiling that takes an emulator minutes. The same code runs."""

import _imp
import gc
import marshal
import os
import sys
import zipimport
from types import CodeType

_SELDOM_IMPORTED = (
    "/(tests|testing|f2py|pip|setuptools|pkg_resources|scikit_build_core|plotly|narwhals|pyarrow"
    "|matplotlib|mpl_toolkits|fontTools|PIL|pygments|pycparser|cffi|signal|io)/"
)
_compile = zipimport._compile_source


def _compile_once(name: str, source: bytes) -> CodeType:
    """Each of Ansible's tasks sends its library as a zip, for which Python has no cache."""
    kept = f"/var/cache/zipped/{os.geteuid()}-{_imp.source_hash(0, source).hex()}"
    try:
        with open(kept, "rb") as file:  # noqa: PTH123 - pathlib is slow to import
            code = marshal.loads(file.read())
    except (OSError, EOFError):
        code = _compile(name, source)
        with open(kept, "wb") as file:  # noqa: PTH123
            marshal.dump(code, file)
    _imp._fix_co_filename(code, name)
    return code


zipimport._compile_source = _compile_once
gc.set_threshold(100_000)

if any(word.endswith("/pip") or 'run_module("pip"' in word for word in sys.orig_argv):
    import compileall
    import re

    _ahead = compileall.compile_file
    compileall.compile_file = lambda path, **how: (
        not re.search(_SELDOM_IMPORTED, path) and _ahead(path, **how)
    )
