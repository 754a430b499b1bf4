"""Each suite's digest, as CMake works it out in a copy of the sources. Nothing is compiled."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from sgxbench.analysis.changes.environments import changed_facts
from sgxbench.definitions import load_catalogue
from sgxbench.running.drivers import Target, build_facts, describe

ROOT = Path(__file__).parents[2]
SUITES = set(load_catalogue().suites)
pytestmark = pytest.mark.xdist_group("suite-codes")


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    copy = tmp_path_factory.mktemp("sources")
    for folder in ("suites", "cmake"):
        shutil.copytree(ROOT / folder, copy / folder)
    shutil.copy(ROOT / "CMakeLists.txt", copy)
    return copy


def digests(sources):
    options = ["-G", "Ninja", "-DSGXBENCH_LEVELS=baseline", "-DSGXBENCH_ENCLAVES=OFF"]
    subprocess.run(["cmake", "-S", sources, "-B", sources / "build", *options], check=True)
    return json.loads((sources / "build/suite_codes.json").read_text())["suites"]


@pytest.fixture
def edit(sources):
    """Adds a line to a file until the test ends, and gives the suites whose digest that moves."""
    originals, states = {}, [digests(sources)]

    def append(name, line=""):
        text = (path := sources / name).read_text()
        originals.setdefault(path, text)
        path.write_text(f"{text}{line}\n")
        states.append(digests(sources))
        return {suite for suite in SUITES if states[-2][suite] != states[-1][suite]}

    yield append
    for path, text in originals.items():
        path.write_text(text)


def test_an_edit_changes_its_own_suite_and_those_that_use_it(edit):
    assert edit("suites/join/rho.cpp") == {"join", "edmm", "mutex", "numa", "tpch"}
    assert edit("suites/scan/range.hpp") == {"scan", "numa", "tpch"}
    assert edit("suites/tpch/q3.cpp") == {"tpch"}
    assert edit("suites/calls/servers.py") == {"calls"}
    assert edit("suites/io/trusted/write.cpp") == {"io"}
    assert edit("suites/harness/linux/cpu.cpp") == edit("cmake/flags.cmake") == SUITES
    assert edit("suites/join/suite.toml") == set()


def test_a_new_include_is_followed_through_other_suites_and_in_a_circle(edit):
    lines = '#include "harness/bits.hpp"  // In [0; 1)\n# include "../numa/a.hpp"'
    assert edit("suites/io/records.hpp", lines) == {"io"}
    circle = {"scan", "numa", "tpch", "io"}
    assert edit("suites/scan/range.cpp", "#include <io/records.hpp>") == circle
    assert edit("suites/oltp/btree.cpp", '// #include "io/records.hpp"') == {"oltp"}
    assert edit("suites/io/records.hpp") == circle


def test_this_build_states_every_suite_and_gaining_them_is_no_change():
    facts = build_facts(describe(), Target("baseline"))

    own = {f"suite_code.{suite}" for suite in SUITES}
    assert len({facts[name] for name in own}) == len(SUITES)
    assert not changed_facts({name: facts[name] for name in facts.keys() - own}, facts)
