"""`measure`, `list` and `run`, with the real driver."""

import json
import os
import struct

import pytest

from sgxbench.running.drivers import describe

SMALL = ("build_rows=1000", "probe_rows=32KB")


def write_rows(path, keys):
    path.write_bytes(b"".join(struct.pack("<II", key, row) for row, key in enumerate(keys)))


def test_the_driver_and_the_suites_know_the_same_benchmarks(sgxbench):
    listed = json.loads(sgxbench("list", "--json").stdout)["benchmarks"]
    assert {each["name"] for each in listed if not each["script"]} == set(describe().benchmarks)


def test_list_gives_a_benchmarks_parameters(sgxbench):
    assert "naive, unrolled, tuned" in sgxbench("list", "join/rho").stdout


def test_measure_gives_the_documented_json_and_stores_nothing(sgxbench, tmp_path):
    result = json.loads(sgxbench("measure", "join/rho", *SMALL, "--repeat", 3, "--json").stdout)

    assert (result["benchmark"], result["setting"]) == ("join/rho", "plain")
    assert (result["unit"], result["source"], result["answer"]) == ("rows/s", "measured", 4096)
    assert (result["params"]["probe_rows"], result["params"]["threads"]) == (4096, 1)
    assert "seed" not in result["params"]
    assert (result["simulated"], result["note"]) == (False, None)
    times = result["metrics"]["time"]["samples"]
    assert len(times) == 3
    assert result["samples"] == pytest.approx([5096 / time for time in times], rel=1e-4)
    assert result["proofs"]["level"] == describe().levels[-1]
    assert list(tmp_path.iterdir()) == []


def test_native_edmm_is_labelled_in_both_outputs(sgxbench):
    arguments = ("measure", "edmm/join", *SMALL, "--repeat", 1)
    assert "not EDMM" in sgxbench(*arguments).stdout
    assert "not EDMM" in json.loads(sgxbench(*arguments, "--json").stdout)["note"]


@pytest.mark.skipif(
    not os.environ.get("SGX_SDK"), reason="install the SGX SDK (`make sdk`), and set SGX_SDK"
)
def test_sim_is_labelled_simulated_and_not_as_native(sgxbench):
    arguments = ("measure", "edmm/join", *SMALL, "heap=static", "--repeat", 1, "--setting", "sim")
    text, result = sgxbench(*arguments).stdout, json.loads(sgxbench(*arguments, "--json").stdout)

    assert "simulated in sim" in text
    assert result["simulated"] is True
    for output in (text, result["note"]):
        assert "no evidence about SGX" in output
        assert "page faults" not in output


def test_the_rows_of_input_files_are_reported(sgxbench, tmp_path):
    write_rows(tmp_path / "r é.bin", [1, 1, 2])
    write_rows(tmp_path / "s.bin", [1, 2, 2, 9])

    done = sgxbench("measure", "join/pht", "build_file=r é.bin", "probe_file=s.bin", "--json")

    result = json.loads(done.stdout)
    assert result["answer"] == 4
    assert (result["params"]["build_rows"], result["params"]["probe_rows"]) == (3, 4)


def test_more_threads_than_cpus_get_a_warning(sgxbench):
    def one_cpu():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    done = sgxbench("measure", "join/pht", *SMALL, "threads=2", "--repeat", 1, preexec_fn=one_cpu)
    assert "it needs 2 CPUs, and 1 may be used" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rho"], "unknown benchmark 'rho': did you mean 'join/rho'?"),
        (["join/rho", "thread=2"], "parameter 'thread': did you mean 'threads'?"),
        (["join/rho", "threads"], "'threads' is not a parameter"),
        (["join/rho", "threads=1", "threads=2"], "'threads' is given twice"),
        (["join/rho", "--setting", "sxg"], "unknown setting 'sxg'"),
        (["scan/range", "bytes=60TB"], "of memory"),
        (["numa/scan", "memory_node=999"], "NUMA node"),
        (["join/rho", "build_file=cut.bin", "probe_file=cut.bin"], "cut.bin"),
        (["join/rho", "build_file=absent.bin", "probe_file=absent.bin"], "absent.bin"),
    ],
)
def test_bad_input_gets_one_message(sgxbench, tmp_path, arguments, message):
    (tmp_path / "cut.bin").write_bytes(bytes(13))
    done = sgxbench("measure", *arguments, status=2)
    [line] = done.stderr.splitlines()
    assert message in line
    assert done.stdout == ""


def test_json_holds_a_path_that_is_not_utf_8(sgxbench, tmp_path):
    (tmp_path / (name := "rows\udcff.bin")).write_bytes(bytes(8))
    done = sgxbench("measure", "join/rho", f"build_file={name}", f"probe_file={name}", "--json")
    assert json.loads(done.stdout)["params"]["build_file"] == name
