"""One driver process, and the lines that go to and from it."""

from __future__ import annotations

import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from decimal import Decimal
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from sgxbench.definitions import Benchmark
from sgxbench.errors import WorkError
from sgxbench.host._scratch import file_system_of, scratch_folder
from sgxbench.records import Params, Value
from sgxbench.running._descendants import kill_descendants
from sgxbench.running.planning._job import Job
from sgxbench.running.replies import Greeting, Measurement, Needs, Status, _DriverLine

Expected = TypeVar("Expected", bound=_DriverLine)
Same = TypeVar("Same", bound="Driver")

QUICK_SECONDS = 60
SLOW_ADVICE = "if it is only slow, raise --timeout"
_LONGEST_LINE_BYTES = 1 << 20
_STDERR_BYTES = 400
_ENTER = str(Path(__file__).with_name("_enter.py"))


class NoResultError(Exception):
    """The driver gave another status than `ok`, or it crashed or hung, which is `failed`."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(f"wrong answer: {reason}" if status == "wrong" else reason)
        self.status = status
        self.reason = reason


def patience_seconds(needs: Needs) -> float:
    """How long a case may take before it counts as hung. The estimates are only rough."""
    return 120 + 30 * (needs.setup_seconds + needs.seconds)


def _patience_with(job: Job) -> float:
    return job.benchmark.command.timeout if job.benchmark.command else patience_seconds(job.needs)


class Driver:
    """Starts its process on first use, and a fresh one after any failure. Use it in a `with`.

    The process first enters the setting `entering`, and a result without `proof` is refused.
    """

    def __init__(self, command: Sequence[str], entering: str = "", proof: str = "") -> None:
        self._command = [sys.executable, _ENTER, entering, *command] if entering else command
        self._entering, self._proof = entering, proof
        self._process: subprocess.Popen[bytes] | None = None
        self._proofs: dict[str, str] = {}
        self._stdout = b""
        self._stderr = b""

    def __enter__(self: Same) -> Same:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop()

    def start(self) -> subprocess.Popen[bytes]:
        """Makes sure that the process runs, and is in its setting."""
        if self._process is None:
            self._stdout = self._stderr = b""
            try:
                # In a session of its own, so that Ctrl-C reaches only the collector and is
                # never mistaken for a crash.
                self._process = subprocess.Popen(
                    self._command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    start_new_session=True,
                )
            except OSError as error:
                raise NoResultError("failed", f"the driver did not start: {error}") from None
            try:
                self._proofs = self._receive(self._process, Greeting, QUICK_SECONDS).proofs
                if self._entering:  # That was the launcher's line, and this is the program's.
                    self._proofs |= self._receive(self._process, Greeting, QUICK_SECONDS).proofs
            except NoResultError:
                self._stop()
                raise
        return self._process

    def needs(self, benchmark: Benchmark, params: Params, cpus: Sequence[int]) -> Needs:
        """Checks a case without running it."""
        return self._ask(request_line("needs", benchmark.name, params, cpus), Needs, QUICK_SECONDS)

    def run(self, job: Job, timeout_seconds: float) -> Measurement:
        """One repetition, with the metrics that suite.toml defines and all of its proofs."""
        benchmark = job.benchmark
        fields = {**job.placement.params, "spare_bytes": job.spare_bytes}
        if data_set := job.data_set:
            fields["data_folder"] = str(data_set.folder)
        if benchmark.counters:
            fields["counters"] = "yes"
        proofs = {"counters": "skipped: its script counts nothing"} if benchmark.counters else {}
        with ExitStack() as stack:
            if benchmark.uses_temporary_folder:
                try:
                    folder = stack.enter_context(scratch_folder())
                except WorkError as error:
                    raise NoResultError("failed", str(error)) from None
                fields["folder"] = str(folder)
                proofs["file_system"] = file_system_of(folder)
            request = request_line("run", benchmark.name, fields, job.placement.cpus)
            reply = self._ask(request, Measurement, timeout_seconds)
        if benchmark.headline not in reply.metrics:
            raise NoResultError("failed", f"the driver reported no {benchmark.headline}")
        if self._proof and not reply.proofs.get(self._proof):
            why = f"its script gave no proof {self._proof!r}, so the setting is unproved"
            raise NoResultError("skipped", why)
        return Measurement(
            metrics={key: reply.metrics[key] for key in benchmark.metrics if key in reply.metrics},
            answer=reply.answer,
            proofs=self._proofs | proofs | reply.proofs,
        )

    def _ask(self, request: bytes, expected: type[Expected], timeout_seconds: float) -> Expected:
        process = self.start()
        assert process.stdin
        # If the driver is gone, reading its output says how it ended.
        with suppress(BrokenPipeError):
            process.stdin.write(request)
            process.stdin.flush()
        try:
            return self._receive(process, expected, timeout_seconds)
        except NoResultError as error:
            # A kernel that went wrong may have damaged the inputs of the next case.
            if error.status in ("wrong", "failed"):
                self._stop()
            raise
        except KeyboardInterrupt:
            self._stop()  # Before its folder is removed.
            raise

    def _receive(
        self, process: subprocess.Popen[bytes], expected: type[Expected], timeout_seconds: float
    ) -> Expected:
        line = self._read_line(process, timeout_seconds).decode(errors="replace")
        try:
            status = Status.model_validate_json(line)
            if status.status != "ok":
                raise NoResultError(status.status, status.reason)
            return expected.model_validate_json(line)
        except ValidationError:
            raise NoResultError("failed", f"the driver's reply is bad: {line[:200]!r}") from None

    def _read_line(self, process: subprocess.Popen[bytes], timeout_seconds: float) -> bytes:
        assert process.stdout
        assert process.stderr
        deadline = time.monotonic() + timeout_seconds
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ)
            selector.register(process.stderr, selectors.EVENT_READ)
            while b"\n" not in self._stdout and len(self._stdout) < _LONGEST_LINE_BYTES:
                if not selector.get_map():
                    raise NoResultError("failed", self._cause_of_death(process))
                for key, _ in selector.select(min(deadline - time.monotonic(), 3600)):
                    if not (data := os.read(key.fd, 65536)):
                        selector.unregister(key.fileobj)
                    elif key.fileobj is process.stdout:
                        self._stdout += data
                    else:
                        self._stderr = (self._stderr + data)[-_STDERR_BYTES:]
                if b"\n" not in self._stdout and time.monotonic() >= deadline:
                    raise NoResultError(
                        "failed",
                        f"the driver gave no answer in {timeout_seconds:g} s, and was stopped; "
                        + SLOW_ADVICE,
                    )
        line, _, self._stdout = self._stdout.partition(b"\n")
        return line

    def _cause_of_death(self, process: subprocess.Popen[bytes]) -> str:
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
        code = process.returncode
        if code is None:
            cause = "closed its output"
        elif code == -signal.SIGKILL:
            cause = "was killed, perhaps because memory ran out"
        elif code < 0:
            cause = f"crashed ({signal.strsignal(-code)})"
        else:
            cause = f"exited with status {code}"
        last_words = " ".join(self._stderr.decode(errors="replace").split())
        return f"the driver {cause}" + (f": {last_words}" if last_words else "")

    def _stop(self) -> None:
        if (process := self._process) is not None:
            # Leaving the `with` closes the pipes and waits, so that the memory is free again
            # before the next driver starts.
            with suppress(BrokenPipeError), process, suppress(ProcessLookupError):
                if process.returncode is None:
                    kill_descendants(process.pid)
                os.killpg(process.pid, signal.SIGKILL)
            self._process = None


def request_line(
    verb: str, subject: str, params: Mapping[str, Value], cpus: Sequence[int]
) -> bytes:
    """One request, as docs/driver.md gives it."""
    fields = [f"{name}={_plain(value)}" for name, value in params.items()]
    line = "\t".join([verb, subject, *fields, f"cpus={','.join(map(str, cpus))}"])
    return os.fsencode(f"{line}\n")


def _plain(value: Value) -> str:
    return format(Decimal(repr(value)), "f") if isinstance(value, float) else str(value)
