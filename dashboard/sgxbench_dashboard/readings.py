"""What the pages show as one: a run, or all the undated files imported for one host."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sgxbench.records import Run, RunResults
from sgxbench.store import Store


@dataclass(frozen=True)
class Reading:
    run: Run
    """For several files, the newest one's facts under a UUID of their own."""
    members: tuple[str, ...]
    """The UUIDs of its runs, newest first."""

    @property
    def is_authors(self) -> bool:
        """Whether these are a paper's own results."""
        return "paper" in self.run.details


def readings(store: Store) -> list[Reading]:
    """Newest first, with the undated ones last."""
    groups: dict[str, list[Run]] = {}
    for run in reversed(store.runs()):
        name = repr((run.host, run.source, run.details.get("paper")))
        key = run.uuid if run.time else str(uuid.uuid5(uuid.NAMESPACE_OID, name))
        groups.setdefault(key, []).append(run)
    return [
        Reading(replace(runs[0], uuid=key), tuple(run.uuid for run in runs))
        for key, runs in groups.items()
    ]


def results_of(store: Store, reading: Reading) -> RunResults:
    return merged(reading.run, [store.results(member) for member in reading.members])


def merged(run: Run, newest_first: Sequence[RunResults]) -> RunResults:
    """Each point of a grid comes, in all its settings, from the newest run that has it."""
    if len(newest_first) == 1:
        return replace(newest_first[0], run=run)
    owners: dict[object, int] = {}
    samples = []
    for index, results in enumerate(newest_first):
        for each in results.samples:
            case = each.series.case
            if owners.setdefault((case.experiment, case.benchmark, case.params), index) == index:
                samples.append(each)
    return RunResults(run, tuple(samples))
