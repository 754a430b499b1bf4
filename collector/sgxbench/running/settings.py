"""Starts a benchmark through its setting's launcher, and finds whether this host can."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from sgxbench._settings import PLAIN, AsProcess, ByScript, InEnclave, setting_named
from sgxbench.definitions import SETTINGS, Benchmark
from sgxbench.errors import UsageError, WorkError, _known
from sgxbench.host.sgx import Sgx, read_sgx
from sgxbench.quantities import format_size
from sgxbench.records import Case
from sgxbench.running._commands.driver import CommandDriver
from sgxbench.running.drivers import Target, describe, find_driver, installed_sdk
from sgxbench.running.enclaves.driver import EnclaveDriver
from sgxbench.running.enclaves.layout import Layout
from sgxbench.running.planning._job import Enclave, Job
from sgxbench.running.planning._resources import Placement, Resources
from sgxbench.running.process import Driver, NoResultError
from sgxbench.running.replies import Needs


class Settings:
    """The settings of this host. No setting ever falls back to another."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._obstacles: dict[tuple[str, bool], str | None] = {}

    def driver(self, setting: str, script: Path | None = None) -> Driver:
        """A driver, not yet started, for a setting that `obstacle` has passed."""
        if reason := _unfit(setting, script):
            raise NoResultError("skipped", reason)
        launcher = setting_named(setting).launcher
        command = [sys.executable, "-B", str(script), "--setting", setting]
        if isinstance(launcher, ByScript):
            return Driver(command, proof=launcher.proof)
        if not isinstance(launcher, AsProcess):
            return self.enclave_driver(setting)
        if script:
            return Driver(command, entering=setting)
        program, own = find_driver(f"sgxbench-native-{self._target.level}"), launcher.driver_setting
        return Driver([str(program), "--setting", own], entering="" if own == setting else setting)

    def _driver_of(self, setting: str, benchmark: Benchmark) -> Driver:
        """The same, for a benchmark of any kind."""
        if not benchmark.command:
            return self.driver(setting, benchmark.script)
        launcher = setting_named(setting).launcher
        if isinstance(launcher, ByScript):
            return CommandDriver("")
        return CommandDriver(setting if isinstance(launcher, AsProcess) else PLAIN)

    def enclave_driver(self, setting: str) -> EnclaveDriver:
        """The same, for a setting in an enclave of the SDK."""
        launcher, sdk = setting_named(setting).launcher, installed_sdk()
        assert isinstance(launcher, InEnclave)
        assert sdk
        return EnclaveDriver(launcher.mode, launcher.data, self._target, sdk)

    def obstacle(self, setting: str, *, growing: bool = False) -> str | None:
        """Why this host cannot give the setting, found by trying it; None if it can."""
        if (setting, growing) not in self._obstacles:
            reason = self._known_obstacle(setting, growing) or self._try(setting, growing)
            self._obstacles[setting, growing] = reason
        return self._obstacles[setting, growing]

    def require(self, setting: str) -> None:
        """Refuses a setting that was asked for by name, and that this host cannot give."""
        self._require_for(setting, ())

    def _require_for(self, setting: str, benchmarks: Iterable[Benchmark]) -> None:
        _known("setting", setting, SETTINGS)
        reasons = [self._obstacle_to(each, setting) for each in benchmarks]
        if all(reasons := reasons or [self.obstacle(setting)]):
            raise UsageError(f"the setting {setting!r} is not available: {reasons[0]}")

    def _obstacle_to(self, benchmark: Benchmark, setting: str) -> str | None:
        """A program that makes its own enclave needs the hardware, and nothing of our build."""
        if benchmark.command and setting in benchmark.command.own_enclave:
            return self._sgx.obstacle if setting_named(setting).on_sgx else None
        if benchmark.command and isinstance(setting_named(setting).launcher, InEnclave):
            return (
                "an enclave of the SDK holds only kernels: run a command in gramine, "
                "or declare its own_enclave in a suite"
            )
        return self.obstacle(setting)

    def job(
        self,
        case: Case,
        benchmark: Benchmark,
        placement: Placement,
        needs: Needs,
        resources: Resources,
    ) -> Job | str:
        """The job for a case in an available setting, or the reason to skip it."""
        if case.setting not in benchmark.settings:
            return f"{benchmark.name} runs only in {', '.join(benchmark.settings)}"
        if benchmark.command:
            job = Job(case, benchmark, placement, needs, 0)
            return self._obstacle_to(benchmark, case.setting) or self._fit_process(job, resources)
        growing = placement.params.get("heap") == "growing"
        unfit = _unfit(case.setting, benchmark.script)
        if reason := unfit or self.obstacle(case.setting, growing=growing):
            return reason
        spare_bytes = resources.spare_bytes(needs.memory_bytes, placement.memory_node)
        job = Job(case, benchmark, placement, needs, spare_bytes)
        if isinstance(case.runs_in.launcher, InEnclave):
            return _fit_enclave(job, resources, self._sgx.epc_bytes)
        return self._fit_process(job, resources)

    def _fit_process(self, job: Job, resources: Resources) -> Job | str:
        """The job, unless its launcher would build enclaves that outgrow the EPC."""
        if not isinstance(job.case.runs_in.launcher, ByScript):
            return job
        node = next(cpu.node for cpu in resources.cpus if cpu.id == job.placement.cpus[0])
        all_bytes = job.needs.enclaves * job.needs.heap_bytes
        return _epc_shortage(all_bytes, node, resources, self._sgx.epc_bytes) or job

    @cached_property
    def _sgx(self) -> Sgx:
        return read_sgx(describe().sgx)

    def _known_obstacle(self, setting: str, growing: bool) -> str | None:
        record = setting_named(setting)
        if record.on_sgx and self._sgx.obstacle:
            return self._sgx.obstacle
        if isinstance(launcher := record.launcher, AsProcess):
            return "only an enclave has a heap that grows with EDMM" if growing else None
        if isinstance(launcher, ByScript):
            missing = f"{launcher.program} is missing: install the package {launcher.package}"
            return None if shutil.which(launcher.program) else missing
        if not installed_sdk():
            return (
                "sgxbench was built without the SGX SDK: install it with `make sdk`, "
                "or set SGX_SDK, and run `make build`"
            )
        return "the SDK's simulation has no EDMM" if growing and record.simulated else None

    def _try(self, setting: str, growing: bool) -> str | None:
        launcher = setting_named(setting).launcher
        try:
            if isinstance(launcher, AsProcess):
                with self.driver(setting) as driver:
                    driver.start()
            elif isinstance(launcher, InEnclave):
                with self.enclave_driver(setting) as enclaves:
                    enclaves.probe(min(os.sched_getaffinity(0)), growing=growing)
        except WorkError as error:  # A missing driver or signer takes away only this setting.
            if isinstance(launcher, AsProcess):
                raise
            return str(error)
        except NoResultError as error:
            if error.status == "skipped":
                return str(error)
            if growing:  # Static enclaves work, so their cases should still run.
                return f"an enclave that grows does not start: {error}"
            raise WorkError(f"cannot start the setting {setting!r}: {error}") from None
        return None


def _unfit(setting: str, script: Path | None) -> str | None:
    launcher = setting_named(setting).launcher
    if script and isinstance(launcher, InEnclave):
        return "it is a script, and an enclave of the SDK holds only kernels"
    if not script and isinstance(launcher, ByScript):
        return f"it is a kernel, and only a script can start {launcher.program}"
    return None


def _fit_enclave(job: Job, resources: Resources, total_epc_bytes: int) -> Job | str:
    """The job with its enclave, or the reason to skip it."""
    params, setting = job.placement.params, job.case.runs_in
    if params.get("pages") == "huge":
        return "an enclave has only 4 KiB pages"
    node_of = {cpu.id: cpu.node for cpu in resources.cpus}
    node = int(params.get("memory_node", node_of[job.placement.cpus[0]]))
    builders = [cpu for cpu in (*job.placement.cpus, *node_of) if node_of[cpu] == node]
    if not builders:
        return f"an enclave is placed by building it on node {node}, whose CPUs may not be used"

    outside = isinstance(setting.launcher, InEnclave) and setting.launcher.data == "outside"
    share_bytes = job.needs.memory_bytes // job.needs.enclaves
    layout = Layout.for_case(
        share_bytes,
        job.needs.enclave_threads or job.placement.threads,
        growing=params.get("heap") == "growing",
        data_outside=outside,
    )
    layout = replace(layout, heap_bytes=job.needs.heap_bytes or layout.heap_bytes)
    all_bytes = layout.total_bytes * job.needs.enclaves
    if setting.simulated:
        reason = resources.memory_shortage(all_bytes, job.placement.memory_node)
    elif job.benchmark.measures_paging:
        # What is paged out, and the kernel's records of every page.
        reason = resources.memory_shortage(all_bytes * 17 // 16 - total_epc_bytes)
    else:
        reason = _epc_shortage(all_bytes, node, resources, total_epc_bytes)
    # What a case takes beyond its needs must come from a heap whose size is fixed by now.
    spare = job.spare_bytes if outside else max(layout.heap_bytes - share_bytes, 0) // 2
    return reason or replace(job, enclave=Enclave(layout, builders[0]), spare_bytes=spare)


def _epc_shortage(needed: int, node: int, resources: Resources, total_bytes: int) -> str | None:
    """Why enclaves of that size, built on that node, would not fit its EPC; None if they would."""
    if not resources.epc_bytes and len(resources.nodes) > 1:
        return "the kernel does not give the EPC of each NUMA node: it needs Linux 5.17"
    epc_bytes = resources.epc_bytes.get(node, 0) if resources.epc_bytes else total_bytes
    # The kernel keeps its own records in the EPC, and a shared enclave may get more threads.
    if needed <= 0.98 * epc_bytes:
        return None
    # The kernel would take another node's EPC, and then page, and say nothing of either.
    return (
        f"its enclave needs {format_size(needed)}, and node {node} has "
        f"{format_size(epc_bytes)} of EPC: raise the PRMRR size in the BIOS"
    )
