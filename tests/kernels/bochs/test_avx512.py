"""The AVX-512 level's own object files give the right answers on an emulated Ice Lake.

Each benchmark checks its answer there as it does anywhere, and the native driver must agree.
The emulated machine has one thread and no enclave. It needs Debian's packages bochs, bochs-term,
bochsbios and vgabios.
"""

import json
import os
import platform
import random
import re
import struct
import subprocess

import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.running.data_sets.tpch import tpch_data
from sgxbench.running.process import request_line

pytestmark = [
    pytest.mark.skipif(
        (platform.system(), platform.machine()) != ("Linux", "x86_64"),
        reason="kernels are built only on x86-64 Linux",
    ),
    pytest.mark.xdist_group("bochs"),
]

INVALID_OPCODE = 6
SCALE = 0.005
SCANS = [
    f"scan/range output={output} bits={bits} bytes={size * bits // 8} selectivity={selectivity}"
    for bits in (8, 16)
    for size, selectivities in ((0, [1]), (63, [0.5]), (577, [0.5]), (40003, [0, 0.01, 0.3, 1]))
    for selectivity in selectivities
    for output in ("count", "bitmap", "row-ids")
]
# Past two of the tuned scan's chunks, at a selectivity for each of its decoders.
SCANS += [
    f"scan/range variant=tuned output={output} bits={bits} bytes=540002 selectivity={selectivity}"
    for output, bits, selectivity in (
        ("bitmap", 8, 0.3),
        ("row-ids", 8, 0.01),
        ("row-ids", 8, 0.1),
        ("row-ids", 16, 0.5),
        ("row-ids", 16, 1),
    )
]
JOIN_INPUTS = [
    "build_rows=0 probe_rows=0",
    "build_rows=1 probe_rows=15",
    "build_rows=17 probe_rows=33",
    "build_rows=5003 probe_rows=20011",
    "build_rows=5003 probe_rows=20011 keys=sparse",
    "build_rows=1021 probe_rows=5003 skew=1.5",
    "build_file={folder}/build probe_file={folder}/probe",
]
JOINS = [
    f"join/{join} {inputs} output={output}"
    for inputs in JOIN_INPUTS
    for join in ("rho variant=tuned", "rho variant=tuned radix_bits=4", "pht variant=tuned")
    for output in ("count", "materialised")
]
OTHER_JOINS = [
    f"join/{join} build_rows=1021 probe_rows=5003 keys=sparse"
    for join in (
        *(f"{name} variant={shape}" for name in ("rho", "pht") for shape in ("naive", "unrolled")),
        *("mway", "inl", "crkjoin"),
    )
]
QUERIES = [f"tpch/q{number} variant=tuned scale={SCALE}" for number in (3, 10, 12, 19)]
WIDEST = [
    "memory/linear width=512 access=read bytes=4KB",
    "memory/linear width=512 access=write bytes=4KB",
    "memory/gather loads=gather-256 passes=3",
    "memory/gather loads=gather-512 passes=3",
]
CASES = [
    *SCANS,
    *(
        f"scan/bandwidth access={access} bytes={size}"
        for size in (63, 100003)
        for access in ("read", "copy", "write")
    ),
    *(f"join/histogram variant={shape} rows=5003" for shape in ("naive", "unrolled")),
    *(f"join/histogram variant=simd unroll={depth} rows=5003" for depth in range(1, 7)),
    *JOINS,
    # Large enough that the joins cut it up by themselves.
    *(f"join/{join} variant=tuned build_rows=140009 probe_rows=50021" for join in ("rho", "pht")),
    *OTHER_JOINS,
    *QUERIES,
    "memory/gather loads=scalar passes=3",
    *WIDEST,
]


def requests(cases, folder):
    benchmarks = load_catalogue().benchmarks
    cpus = [min(os.sched_getaffinity(0))]
    for case in cases:
        name, *words = case.format(folder=folder).split()
        params = benchmarks[name].resolve(dict(word.split("=") for word in words))
        fields = {**params, "spare_bytes": 1 << 27, "data_folder": str(folder / "tpch")}
        yield request_line("run", name, fields, cpus).decode()


def write_odd_keys(path, rows):
    """Repeated keys, the lowest and the highest, and keys that differ only in their high bits."""
    draw = random.Random(rows)
    keys = [0, 0, 2**31, 2**32 - 1, *range(1, 300), *(high << 24 | 5 for high in range(256))]
    pairs = [(draw.choice(keys), draw.getrandbits(32)) for _ in range(rows)]
    path.write_bytes(b"".join(struct.pack("<II", *pair) for pair in [(0, 0), *pairs]))
    return path


def test_every_answer_is_right_and_is_the_native_one(machine, build, tmp_path):
    files = [write_odd_keys(tmp_path / "build", 1020), write_odd_keys(tmp_path / "probe", 3000)]
    (tmp_path / "tpch").mkdir()
    tpch_data({"scale": SCALE}).write(tmp_path / "tpch")
    files += (tmp_path / "tpch").iterdir()
    lines = list(requests(CASES, tmp_path))
    outcome = machine.run(tmp_path, lines, files)
    if outcome.exception:
        vector, address = outcome.exception
        case = CASES[len(outcome.replies)]
        pytest.fail(f"{case}: exception {vector} in {machine.function_at(address)}")
    assert len(outcome.replies) == len(CASES), outcome.output[-2000:]
    emulated = dict(zip(CASES, outcome.replies, strict=True))
    assert {case: reply for case, reply in emulated.items() if reply["status"] != "ok"} == {}

    counted = {
        c: line for c, line in zip(CASES, lines, strict=True) if emulated[c]["answer"] is not None
    }
    assert counted.keys() >= {*SCANS, *JOINS, *QUERIES}
    native = subprocess.run(
        [build / "sgxbench-native-baseline", "--setting", "plain"],
        input="".join(counted.values()),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout.splitlines()[1:]
    answers = [json.loads(line).get("answer", line) for line in native]
    assert {c: emulated[c]["answer"] for c in counted} == dict(zip(counted, answers, strict=True))


@pytest.mark.parametrize(
    ("cpu", "vbmi2"), [("corei7_icelake_u", "yes"), ("corei7_skylake_x", "no")]
)
def test_vbmi2_is_used_only_where_the_cpu_has_it(machine, tmp_path, cpu, vbmi2):
    cases = [case for case in SCANS if "variant=tuned output=row-ids" in case]
    outcome = machine.run(tmp_path, requests(cases, tmp_path), cpu=cpu)
    assert not outcome.exception
    found = [(reply["status"], reply["proofs"]["vbmi2"]) for reply in outcome.replies]
    assert found == [("ok", vbmi2)] * 4


def test_a_cpu_without_avx512_cannot_run_them(machine, tmp_path):
    lines = requests(["memory/gather loads=gather-512 passes=1"], tmp_path)
    outcome = machine.run(tmp_path, lines, cpu="corei7_haswell_4770")
    assert not outcome.replies
    vector, address = outcome.exception
    assert vector == INVALID_OPCODE
    # The prefix EVEX, or the VEX of an instruction on a mask register.
    assert machine.byte_at(address) in (0x62, 0xC4, 0xC5)


def test_a_fault_planted_in_an_avx512_instruction_is_caught(machine, tmp_path):
    # The case, its functions, an instruction, and the opcode to put behind its 4-byte prefix.
    faults = [
        ("join/histogram variant=simd rows=5003", "count_vectors", "vpmovqd", 0x34),  # vpmovqw
        ("memory/gather loads=gather-512 passes=1", "gather_512", "vpaddd", 0xFA),  # vpsubd
    ]
    patches = []
    for _, function, name, opcode in faults:
        found = [
            at for at, text in machine.instructions(function) if re.match(f"{name} .*zmm", text)
        ]
        assert found, f"{function} has no {name}: plant its fault again"
        patches += [(at + 4, opcode) for at in found]
    outcome = machine.run(tmp_path, requests([f[0] for f in faults], tmp_path), patches=patches)
    assert [reply["status"] for reply in outcome.replies] == ["wrong"] * len(faults)
