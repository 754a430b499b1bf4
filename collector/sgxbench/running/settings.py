"""How to start the driver for a setting, and whether this host can."""

from __future__ import annotations

import os
import shutil
import sys
from functools import cached_property
from pathlib import Path

from sgxbench.definitions import SETTINGS, Benchmark
from sgxbench.errors import UsageError, WorkError, unknown
from sgxbench.host.sgx import Sgx, read_sgx
from sgxbench.records import Case
from sgxbench.running.drivers import Target, describe, find_driver, installed_sdk
from sgxbench.running.enclaves.driver import EnclaveDriver
from sgxbench.running.enclaves.fitting import epc_shortage, fit_enclave
from sgxbench.running.planning._job import Job
from sgxbench.running.planning._resources import Placement, Resources
from sgxbench.running.process import Driver, NoResultError
from sgxbench.running.replies import Needs

_NATIVE = ("plain", "ssbd")
# The SDK's mode, and where the data is.
_ENCLAVES = {
    "sgx": ("hardware", "inside"),
    "sgx-outside": ("hardware", "outside"),
    "sim": ("simulation", "inside"),
}


class Settings:
    """The settings of this host. No setting ever falls back to another."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._obstacles: dict[tuple[str, bool], str | None] = {}

    def driver(self, setting: str, script: Path | None = None) -> Driver:
        """A driver, not yet started, for a setting that `obstacle` has passed."""
        if script:
            return Driver([sys.executable, "-B", str(script), "--setting", setting])
        if setting in _NATIVE:
            program = find_driver(f"sgxbench-native-{self._target.level}")
            return Driver([str(program), "--setting", setting])
        return self.enclave_driver(setting)

    def enclave_driver(self, setting: str) -> EnclaveDriver:
        """The same, for sgx, sgx-outside or sim."""
        sdk = installed_sdk()
        assert sdk
        return EnclaveDriver(*_ENCLAVES[setting], self._target, sdk)

    def obstacle(self, setting: str, *, growing: bool = False) -> str | None:
        """Why this host cannot give the setting, found by trying it; None if it can."""
        if (setting, growing) not in self._obstacles:
            reason = self._known_obstacle(setting, growing) or self._try(setting, growing)
            self._obstacles[setting, growing] = reason
        return self._obstacles[setting, growing]

    def require(self, setting: str) -> None:
        """Refuses a setting that was asked for by name, and that this host cannot give."""
        if setting not in SETTINGS:
            raise unknown("setting", setting, SETTINGS)
        if reason := self.obstacle(setting):
            raise UsageError(f"the setting {setting!r} is not available: {reason}")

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
        growing = placement.params.get("heap") == "growing"
        if reason := self.obstacle(case.setting, growing=growing):
            return reason
        job = Job(case, benchmark, placement, needs, resources.spare_bytes(needs.memory_bytes))
        if case.setting in _NATIVE:
            return job
        if case.setting not in _ENCLAVES:
            node = next(cpu.node for cpu in resources.cpus if cpu.id == placement.cpus[0])
            all_bytes = needs.enclaves * needs.heap_bytes
            return epc_shortage(all_bytes, node, resources, self._sgx.epc_bytes) or job
        return fit_enclave(job, resources, self._sgx.epc_bytes)

    @cached_property
    def _sgx(self) -> Sgx:
        return read_sgx(describe().sgx)

    def _known_obstacle(self, setting: str, growing: bool) -> str | None:
        if setting in _NATIVE:
            return "only an enclave has a heap that grows with EDMM" if growing else None
        if setting != "sim" and self._sgx.obstacle:
            return self._sgx.obstacle
        if setting not in _ENCLAVES:
            found = shutil.which("gramine-sgx")
            return None if found else "gramine-sgx is missing: install the package gramine"
        if not installed_sdk():
            return (
                "sgxbench was built without the SGX SDK: install it with `make sdk`, "
                "or set SGX_SDK, and run `make build`"
            )
        return "the SDK's simulation has no EDMM" if growing and setting == "sim" else None

    def _try(self, setting: str, growing: bool) -> str | None:
        try:
            if setting in _NATIVE:
                with self.driver(setting) as driver:
                    driver.start()
            elif setting in _ENCLAVES:
                with self.enclave_driver(setting) as enclaves:
                    enclaves.probe(min(os.sched_getaffinity(0)), growing=growing)
        except WorkError as error:  # A missing driver or signer takes away only this setting.
            if setting in _NATIVE:
                raise
            return str(error)
        except NoResultError as error:
            if error.status == "skipped":
                return str(error)
            if growing:  # Static enclaves work, so their cases should still run.
                return f"an enclave that grows does not start: {error}"
            raise WorkError(f"cannot start the setting {setting!r}: {error}") from None
        return None
