"""The field counters=yes, on real drivers. With the stand-in, a miss is a page fault."""

import errno
import json
import os
import resource
import subprocess
from pathlib import Path

import pytest

from sgxbench.definitions import load_catalogue
from sgxbench.running import drivers
from sgxbench.running._counting import EVENTS
from sgxbench.running.enclaves.driver import EnclaveDriver
from sgxbench.running.process import request_line
from sgxbench.running.replies import Measurement

HERE = Path(__file__).parent
CPUS = sorted(os.sched_getaffinity(0))[:2]
BENCHMARKS = load_catalogue().benchmarks
JOIN = "build_rows=1000 probe_rows=4000"
COUNTED = [
    f"join/rho {JOIN} threads=2",
    "scan/range bytes=1MB",
    "memory/random bytes=1MB accesses=1000",
    "io/write bytes=64 volume=1024",
    "oltp/latency bytes=100KB steps=1000",
    "oltp/paging bytes=1MB steps=1000",
    "oltp/together bytes=1MB operations=100",
    "calls/copy way=exitless bytes=64KB copies=2",
]


def line_of(case, **more):
    name, *words = case.split()
    params = dict(word.split("=") for word in words)
    if name in BENCHMARKS:
        params = BENCHMARKS[name].resolve(params)
    fields = {"threads": 1, "pages": "4k", **params, "spare_bytes": 0, "counters": "yes", **more}
    return request_line("run", name, {k: v for k, v in fields.items() if v is not None}, CPUS)


@pytest.fixture(scope="module")
def ask(build, stand_in, tmp_path_factory):
    """Sends lines to one process of the native driver, which also has faulting.cpp."""
    program = tmp_path_factory.mktemp("driver") / "driver"
    link = subprocess.check_output(
        ["ninja", "-C", build, "-t", "inputs", "sgxbench-native-baseline"], text=True
    )
    objects = [build / path for path in link.splitlines() if path.endswith(".o")]
    flags = ["-std=c++20", "-pthread", f"-I{HERE.parents[2]}/suites"]
    subprocess.run(["c++", *flags, HERE / "faulting.cpp", *objects, "-o", program], check=True)

    def send(*lines, env, **options):
        output = subprocess.check_output(
            [program, "--setting", "plain"],
            input=b"".join(lines), env=os.environ | env, timeout=60, **options,
        )  # fmt: skip
        return [json.loads(line) for line in output.splitlines()[1:]]

    return send


def counted_in(reply):
    assert reply["status"] == "ok", reply
    return [name for name in reply["metrics"] if name in EVENTS]


@pytest.mark.parametrize(("threads", "faults"), [(1, 100), (2, 300), (3, 700)])
def test_every_thread_is_counted_and_neither_set_up_nor_check(ask, pmu, threads, faults):
    line = line_of("test/parts", threads=threads)
    for reply in ask(line, line, env=pmu):
        assert (counted_in(reply), reply["proofs"]["counters"]) == (list(EVENTS), "counted")
        assert faults <= reply["metrics"]["cache_misses"] < faults + 50
        assert faults <= reply["metrics"]["tlb_misses"] < faults + 50


def test_only_a_run_that_asks_is_counted(ask, pmu):
    lines = [line_of("test/parts", counters=word) for word in ("yes", None, "no", "maybe")]
    asked, *unasked, bad = ask(*lines, env=pmu)
    assert counted_in(asked)
    for reply in unasked:
        assert (counted_in(reply), reply["proofs"].get("counters")) == ([], None)
    assert bad == {"status": "invalid", "reason": "counters='maybe' is not one of its choices"}


def test_no_counter_stays_open_even_after_a_failure(ask, pmu):
    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16))

    failing, sound = line_of("test/parts fails=yes", threads=2), line_of("test/parts", threads=2)
    *failed, last = ask(*[failing] * 4, sound, env=pmu, preexec_fn=few_files)
    assert {reply["status"] for reply in failed} == {"wrong"}
    assert last["proofs"]["counters"] == "counted"


def test_a_gap_in_one_thread_is_a_gap_in_the_total(ask, pmu):
    if len(CPUS) < 2:
        pytest.skip("it needs two CPUs")
    env = pmu | {"PMU_core_cycles": "shared", "PMU_CPU": str(CPUS[0])}
    alone, both = ask(line_of("test/parts"), line_of("test/parts", threads=2), env=env)
    assert counted_in(alone) == list(EVENTS)
    assert counted_in(both) == ["instructions", "cache_misses", "tlb_misses"]
    assert both["proofs"]["counters"].startswith(
        "skipped: core_cycles (the counter was off for some"
    )


@pytest.mark.parametrize(
    ("changes", "paranoid", "start"),
    [
        ([errno.ENOENT] * 4, 2, "skipped: this CPU offers no such counter"),
        ([errno.EACCES] * 4, 4, "skipped: kernel.perf_event_paranoid is 4: set it to 2"),
        ([errno.EACCES] * 4, 2, "skipped: a seccomp filter or a security module"),
        ([errno.EPERM] * 4, 4, "skipped: a seccomp filter or a security module"),
        ([errno.ENOSYS] * 4, 2, "skipped: there is no perf_event_open here"),
        (
            [errno.EBUSY, "", errno.EMFILE, errno.EMFILE],
            2,
            "skipped: core_cycles (perf_event_open fail",
        ),
        (["", "", errno.EINVAL, errno.ENOENT], 2, "skipped: cache_misses, tlb_misses (this CPU"),
        (
            ["blind", "blind", "", ""],
            2,
            "skipped: core_cycles, instructions (the counter ran and saw",
        ),
    ],
)
def test_kernels_and_commands_give_the_same_reason(
    ask, count_command, pmu, tmp_path, changes, paranoid, start
):
    (tmp_path / "paranoid").write_text(f"{paranoid}\n")
    env = pmu | {f"PMU_{name}": str(each) for name, each in zip(EVENTS, changes, strict=True)}
    env["PMU_PARANOID"] = str(tmp_path / "paranoid")
    [reply] = ask(line_of("test/parts"), env=env)
    metrics, proof = count_command("true", env=env)
    assert proof.startswith(start)
    assert reply["proofs"]["counters"] == proof
    sound = [name for name, change in zip(EVENTS, changes, strict=True) if not change]
    assert counted_in(reply) == list(metrics) == sound
    assert reply["metrics"]["time"] > 0


def test_each_way_of_timing_brings_its_counts(ask, pmu, tmp_path):
    replies = ask(*(line_of(case, folder=str(tmp_path)) for case in COUNTED), env=pmu)
    assert [counted_in(reply) for reply in replies] == [list(EVENTS)] * len(COUNTED)


def test_the_counted_faults_of_a_real_join_are_those_on_its_clock(ask, pmu):
    case = "edmm/join build_rows=1000 probe_rows=400000 threads=2 heap=static output_memory="
    ready, growing = (
        reply["metrics"]
        for reply in ask(line_of(case + "preallocated"), line_of(case + "growing"), env=pmu)
    )
    assert ready["cache_misses"] < 100 < 1000 < growing["cache_misses"]
    assert growing["cache_misses"] == pytest.approx(growing["pages_added"], rel=0.05)


def test_a_timed_part_that_is_not_counted_says_so(ask, pmu):
    [reply] = ask(line_of("calls/one call=system count=10"), env=pmu)
    assert counted_in(reply) == []
    assert reply["proofs"]["counters"] == "skipped: this benchmark's timed part is not counted"


def test_measure_counts_a_query_of_several_timed_parts(sgxbench, build, pmu):
    done = sgxbench(
        "measure", "tpch/q12", "scale=0.01", "--counters", "--level", "baseline", "--repeat", 1,
        "--json", env=pmu | {"SGXBENCH_DRIVERS": str(build)},
    )  # fmt: skip
    measured = json.loads(done.stdout)
    assert measured["proofs"]["counters"] == "counted"
    assert measured["metrics"].keys() >= EVENTS.keys()


@pytest.mark.parametrize(
    ("instructions", "why"),
    [("", ""), ("faults", "unseen"), (errno.ENOENT, "this CPU offers no such counter")],
)
def test_the_probe_of_an_enclave_tells_whether_its_loop_was_seen(ask, pmu, instructions, why):
    [reply] = ask(line_of("test/probe"), env=pmu | {"PMU_instructions": str(instructions)})
    assert reply["proofs"]["why"].partition(":")[0] == why


@pytest.mark.skipif(
    not os.environ.get("SGX_SDK"), reason="install the SGX SDK (`make sdk`), and set SGX_SDK"
)
def test_a_simulated_enclave_is_counted(pmu, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", pmu["LD_PRELOAD"])
    monkeypatch.setenv("PMU_tlb_misses", str(errno.ENOENT))
    target, sdk = drivers.Target("baseline"), drivers.installed_sdk()
    with EnclaveDriver("simulation", "inside", target, sdk) as driver:
        driver.probe(CPUS[0])
        reply = driver._ask(line_of(f"join/rho {JOIN} threads=1"), Measurement, 60)
    assert reply.metrics.keys() & EVENTS.keys() == {"core_cycles", "instructions", "cache_misses"}
    assert reply.proofs["counters"].startswith("skipped: tlb_misses (this CPU offers no such")
