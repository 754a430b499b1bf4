"""A fault planted in any kernel is caught by its answer check, and no time is given out.

One copy of the sources gets all the faults, each switched on by its number in PLANTED_FAULT.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sgxbench.definitions import load_catalogue

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

ROOT = Path(__file__).parents[2]
# Each has a case, a file, the right code, and what stands there when the fault is on.
FAULTS = [
    (fault["case"], fault["file"], fault["right"], fault["wrong"])
    for path in sorted(ROOT.glob("suites/*/faults.toml"))
    for fault in tomllib.loads(path.read_text())["fault"]
]

SWITCH = """
#pragma once
#include <cstdlib>
inline const int planted_fault = std::atoi(std::getenv("PLANTED_FAULT"));
"""


def plant(sources, number, file, right, wrong):
    path = sources / "suites" / file
    text = path.read_text()
    assert text.count(right) == 1, f"{file} has changed: plant its fault again"
    either = f"{{ if (planted_fault == {number}) {{ {wrong} }} else {{ {right} }} }}"
    # Not `-include`, with which the compiler could not use its precompiled headers.
    path.write_text('#include "switch.hpp"\n' + text.replace(right, either))


@pytest.fixture(scope="module")
def faulty_drivers(tmp_path_factory):
    sources = tmp_path_factory.mktemp("faulty")
    for folder in ("suites", "cmake"):
        shutil.copytree(ROOT / folder, sources / folder)
    shutil.copy(ROOT / "CMakeLists.txt", sources)
    (sources / "suites/switch.hpp").write_text(SWITCH)
    for number, (_, *fault) in enumerate(FAULTS):
        plant(sources, number, *fault)
    build = sources / "build"
    options = ["-DSGXBENCH_OPTIMISATION=-O0", "-DCMAKE_CXX_FLAGS=-w"]
    options += ["-DSGXBENCH_LEVELS=baseline", "-DSGXBENCH_ENCLAVES=OFF"]
    subprocess.run(["cmake", "-S", sources, "-B", build, "-G", "Ninja", *options], check=True)
    subprocess.run(["ninja", "-C", build, "sgxbench-native-baseline"], check=True)
    return build


def measure(sgxbench, drivers, case, fault, status):
    return sgxbench(
        "measure", *case.split(),
        "--level", "baseline", "--repeat", 1, "--json",
        env={"SGXBENCH_DRIVERS": str(drivers), "PLANTED_FAULT": str(fault)}, status=status,
    )  # fmt: skip


@pytest.mark.xdist_group("planted")
@pytest.mark.parametrize("number", range(len(FAULTS)), ids=[case for case, *_ in FAULTS])
def test_a_planted_fault_is_caught(sgxbench, faulty_drivers, number, tmp_path):
    (tmp_path / "trace.csv").write_text("1\n1\n")
    case = FAULTS[number][0]
    sound = measure(sgxbench, faulty_drivers, case, -1, status=None)
    if blocked := re.search("a container needs .*|userfaultfd is not available .*", sound.stderr):
        pytest.skip(blocked[0])
    assert sound.returncode == 0, sound.stderr
    assert json.loads(sound.stdout)["samples"]
    faulty = measure(sgxbench, faulty_drivers, case, number, status=1)
    assert "wrong answer" in faulty.stderr
    assert not faulty.stdout


def test_every_benchmark_has_a_planted_fault():
    """The suites' own tests see to scripts, and to what runs only in an enclave."""
    native = {
        name
        for name, benchmark in load_catalogue().benchmarks.items()
        if "plain" in benchmark.settings and not benchmark.script
    }
    assert {case.split()[0] for case, *_ in FAULTS} == native
