"""What the suites' definitions say about a stored case: its values, their order and their names."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from sgxbench._settings import InEnclave, setting_named
from sgxbench.definitions import SETTINGS, Benchmark, Catalogue, Parameter
from sgxbench.definitions._gramine import GRAMINE
from sgxbench.definitions.figures import BENCHMARK, PHASE, SETTING, Figure, Selector, alternatives
from sgxbench.definitions.parameters import ROW_BYTES
from sgxbench.errors import UsageError
from sgxbench.quantities import format_size
from sgxbench.records import Case, Params, Series, Value

_NO_EVIDENCE = "a functional check, and no evidence about SGX."
_DECLARED = "declared, not proved: the program makes its own enclave."
_WITH_BUILDING = "includes building the enclave, which can dwarf the work."
_ABSENT = "none"
_REMEMBERED = 1 << 15


def setting_label(setting: str) -> str:
    return setting_named(setting).label


def _is_declared(case: Case, facts: Container[str]) -> bool:
    """By a run's facts, and so with no definition. Only our kernels are started in an enclave."""
    return f"program.{case.benchmark}" in facts and isinstance(case.runs_in.launcher, InEnclave)


def _declared_note(case: Case) -> str:
    return f"{case.benchmark} in {case.setting} is {_DECLARED}"


def _declared_notes(cases: Iterable[Case], facts: Container[str]) -> list[str]:
    return list(dict.fromkeys(_declared_note(case) for case in cases if _is_declared(case, facts)))


def _notes_on(case: Case, benchmark: Benchmark | None) -> Iterator[str]:
    if benchmark and benchmark.native_label and case.runs_in.native:
        yield benchmark.native_label
    if benchmark and benchmark.command and isinstance(case.runs_in.launcher, InEnclave):
        yield _declared_note(case)
    if case.setting == GRAMINE:
        yield from _notes_on_gramine(case, benchmark)
    if case.runs_in.simulated:
        yield f"{case.setting} is simulated: {_NO_EVIDENCE}"


def _notes_on_gramine(case: Case, benchmark: Benchmark | None) -> Iterator[str]:
    if benchmark and benchmark.command:
        timed = any(each.unit == "s" and not each.pattern for each in benchmark.metrics.values())
        if benchmark.command.gramine.sgx.get("debug"):
            yield f"{case.benchmark} in gramine runs in a debug enclave."
    else:  # No suite defines a command that was typed and stored.
        timed = not benchmark and case.benchmark.startswith("command/")
    if timed:
        yield f"The wall time of {case.benchmark} in gramine {_WITH_BUILDING}"


class Level(NamedTuple):
    """One value of an axis, a trace or a panel. Levels sort in the order of drawing."""

    rank: int
    magnitude: float
    value: str
    label: str
    phrase: str
    """The label, with the parameter's name where the label alone would not tell."""
    numeric: bool

    @property
    def number(self) -> float | None:
        return self.magnitude if self.numeric else None


class Vocabulary:
    """A store may hold benchmarks and parameters that no suite defines: those keep their names."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._benchmarks = catalogue.benchmarks
        # The same cases come back in run after run.
        self._selects = lru_cache(_REMEMBERED)(self._has_values)
        self._levels = lru_cache(_REMEMBERED)(self._level)
        self._descriptions = lru_cache(_REMEMBERED)(self._description)

    def value(self, case: Case, name: str) -> Value | None:
        """A case's benchmark, setting or parameter, or None if it has no such parameter."""
        if name in (BENCHMARK, SETTING):
            return case.benchmark if name == BENCHMARK else case.setting
        parameter = self._parameter(case, name)
        # A series' key leaves out an optional parameter that is at its default.
        default = parameter.default_value if parameter and parameter.optional else None
        return case.params.get(name, default)

    def selects(self, selector: Selector, case: Case) -> bool:
        return not selector or self._selects(tuple(selector.items()), case)

    def _has_values(
        self, selector: tuple[tuple[str, Value | tuple[Value, ...]], ...], case: Case
    ) -> bool:
        for name, wanted in selector:
            values = alternatives(wanted)
            if parameter := self._parameter(case, name):
                values = tuple(self._parsed(parameter, name, values))
            if self.value(case, name) not in values:
                return False
        return True

    def names(self, cases: Iterable[Case]) -> list[str]:
        """`benchmark`, and each parameter that any of the cases states."""
        return [BENCHMARK, *sorted({name for case in cases for name in case.params})]

    def reruns(self, cases: Iterable[Case]) -> dict[Case, list[str]]:
        """The cases that repeat another but for parameters that their benchmark lacks, and those.

        An import has them, such as an enclave's run with a switch that only acts outside one.
        """
        held, found = set(cases), {}
        for case in held:
            known = self._benchmarks.get(case.benchmark)
            if known and known.params.keys() >= set(case.params):
                continue
            defined = Params({k: v for k, v in case.params.items() if self._parameter(case, k)})
            if defined != case.params and replace(case, params=defined) in held:
                found[case] = sorted(set(case.params) - set(defined))
        return found

    def differences(self, cases: Sequence[Case]) -> list[str]:
        return [
            name
            for name in (*self.names(cases), SETTING)
            if len({self.value(case, name) for case in cases}) > 1
        ]

    def disagreements(self, cases: Sequence[Case]) -> list[str]:
        """The differences, less the parameters that some cases lack and the rest agree on."""
        return [
            name
            for name in self.differences(cases)
            if len({self.value(case, name) for case in cases} - {None}) > 1
        ]

    def describe(self, case: Case, names: Iterable[str]) -> str:
        return self._descriptions(case, tuple(names))

    def _description(self, case: Case, names: tuple[str, ...]) -> str:
        return "; ".join(
            str(value) if name in (BENCHMARK, SETTING) else f"{name}={self._spell(case, name)}"
            for name in names
            if (value := self.value(case, name)) is not None
        )

    def parameters(self, case: Case) -> str:
        """All of them, with sizes as people write them."""
        return self.describe(case, case.params)

    def notes(self, cases: Iterable[Case]) -> tuple[str, ...]:
        """What must be said wherever these cases' numbers are shown."""
        known = self._benchmarks
        notes = (note for case in cases for note in _notes_on(case, known.get(case.benchmark)))
        return tuple(dict.fromkeys(notes))

    def _is_command(self, case: Case) -> bool:
        benchmark = self._benchmarks.get(case.benchmark)
        return bool(benchmark and benchmark.command)

    def metric_title(self, case: Case, metric: str) -> str:
        benchmark = self._benchmarks.get(case.benchmark)
        return (
            benchmark.metrics[metric].title if benchmark and metric in benchmark.metrics else metric
        )

    def level(self, figure: Figure, series: Series, name: str) -> Level:
        labels = tuple(figure.labels.get(name, {}).items())
        phase = (series.metric, figure.phases) if name == PHASE else ("", ())
        return self._levels(series.case, name, labels, *phase)

    def _level(
        self,
        case: Case,
        name: str,
        named: tuple[tuple[str, str], ...],
        metric: str,
        phases: tuple[str, ...],
    ) -> Level:
        value = metric if name == PHASE else self.value(case, name)
        text = _ABSENT if value is None else str(value)
        labels = dict(named)
        order: Sequence[Value]
        if name == PHASE:
            order, label = phases, self.metric_title(case, text)
        elif name == SETTING:
            order, label = SETTINGS, case.runs_in.label
        elif name == BENCHMARK:
            known = self._benchmarks.get(text)
            order, label = list(self._benchmarks), known.title if known else text
        else:
            parameter = self._parameter(case, name)
            order, label = parameter.choices if parameter else (), self._spell(case, name)
        order = [*labels, *map(str, order)]
        label = labels.get(text, label)
        if name == SETTING and text in labels and case.runs_in.simulated:
            label = f"{label} (simulated)"
        number = value if isinstance(value, int | float) else None
        speaks = text in labels or name in (PHASE, SETTING, BENCHMARK) or text.isalpha()
        return Level(
            rank=order.index(text) if text in order else len(order),
            magnitude=number or 0,
            value=text,
            label=label,
            phrase=label if speaks else f"{name}={label}",
            numeric=number is not None,
        )

    def _parameter(self, case: Case, name: str) -> Parameter | None:
        benchmark = self._benchmarks.get(case.benchmark)
        return benchmark.params.get(name) if benchmark else None

    @staticmethod
    def _parsed(parameter: Parameter, name: str, values: Sequence[Value]) -> Iterator[Value]:
        for value in values:
            # Two benchmarks of one experiment may take different values under one name.
            with suppress(UsageError):
                yield parameter.parse(name, value)

    def _spell(self, case: Case, name: str) -> str:
        value, parameter = self.value(case, name), self._parameter(case, name)
        if isinstance(value, int) and parameter and parameter.type in ("bytes", "rows"):
            size = value * ROW_BYTES if parameter.type == "rows" else value
            if size > 2**30 and size % 2**30 and size % 2**20 == 0:
                return f"{size >> 20} MiB"
            return format_size(size) if size % 1024 == 0 else f"{value:,}"
        return _ABSENT if value is None else str(value)


@lru_cache(maxsize=4)
def vocabulary_of(catalogue: Catalogue) -> Vocabulary:
    """One for each catalogue, so that what it has worked out is kept."""
    return Vocabulary(catalogue)
