"""The hook behind the table of moved names, tried on a small package of its own."""

import importlib
import importlib.resources
import importlib.util
import pickle
import sys

import pytest

pytestmark = pytest.mark.filterwarnings("error")

TABLE = {
    "toy.whole": "toy._new",
    "toy.twice": "toy.whole",
    "toy.package": "toy._package",
    "toy.parted": "toy._package",
    "toy.parted.stray": "toy._new",
    "toy.scattered.one": "toy._new",
    "toy.split": "toy._new",
    "toy.split:inner": "toy._package.inner",
    "toy.shared_out:Record": "toy._new",
    "toy.shared_out:unused": "toy._released.old",
    "toy.kept:Record function": "toy._new",
    "toy.kept:before": "toy._new:function",
    "toy.kept:unused": "toy._released.old",
    "toy.grown": "toy.grown._part",
    "toy.retired": "toy._released.old",
    "toy.retired_package": "toy._released",
    "toy:function": "toy._new",
}
FILES = {
    "__init__.py": f"from sgxbench import _forwarding\n_forwarding.serve(__name__, {TABLE})",
    "_new.py": "class Record: ...\ndef function(): ...",
    "_package/__init__.py": "TOP = object()",
    "_package/inner.py": "def inner(): ...",
    "_package/stray.py": "",
    "_released/__init__.py": "",
    "_released/old.py": "def unused(): ...",
    "grown/__init__.py": "",
    "grown/_part.py": "def part(): ...",
    "grown/data.txt": "data",
    "kept.py": "def stayed(): ...",
    "scattered/__pycache__/one.pyc": "",
}


@pytest.fixture(autouse=True, params=["wheel", "editable"])
def toy(request, tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / "toy" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "toy" / name).write_text(text)

    class Editable:
        """Like scikit-build-core's finder, it offers the files that there were at the install."""

        def find_spec(self, name, path, target=None):
            if name in ("toy.whole", "toy.shared_out", "toy.kept", "toy.grown"):
                file = tmp_path / f"{name.replace('.', '/')}.py"
                return importlib.util.spec_from_file_location(name, file)
            return None

    monkeypatch.syspath_prepend(tmp_path)
    first = [Editable()] if request.param == "editable" else []
    monkeypatch.setattr(sys, "meta_path", first + sys.meta_path)
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
        del sys.modules[name]


def run(program):
    names = {"__name__": "program"}
    exec(compile(program, "program.py", "exec"), names)
    return names


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("import toy.whole as it", "import toy._new as it"),
        ("import toy.whole; it = toy.whole.Record", "from toy._new import Record as it"),
        ("from toy import whole as it", "import toy._new as it"),
        ("import toy; it = toy.whole", "import toy._new as it"),
        ("from toy.whole import Record as it", "from toy._new import Record as it"),
        ("import toy.twice as it", "import toy._new as it"),
        ("import toy.package.inner as it", "import toy._package.inner as it"),
        ("from toy.package import inner as it", "import toy._package.inner as it"),
        ("from toy.package import TOP as it", "from toy._package import TOP as it"),
        ("from toy.parted import TOP as it", "from toy._package import TOP as it"),
        ("from toy.parted import inner as it", "import toy._package.inner as it"),
        ("import toy._package.stray; from toy.parted import stray as it", "import toy._new as it"),
        ("import toy.scattered.one as it", "import toy._new as it"),
        ("from toy.split import Record as it", "from toy._new import Record as it"),
        ("from toy.split import inner as it", "from toy._package.inner import inner as it"),
        ("from toy.split import *; it = Record", "from toy._new import Record as it"),
        ("from toy.shared_out import Record as it", "from toy._new import Record as it"),
        ("from toy.kept import function as it", "from toy._new import function as it"),
        ("from toy.kept import before as it", "from toy._new import function as it"),
        ("from toy.grown import part as it", "from toy.grown._part import part as it"),
        ("from toy import function as it", "from toy._new import function as it"),
    ],
)
def test_a_moved_object_is_the_same_object_and_gives_no_warning(old, new):
    assert run(old)["it"] is run(new)["it"]


@pytest.mark.parametrize(
    "statement",
    [
        "import toy.retired",
        "from toy import retired",
        "from toy.retired import unused",
        "import importlib; importlib.import_module('toy.retired')",
        "from toy.retired_package.old import unused",
        "from toy.shared_out import unused",
        "from toy.kept import unused",
        "import toy.kept; toy.kept.unused()",
        "from toy.kept import *; stayed(), unused()",
    ],
)
def test_a_retired_name_warns_at_the_line_that_uses_it(statement):
    with pytest.warns(DeprecationWarning, match=r"toy\.\S+ is deprecated") as caught:
        run(f"\n{statement}")
    assert {(warning.filename, warning.lineno) for warning in caught} == {("program.py", 2)}


@pytest.mark.parametrize(
    "statement",
    [
        "import toy.never",
        "import toy.package.never",
        "import toy.parted.never",
        "import toy.split.never",
        "from toy.split import never",
        "from toy.kept import never",
    ],
)
def test_a_name_that_never_was_is_an_import_error(statement):
    with pytest.raises(ImportError, match="never"):
        run(statement)


def test_a_target_is_loaded_only_when_it_is_used():
    run("from toy.kept import stayed")
    assert not {"toy._new", "toy._released"} & set(sys.modules)


def test_a_module_keeps_its_own_name_and_files():
    assert run("import toy.whole as it")["it"].__spec__.name == "toy._new"
    assert (importlib.resources.files("toy.grown") / "data.txt").read_text() == "data"


def test_an_old_pickle_loads():
    assert pickle.loads(b"ctoy.kept\nRecord\n.") is run("from toy._new import Record")["Record"]
