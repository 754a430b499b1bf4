"""Gathers the one run that a file of another benchmark tool holds."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from datetime import datetime

from sgxbench._units import base_unit, in_base_unit
from sgxbench.definitions.benchmarks import better_for
from sgxbench.errors import UsageError
from sgxbench.formats.documents import Place, bad_value, line_of
from sgxbench.formats.source import NOT_FINITE, Options, Reading
from sgxbench.records import Case, Gap, Run, RunResults, Samples, Series
from sgxbench.store.merging import FORMAT, dated_uuid, derived_uuid

AGGREGATES = "aggregates, such as means"
_NO_HOST = "unnamed"


def _in_order(
    host: str, values: Mapping[tuple[Case, str, str], list[float]]
) -> tuple[Samples, ...]:
    """The samples of a file that does not number them, from values by case, metric and unit."""
    return tuple(
        Samples(Series(host, "imported", *key, better_for(key[2])), dict(enumerate(own)))
        for key, own in values.items()
    )


class ToolRun:
    def __init__(self, tool: str, text: str, options: Options) -> None:
        self.options = options
        self.left_out: Counter[str] = Counter()
        self.notices: list[str] = []
        self._tool = tool
        self._text = text
        self._values: dict[tuple[Case, str, str], list[float]] = {}
        self._gaps: dict[Case, Gap] = {}

    def bad(self, place: Place, value: object, expected: object) -> UsageError:
        return bad_value(line_of(self._text, place), place, value, f"expected {expected}")

    def add(self, case: Case, metric: str, number: float, unit: str, place: Place) -> None:
        if not math.isfinite(number):
            self.left_out[NOT_FINITE] += 1
        elif number == 0:
            self.left_out["values of 0, which the clock did not resolve"] += 1
        else:
            try:
                value = in_base_unit(number, unit)
            except ValueError as error:
                raise self.bad(place, number, error) from None
            self._values.setdefault((case, metric, base_unit(unit)[0]), []).append(value)

    def leave_out(self, gap: Gap) -> None:
        self.left_out[f"{gap.kind} repetitions"] += 1
        self._gaps.setdefault(gap.case, gap)

    def reading(
        self,
        host: str | None,
        time: datetime | None,
        environment: Mapping[str, str],
        details: Mapping[str, str],
    ) -> Reading:
        """Takes what the file says of itself."""
        if not self._values and not self._gaps:
            held = ", ".join(self.left_out) or "no results"
            raise UsageError(f"it has no single repetition to import: it holds {held}")
        host = self.options.host or self.options.own_host or host
        if not host:
            host = _NO_HOST
            self.notices.append(
                f"A file that names no host went to {host!r}. Name one with --host."
            )
        if time := time or self.options.time:
            uuid = dated_uuid(host, time, "imported")
        else:
            self.notices.append(
                "A run with no time never enters `regressions`. Give one with --time."
            )
            content = (f"{key} {sorted(values)}" for key, values in self._values.items())
            uuid = derived_uuid(host, sorted(content), sorted(map(str, self._gaps)))
        failed = any(gap.kind == "failed" for gap in self._gaps.values())
        run = Run(
            uuid,
            host,
            time,
            "imported",
            environment,
            "failed" if failed else "complete",
            details={**details, FORMAT: self._tool},
        )
        measured = {case for case, _, _ in self._values}
        gaps = tuple(gap for case, gap in self._gaps.items() if case not in measured)
        results = RunResults(run, _in_order(host, self._values), gaps)
        return Reading((results,), self.left_out, "unnumbered", tuple(self.notices))
