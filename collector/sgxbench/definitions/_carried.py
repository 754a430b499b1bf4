"""The definitions of outside suites that runs carry, so that a reader needs no copy of them.

They are another's input. Only what shows a store loads them, and nothing of theirs is run.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from sgxbench.definitions._outside import check_suite_name
from sgxbench.definitions._suite_file import SuiteFile, with_needed
from sgxbench.definitions.catalogue import Catalogue, _extended
from sgxbench.definitions.table import blame
from sgxbench.errors import UsageError

PREFIX = "suite."
"""With a suite's name, the key of its text among a run's details."""
_LONGEST_TEXT = 2**16
"""As for any detail in JSON Lines."""
_MOST_SUITES, _MOST_POINTS, _MOST_CHECKS, _MOST_DOTS = 50, 10_000, 2_000_000, 500
_LONGEST_REASON = 400


def to_carry(catalogue: Catalogue, used: Collection[str]) -> tuple[dict[str, str], list[str]]:
    """The details of a run of these experiments and benchmarks, and warnings of what is too large.

    A suite that only draws or judges another's experiment counts as used.
    """
    outside = catalogue._outside_files
    shown = {name for name, figure in catalogue.figures.items() if figure.experiment in used}
    shown |= catalogue.experiments.keys() & used
    own = (file for file in outside if file.defines.intersection(used) or file.needs & shown)
    details, warnings = {}, []
    for file in with_needed(own, outside):
        try:
            _require_small(file)
            details[PREFIX + file.name] = file.text
        except UsageError as error:
            warnings.append(
                f"this run does not carry the suite {file.name!r}, so only a reader that has its "
                f"folder shows its figures, claims and headline: {error}"
            )
    return details, warnings


@lru_cache(maxsize=4)
def with_carried(base: Catalogue, newest_first: tuple[tuple[str, str], ...]) -> Catalogue:
    """From suites' names and texts. Of two that clash, the newer stays."""
    if not newest_first:
        return base
    files, faults = [], {}
    for place, (name, text) in enumerate(newest_first):
        try:
            if place >= _MOST_SUITES:
                raise UsageError(f"only the {_MOST_SUITES} suites that ran last are shown")
            if name in base.suites:
                raise UsageError("one of sgxbench's own suites has that name: rename its folder")
            check_suite_name(name)
            _require_small(file := SuiteFile(Path(name), text, "carried"))
            files.append(file)
        except UsageError as error:
            faults[name] = str(error)
    catalogue = base
    with suppress(UsageError):
        catalogue, files = _extended(base, files), []
    for file in files:
        waiting = [each for each in files if each.name not in {*catalogue.suites, *faults}]
        if file in waiting:
            group = with_needed([file], [*catalogue._outside_files, *waiting])
            try:
                catalogue = _extended(catalogue, [each for each in group if each in waiting])
            except UsageError as error:
                faults[file.name] = str(error)
    left_out = {name: _shortened(why) for name, why in sorted(faults.items())}
    return replace(catalogue, _left_out=left_out)


def complaints(catalogue: Catalogue) -> Iterator[str]:
    for name, why in catalogue._left_out.items():
        yield f"the figures, claims and headline of the suite {name!r} are left out: {why}"


def _shortened(reason: str) -> str:
    text = reason if reason.isprintable() else repr(reason)
    return text if len(text) <= _LONGEST_REASON else f"{text[:_LONGEST_REASON]}…"


def _require_small(file: SuiteFile) -> None:
    """Found without spelling out its grids."""
    with blame(file.path):
        if len(file.text) > _LONGEST_TEXT:
            raise UsageError(f"it has more than the limit of {_LONGEST_TEXT:,} characters")
        # The reader of TOML takes memory by the square of a dotted key's length.
        if any(line.count(".") > _MOST_DOTS for line in file.text.split("\n")):
            raise UsageError(f"a line has more than the limit of {_MOST_DOTS} dots: break it")
    points = 0
    for table in file.table.experiment.values():
        points += max(
            sum(
                math.prod(
                    len(v) for v in (case | table.grid | own.grid).values() if type(v) is list
                )
                for case in (table.cases if own.cases is None else own.cases)
            )
            for own in (table.smoke, table.quick, table.paper)
        )
    # Each value of a parameter, figure, claim or mark may be checked against each point.
    values = sum(keys[0] != "experiment" for keys, _ in file.leaves)
    with blame(file.path):
        if points > (most := min(_MOST_POINTS, _MOST_CHECKS // values)):
            raise UsageError(f"its experiments have more than the limit of {most:,} points")
