"""The driver of a command: it gives the supervisor its orders, and judges what was printed."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import platformdirs

from sgxbench._units import in_base_unit
from sgxbench.definitions import Benchmark, Metric
from sgxbench.definitions._commands import Command, filled
from sgxbench.definitions._gramine import GRAMINE
from sgxbench.errors import WorkError
from sgxbench.host._scratch import file_system_of, scratch_folder
from sgxbench.quantities import parse_number
from sgxbench.records import Params, Value
from sgxbench.running._commands import gramine, supervisor
from sgxbench.running.planning._job import Job
from sgxbench.running.process import QUICK_SECONDS, Driver, NoResultError
from sgxbench.running.replies import Measurement, Needs, _DriverLine


class _Outcome(_DriverLine):
    seconds: float
    found: dict[str, str | None]
    answers: list[str | None]
    """That of the set-up, if there is one, and then the command's."""
    end: str
    counts: dict[str, float]
    counted: str | None


class CommandDriver(Driver):
    def __init__(self, entering: str) -> None:
        super().__init__([sys.executable, supervisor.__file__], entering=entering)

    def needs(self, benchmark: Benchmark, params: Params, cpus: Sequence[int]) -> Needs:
        """Little is known of it. The time left is soon scaled by what it really takes."""
        assert benchmark.command
        table = benchmark.command.gramine
        return Needs(
            memory_bytes=0,
            setup_seconds=0,
            seconds=1,
            enclaves=table.processes,
            heap_bytes=table.enclave_bytes,
        )

    def run(self, job: Job, timeout_seconds: float) -> Measurement:
        benchmark, setting = job.benchmark, job.case.setting
        command = benchmark.command
        assert command
        values = {**job.placement.params, "python": sys.executable, "setting": setting}
        proofs = {"enclave": "declared"} if setting in command.own_enclave else {}
        with ExitStack() as stack:
            try:
                if "cache" in command.placeholders:
                    values["cache"] = str(_cache_of(benchmark.suite))
                if "folder" in command.placeholders:
                    values["folder"] = str(folder := stack.enter_context(scratch_folder()))
                    proofs["file_system"] = file_system_of(folder)
            except WorkError as error:
                raise NoResultError("failed", str(error)) from None
            words = [filled(w, values) for w in command.own_enclave.get(setting, command.command)]
            if setting == GRAMINE:
                words = stack.enter_context(gramine.in_enclave(command, words, proofs))
            if benchmark.counters and job.case.runs_in.on_sgx:
                proofs["counters"] = "skipped: they do not count inside a command's enclave"
            order = supervisor.Order(
                folder=str(command.folder),
                cpus=list(job.placement.cpus),
                setup=[filled(word, values) for word in command.setup or ()],
                command=words,
                timeout=timeout_seconds,
                patterns={name: m.pattern for name, m in benchmark.metrics.items() if m.pattern},
                answer=command.answer.pattern if command.answer else None,
                counters=benchmark.counters and not job.case.runs_in.on_sgx,
            )
            patience = 2 * timeout_seconds + QUICK_SECONDS
            outcome = self._ask(f"{json.dumps(order)}\n".encode(), _Outcome, patience)
        answer = _checked_answer(command, outcome, values)
        proofs["answer"] = "checked" if command.answer else "unchecked"
        if outcome.counted:
            proofs["counters"] = outcome.counted
        metrics = {
            name: _read(name, metric, outcome) if metric.pattern else outcome.seconds
            for name, metric in benchmark.metrics.items()
            if metric.pattern or metric.unit == "s"
        }
        return Measurement(
            metrics=metrics | outcome.counts, answer=answer, proofs=self._proofs | proofs
        )


def _cache_of(suite: str) -> Path:
    folder = platformdirs.user_cache_path("sgxbench").absolute() / "suites" / suite
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WorkError(
            f"cannot make {str(folder)!r} ({error.strerror}): set XDG_CACHE_HOME to another folder"
        ) from None
    return folder


def _read(name: str, metric: Metric, outcome: _Outcome) -> float:
    if (text := outcome.found[name]) is None:
        why = "matches nothing"
    elif (number := parse_number(text)) is None:
        why = f"gives {text[:40]!r}, which is not a number such as 1234.5"
    else:
        try:
            return in_base_unit(str(number), metric.printed_in or metric.unit)
        except ValueError as error:
            why = f"gives {text!r}, which is not {error}"
    raise NoResultError("failed", f"the pattern of {name} {why}; {outcome.end}")


def _checked_answer(command: Command, outcome: _Outcome, values: Mapping[str, Value]) -> int | None:
    """Only a whole number is kept."""
    if not command.answer:
        return None
    written, given = command.answer.expected, outcome.answers[-1]
    expected = outcome.answers[0] if written is None else filled(str(written), values)
    if expected is None:
        raise NoResultError(
            "failed", "the answer's pattern matches nothing that the set-up printed"
        )
    if given is None:
        raise NoResultError("failed", f"the answer's pattern matches nothing; {outcome.end}")
    if given != expected:
        raise NoResultError("wrong", f"{given!r:.200}, not {expected!r:.200}; {outcome.end}")
    return int(given) if re.fullmatch(r"-?[0-9]{1,18}", given) else None
