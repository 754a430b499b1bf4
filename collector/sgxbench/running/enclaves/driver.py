"""The driver of the settings sgx, sgx-outside and sim, which loads an enclave for its jobs."""

from __future__ import annotations

import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

from sgxbench.host.sgx_errors import with_advice
from sgxbench.records import Value
from sgxbench.running.drivers import Sdk, Target, find_driver
from sgxbench.running.enclaves.layout import Layout
from sgxbench.running.enclaves.signing import signed
from sgxbench.running.planning._job import Enclave, Job
from sgxbench.running.process import (
    QUICK_SECONDS,
    SLOW_ADVICE,
    Driver,
    Expected,
    NoResultError,
    request_line,
)
from sgxbench.running.replies import Greeting, Measurement

# By Intel's defaults, each request to a PCCS may be tried again six times, 10 s apart.
_DCAP_SECONDS = 300


class EnclaveDriver(Driver):
    """Keeps an enclave for as long as jobs share it and its inputs."""

    def __init__(self, mode: str, data: str, target: Target, sdk: Sdk) -> None:
        program = find_driver(f"sgxbench-enclave-{mode}")
        super().__init__([str(program), "--level", target.level, "--data", data])
        self._image = find_driver(f"enclave-{mode}-{target.level}.so")
        self._debug = target.debug_enclave
        self._sdk = sdk
        self._previous: Job | None = None
        self._identity: dict[str, str] = {}

    def __exit__(self, *exception: object) -> None:
        # After a kill the kernel may free the EPC late, while the next enclave is being built.
        if self._process and exception[0] is None:
            with suppress(subprocess.TimeoutExpired):
                self._process.communicate(timeout=QUICK_SECONDS)
        super().__exit__(*exception)

    def probe(self, cpu: int, *, growing: bool = False) -> dict[str, str]:
        """Loads a small enclave, and returns what it reports of itself."""
        layout = Layout.for_case(0, 1, growing=growing, data_outside=False)
        return self.load(Enclave(layout, cpu), {}, [cpu])

    def load(
        self, enclave: Enclave, params: Mapping[str, Value], cpus: Sequence[int]
    ) -> dict[str, str]:
        """Replaces the process's enclave."""
        self._previous = None
        image = signed(self._image, enclave.layout.configuration(self._debug), self._sdk)
        fields = {
            **params,
            "image": str(image),
            "debug": "yes" if self._debug else "no",
            "heap": "growing" if enclave.layout.growing else "static",
            "enclave_cpu": enclave.cpu,
        }
        patience = QUICK_SECONDS + 30 * enclave.seconds_to_load
        return self._ask(request_line("load", "-", fields, cpus), Greeting, patience).proofs

    def quote(self, report_data: bytes) -> bytes:
        """The loaded enclave's DCAP quote over 64 bytes."""
        request = request_line("quote", "-", {"report_data": report_data.hex()}, ())
        return bytes.fromhex(self._ask_dcap(request)["quote"])

    def collateral(self, fmspc: str, ca: str) -> dict[str, str]:
        """What the host's PCCS holds for a kind of platform."""
        request = request_line("collateral", "-", {"fmspc": fmspc, "ca": ca}, ())
        return self._ask_dcap(request)

    def _ask_dcap(self, request: bytes) -> dict[str, str]:
        try:
            return self._ask(request, Greeting, _DCAP_SECONDS).proofs
        except NoResultError as error:
            # --timeout is for cases, and would not help.
            error.args = (str(error).replace(SLOW_ADVICE, "check that the PCCS answers"),)
            raise

    def _ask(self, request: bytes, expected: type[Expected], timeout_seconds: float) -> Expected:
        try:
            return super()._ask(request, expected, timeout_seconds)
        except NoResultError as error:
            error.args = (with_advice(str(error)),)
            raise

    def run(self, job: Job, timeout_seconds: float) -> Measurement:
        """One repetition, in an enclave that fits it."""
        assert job.enclave
        if not job.follows(self._previous):
            # The SDK opts threads in to the counters only as it creates their enclave.
            fields = {
                **job.placement.params,
                **({"counters": "yes"} if job.benchmark.counters else {}),
            }
            self._identity = self.load(job.enclave, fields, job.placement.cpus)
        self._previous = None  # A failure ends the process, and the enclave with it.
        measurement = super().run(job, timeout_seconds)
        self._previous = job
        # A case that the host times has no proofs from inside.
        return measurement.model_copy(update={"proofs": self._identity | measurement.proofs})
