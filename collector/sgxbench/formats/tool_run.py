"""Gathers one run from what a benchmark tool wrote."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import replace
from datetime import datetime

from sgxbench._units import base_unit, in_base_unit
from sgxbench.definitions.benchmarks import better_for
from sgxbench.errors import UsageError
from sgxbench.formats.documents import Place, bad_value, line_of
from sgxbench.formats.fields import is_blank
from sgxbench.formats.source import NOT_FINITE, Options, Reading
from sgxbench.formats.times import NO_ZONE, parse_time
from sgxbench.records import Better, Case, Gap, Params, Run, RunResults, Samples, Series, Source
from sgxbench.store.merging import FORMAT, dated_uuid, derived_uuid

AGGREGATES = "aggregates, such as means"
_MEDIANS = "Where a file has no single repetitions, each median was taken as one sample."
_NO_HOST = "unnamed"
_NAMESAKE = "namesake"
_Key = tuple[Case, str, str]


def _in_order(
    host: str,
    values: Mapping[_Key, list[float]],
    source: Source = "imported",
    better: Mapping[_Key, Better] | None = None,
) -> tuple[Samples, ...]:
    """The samples of a file that does not number them, from values by case, metric and unit."""
    return tuple(
        Samples(
            Series(host, source, *key, (better or {}).get(key) or better_for(key[2])),
            dict(enumerate(own)),
        )
        for key, own in values.items()
    )


def _pooled(case: Case) -> Case:
    """As the first release stored it, which did not keep namesakes apart."""
    return replace(case, params=Params({k: v for k, v in case.params.items() if k != _NAMESAKE}))


class ToolRun:
    def __init__(self, tool: str, text: str, options: Options) -> None:
        self.options = options
        self.left_out: Counter[str] = Counter()
        self.notices: list[str] = []
        self._tool = tool
        self._text = text
        self._values: dict[_Key, list[float]] = {}
        self._better: dict[_Key, Better] = {}
        self._gaps: dict[Case, Gap] = {}
        self._namesakes: dict[tuple[Case, str], dict[Hashable, int]] = {}

    def bad(self, place: Place, value: object, expected: object) -> UsageError:
        return bad_value(line_of(self._text, place), place, value, f"expected {expected}")

    def add(
        self,
        case: Case,
        metric: str,
        number: float,
        unit: str,
        place: Place,
        better: Better | None = None,
        may_be_zero: bool = False,
    ) -> None:
        if not math.isfinite(number):
            self.left_out[NOT_FINITE] += 1
        elif number == 0 and not may_be_zero:
            self.left_out["values of 0, which the clock did not resolve"] += 1
        else:
            try:
                value = in_base_unit(number, unit)
            except ValueError as error:
                raise self.bad(place, number, error) from None
            key = (case, metric, base_unit(unit)[0])
            self._values.setdefault(key, []).append(value)
            if better:
                self._better[key] = better

    def _apart(self, case: Case, identity: Hashable, metric: str = "") -> Case:
        """The case, or one with a further parameter if something else has had its name."""
        known = self._namesakes.setdefault((case, metric), {})
        if (number := known.setdefault(identity, len(known) + 1)) == 1:
            return case
        self.notices.append(
            f"Different benchmarks have the name {case.benchmark!r:.200}. They are kept apart by "
            "their order, from namesake=2 on. Give each a name of its own."
        )
        return replace(case, params=Params({**case.params, _NAMESAKE: number}))

    def _time(self, text: str, place: Place) -> datetime | None:
        if not text:
            return None
        try:
            time, zoned = parse_time(text, self.options.date_order)
        except ValueError as error:
            raise self.bad(place, text, error) from None
        if not zoned:
            self.notices.append(NO_ZONE)
        return time

    def leave_out(self, gap: Gap) -> None:
        self.left_out[f"{gap.kind} repetitions"] += 1
        self._gaps.setdefault(gap.case, gap)

    def reading(
        self,
        host: str | None,
        time: datetime | None,
        environment: Mapping[str, str],
        details: Mapping[str, str],
        source: Source = "imported",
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
            uuid = dated_uuid(host, time, source)
        else:
            self.notices.append(
                "A run with no time never enters `regressions`. Give one with --time."
            )
            pooled: dict[_Key, list[float]] = {}
            for (case, metric, unit), values in self._values.items():
                pooled.setdefault((_pooled(case), metric, unit), []).extend(values)
            content = (f"{key} {sorted(values)}" for key, values in pooled.items())
            uuid = derived_uuid(host, sorted(content), sorted(map(str, self._gaps)))
            uuid = uuid if source == "imported" else derived_uuid(uuid, source)
        failed = any(gap.kind == "failed" for gap in self._gaps.values())
        run = Run(
            uuid,
            host,
            time,
            source,
            {name: fact for name, fact in environment.items() if not is_blank(fact)},
            "failed" if failed else "complete",
            details={**details, FORMAT: self._tool},
        )
        measured = {case for case, _, _ in self._values}
        gaps = tuple(gap for case, gap in self._gaps.items() if case not in measured)
        results = RunResults(run, _in_order(host, self._values, source, self._better), gaps)
        return Reading((results,), self.left_out, "unnumbered", (*dict.fromkeys(self.notices),))
