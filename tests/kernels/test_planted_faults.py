"""A fault planted in any kernel is caught by its answer check, and no time is given out.

One copy of the sources gets all the faults, each switched on by its number in PLANTED_FAULT.
"""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from sgxbench.definitions import load_catalogue

ROOT = Path(__file__).parents[2]
JOIN = "build_rows=5003 probe_rows=20011"
SCAN = "bytes=100003 selectivity=0.3"

# The case, the file, the right code, and what stands there when the fault is on.
FAULTS = [
    (f"join/rho variant=naive {JOIN}", "join/partition.cpp",
     "out[cursors[radix(row.key)]++] = row;", "out[cursors[radix(row.key)]++] = *rows.data();"),
    (f"join/rho variant=unrolled {JOIN}", "join/partition.cpp",
     "out[at[i]] = row[i];", "out[at[i]] = {row[i].key, row[0].payload};"),
    (f"join/rho variant=tuned radix_bits=4 {JOIN}", "join/stream_partition.cpp",
     "stage[at] = row;", "stage[at] = {row.key, row.payload + (at == 7)};"),
    (f"join/rho variant=tuned keys=sparse {JOIN}", "join/slot_table.hpp",
     "return filled == inserted_;", "return filled <= inserted_;"),
    (f"join/pht variant=naive {JOIN}", "join/pht.cpp",
     "sink.add_if(bucket->rows[slot].key == row.key, row, bucket->rows[slot].payload);",
     "sink.add_if(bucket->rows[slot].key == row.key, row, bucket->rows[0].payload);"),
    # The fault that the paper's own artifact has.
    (f"join/pht variant=unrolled {JOIN}", "join/pht.cpp",
     "visit(*buckets[i], row[i]);", "visit(*buckets[i], row[i > 7 ? 7 : i]);"),
    (f"join/pht variant=tuned {JOIN}", "join/pht_tuned.cpp",
     "(worker.share(join.build), batch,", "(worker.share(join.build).subspan(1), batch,"),
    (f"join/mway {JOIN}", "join/merge.cpp", "while (right != end) *out++ = *right++;", ""),
    (f"join/inl {JOIN}", "join/btree.cpp",
     "at = node.children[child];", "at = node.children[child & ~1U];"),
    (f"join/crkjoin threads=2 {JOIN}", "join/crkjoin.cpp",
     "std::swap(rows[front++], rows[--back]);", "std::swap(rows[front++].key, rows[--back].key);"),
    (f"join/rho output=materialised {JOIN}", "join/output.hpp",
     "last->rows[filled++] = {probe.key, build_payload, probe.payload};",
     "last->rows[filled++] = {probe.key, probe.payload, build_payload};"),
    ("join/histogram variant=naive rows=5003", "join/histogram.cpp",
     "++counts[radix(row.key)];", "++counts[radix(row.payload)];"),
    ("join/histogram variant=unrolled rows=5003", "join/histogram.cpp",
     "++counts[bins[i]];", "++counts[bins[i & ~1U]];"),
    ("join/histogram variant=simd rows=5003", "join/histogram.cpp",
     "++counts[two >> 32];", "++counts[two & UINT32_MAX];"),
    ("join/store unroll=12 stores=5003 positions=8192", "join/store_benchmark.cpp",
     "out[at[i]] = constant;", "out[at[i & ~1U]] = constant;"),
    (f"scan/range output=count {SCAN}", "scan/range.cpp", "matches += ones(word);",
     "matches += ones(word >> 1);"),
    ("scan/range output=bitmap bits=16 bytes=100002", "scan/range.cpp",
     "bitmap[i] = word;", "bitmap[i] = __builtin_bswap64(word);"),
    (f"scan/range output=row-ids {SCAN}", "scan/range.cpp",
     "write_ids(word, first_id + i * word_values, ids + before);",
     "write_ids(word, first_id + i * word_values + 1, ids + before);"),
    ("scan/range variant=tuned output=bitmap bytes=100003", "scan/tuned.cpp",
     "lines[stream][i % line_words] = word;", "lines[stream][i % line_words] = word << 1;"),
    ("scan/range variant=tuned output=row-ids bytes=300007", "scan/id_writer.hpp",
     "first_id_ = first_id;", "first_id_ = first_id + 1;"),
    ("scan/bandwidth access=read bytes=100003", "scan/bandwidth.cpp",
     "sum += lanes[lane];", "sum += lanes[0];"),
    ("scan/bandwidth access=copy bytes=100003", "scan/bandwidth.cpp",
     "to[at] = bytes[at];", "to[at] = bytes[0];"),
    ("scan/bandwidth access=write bytes=100003", "scan/bandwidth.cpp",
     "to[at] = value;", "to[at] = 0;"),
    ("memory/random access=read bytes=4KB accesses=5003", "memory/random.cpp",
     "sum += words[state & mask];", "sum += words[state & mask & ~1U];"),
    ("memory/random access=write bytes=4KB accesses=5003", "memory/random.cpp",
     "words[values[i] & mask] = values[i];", "words[values[i & 2] & mask] = values[i & 2];"),
    ("memory/chase bytes=4KB accesses=5120", "memory/random.cpp", "link = link->next;",
     "link = link->next->next;"),
    ("memory/linear access=read width=128 bytes=4KB", "memory/linear.cpp",
     "sums[i % 4] += at[i];", "sums[i % 4] += at[i & ~1U];"),
    ("memory/linear access=write bytes=4KB", "memory/linear.cpp", "at[i] = value;",
     "at[i & ~1U] = value;"),
    ("memory/gather loads=scalar passes=3", "memory/gather.cpp",
     "sums[i % 4] = in_register(sums[i % 4] + table[at[i]]);",
     "sums[i % 4] += table[at[i & ~1U]];"),
    ("tpch/q3 scale=0.01", "tpch/operators.hpp",
     "for (const Match& row : rows) *to++ = tuple_of(row);",
     "for (const Match& row : rows) *to++ = tuple_of({row.key, 0, row.probe_payload});"),
    ("tpch/q10 scale=0.01", "tpch/filters.hpp",
     "return (loaded - low) | (high - loaded);", "return (loaded - low) | (high - loaded - 1);"),
    ("tpch/q12 scale=0.01", "tpch/q12.cpp",
     "word &= less(&l_shipdate[at], &l_commitdate[at]);",
     "word &= ~less(&l_commitdate[at], &l_shipdate[at]);"),
    ("tpch/q19 scale=0.01", "tpch/q19.cpp",
     "if (quantity < each.least_quantity || quantity > each.most_quantity) continue;", ""),
    (f"numa/scan {SCAN}", "scan/range.cpp", "return matches + ones(word);", "return matches;"),
    (f"numa/join variant=unrolled keys=sparse {JOIN}", "join/chain_table.hpp",
     "next[row] = heads[bucket];", "next[row] = 0;"),
    (f"edmm/join {JOIN}", "join/output.cpp",
     "chunk->previous = std::exchange(lane.rows.last, chunk);", "chunk->previous = nullptr;"),
    (f"mutex/queue queue=mutex {JOIN}", "join/task_queue.hpp",
     "counter.store(index + 1, std::memory_order_relaxed);",
     "static int times = 0; counter = index + (index != 9 || times++ != 0);"),
]  # fmt: skip

SWITCH = """
#include <cstdlib>
inline const int planted_fault = std::atoi(std::getenv("PLANTED_FAULT"));
"""


def plant(sources, number, file, right, wrong):
    path = sources / "suites" / file
    text = path.read_text()
    assert text.count(right) == 1, f"{file} has changed: plant its fault again"
    path.write_text(
        text.replace(
            right, f"{{ if (planted_fault == {number}) {{ {wrong} }} else {{ {right} }} }}"
        )
    )


@pytest.fixture(scope="module")
def faulty_drivers(tmp_path_factory):
    sources = tmp_path_factory.mktemp("faulty")
    for folder in ("suites", "cmake"):
        shutil.copytree(ROOT / folder, sources / folder)
    shutil.copy(ROOT / "CMakeLists.txt", sources)
    (sources / "switch.hpp").write_text(SWITCH)
    for number, (_, *fault) in enumerate(FAULTS):
        plant(sources, number, *fault)
    build = sources / "build"
    options = ["-DSGXBENCH_OPTIMISATION=-O0", f"-DCMAKE_CXX_FLAGS=-w -include {sources}/switch.hpp"]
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
def test_a_planted_fault_is_caught(sgxbench, faulty_drivers, number):
    case = FAULTS[number][0]
    assert json.loads(measure(sgxbench, faulty_drivers, case, -1, status=0).stdout)["samples"]
    faulty = measure(sgxbench, faulty_drivers, case, number, status=1)
    assert "wrong answer" in faulty.stderr
    assert not faulty.stdout


def test_every_benchmark_has_a_planted_fault():
    assert {case.split()[0] for case, *_ in FAULTS} == set(load_catalogue().benchmarks)
