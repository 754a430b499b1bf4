"""Looks for GCC bug 117159 in AVX-512 code: a mask stored to the stack, and read back wider.

It reads the instructions, so it needs no such CPU. Emulation sees the fault only if the stack is
dirty there.
"""

import platform
import re
import subprocess
from pathlib import Path

import pytest

SUITES = Path(__file__).parents[2] / "suites"
SLOT = r"((?:-?0x[0-9a-f]+)?\(%r[sb]p\))"
BYTES = {"b": 1, "w": 2, "d": 4, "q": 8}
REGISTERS = {r"%r([a-z]{2}|\d+)": 8, r"%e[a-z]{2}|%r\d+d": 4, r"%[a-d]x|%[sd]i|%[sb]p|%r\d+w": 2}

pytestmark = pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"),
    reason="kernels are built only on x86-64 Linux",
)


def bytes_read(name, register):
    if sized := re.fullmatch(r"kmov([bwdq])|mov[sz]([bw])[wlq]", name):
        return BYTES[sized[1] or sized[2]]
    return next((size for kind, size in REGISTERS.items() if re.fullmatch(kind, register)), 0)


def wide_reloads(*objects):
    command = ["objdump", "-d", "--no-show-raw-insn", *objects]
    spilled, found = {}, []
    for line in subprocess.check_output(command, text=True).splitlines():
        if line.endswith(">:"):
            spilled.clear()
        elif store := re.search(rf"\t(\w+) +\S+,{SLOT}$", line):
            spilled[store[2]] = BYTES[store[1][-1]] if store[1].startswith("kmov") else 8
        elif load := re.search(rf"\t(?!lea)(\w+) +{SLOT},(%\w+)$", line):
            found += [load[0].split()] * (bytes_read(load[1], load[3]) > spilled.get(load[2], 8))
    return found


def test_the_build_has_none(objects_of):
    assert wide_reloads(*objects_of("avx512")) == []


@pytest.mark.parametrize("source", ["scan/range.cpp", "tpch/q12.cpp"])
def test_there_is_none_where_calls_force_masks_onto_the_stack(source, tmp_path):
    flags = ["-std=c++20", "-O1", "-fsanitize=thread", "-march=icelake-server", f"-I{SUITES}"]
    subprocess.run(["c++", *flags, "-c", SUITES / source, "-o", tmp_path / "o"], check=True)
    assert wide_reloads(tmp_path / "o") == []


def test_a_planted_one_is_found_and_no_sound_reload(tmp_path):
    source = """
        kmovd %k1,8(%rsp); mov 8(%rsp),%eax; mov 8(%rsp),%rax
        kmovb %k1,-16(%rbp); movzbl -16(%rbp),%eax; kmovw -16(%rbp),%k2
        kmovd %k1,(%rsp); mov %rcx,(%rsp); or (%rsp),%r12
    """
    command = ["c++", "-c", "-xassembler", "-", "-o", tmp_path / "o"]
    subprocess.run(command, input=source, text=True, check=True)
    assert wide_reloads(tmp_path / "o") == [["mov", "0x8(%rsp),%rax"], ["kmovw", "-0x10(%rbp),%k2"]]
