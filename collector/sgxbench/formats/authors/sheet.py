"""One of the authors' files, and the samples that are gathered from it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePath

from sgxbench.definitions import Catalogue
from sgxbench.errors import UsageError, _refusing
from sgxbench.formats._delimited import CsvRow
from sgxbench.records import Case, Params, Value
from sgxbench.small_files import _own_data

_NAMES = _own_data("formats/authors/layouts.toml")
PAPERS_TSC_HZ = 2.9e9
OTHER = "authors-"
"""How the name of an experiment starts that feeds no figure."""


class Sheet:
    """A metric's values are its repetitions in order, since no layout numbers them."""

    def __init__(
        self, name: str, rows: Sequence[CsvRow], catalogue: Catalogue, rerun: bool
    ) -> None:
        self.stem = PurePath(name).stem.lower()
        self.rows, self.catalogue, self.rerun = rows, catalogue, rerun
        self.values: dict[tuple[Case, str, str], list[float]] = defaultdict(list)
        """By case, metric and unit."""
        self.left_out: Counter[str] = Counter()
        self.warnings: list[str] = []
        self.placement = ""
        """What the file's name has added to its content."""
        self._keys: dict[tuple[object, ...], Params] = {}

    def case(
        self,
        row: CsvRow,
        experiment: str,
        benchmark: str,
        setting: str,
        ours: Mapping[str, Value],
        extras: Mapping[str, Value],
    ) -> Case:
        """`ours` are parameters of the benchmark, and `extras` say what those cannot."""
        written = (benchmark, *ours.items(), None, *extras.items())
        if written not in self._keys:
            if known := self.catalogue.benchmarks.get(benchmark):
                with _refusing(f"line {row.line}: "):
                    ours = known.key(known.resolve(ours))
            self._keys[written] = Params({**ours, **extras})
        return Case(experiment, benchmark, self._keys[written], setting)

    def add(self, case: Case, metric: str, value: float, unit: str = "s") -> None:
        self.values[case, metric, unit].append(value)

    def tsc_hz(self, shown: float | None, tolerance: float) -> float:
        """The rate at which cycles become seconds. `shown` is what the file's own times imply."""
        if not self.rerun:
            return PAPERS_TSC_HZ
        if shown is None or abs(shown / PAPERS_TSC_HZ - 1) <= tolerance:
            hz, whose = PAPERS_TSC_HZ, "the authors' rate"
        else:
            hz, whose = shown, "the rate that the file's own times imply"
        self.warnings.append(
            f"Cycles became seconds at {hz / 1e9:.3g} GHz, {whose}. If the host's TSC has another "
            "rate, times and throughputs are off by that factor, and ratios are not."
        )
        return hz


def unplaced(names: Sequence[str]) -> UsageError:
    return UsageError(
        "neither its name nor its rows tell which experiment it is: give it the name that the "
        f"authors' script did, such as {' or '.join(f'{name}.csv' for name in names)}"
    )


def departures(found: Mapping[str, Value], usual: Mapping[str, Value]) -> dict[str, Value]:
    """Those of `found` that are not as usual."""
    return {name: value for name, value in found.items() if value != usual[name]}
