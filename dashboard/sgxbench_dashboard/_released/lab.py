"""A lab that is made from the records of all its hosts at once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sgxbench.analysis.changes.findings import findings_of
from sgxbench.records import Run, Series, Triage
from sgxbench.services import _lab
from sgxbench.services._analysis import Analysis
from sgxbench.services._tracking import Tracker
from sgxbench.store._analyses import Key


class Lab(_lab.Lab):
    def __init__(
        self,
        runs: Sequence[Run],
        series: Sequence[Series],
        triage: Sequence[Triage],
        analyses: Mapping[Key, Analysis],
        tracker: Tracker,
        behind: bool,
    ) -> None:
        known, alerts = {run.uuid: run for run in runs}, tracker.config.alerts

        def origin(key: Key) -> _lab.Origin:
            analysis = analyses.get(key, _lab._AWAITED)
            own = [run for run in runs if (run.host, run.source) == key]
            held = [each for each in series if (each.host, each.source) == key]
            found = findings_of(analysis.changes, known, triage, alerts, tracker.releases)
            return _lab.Origin(_lab._name(*key), *key, own, analysis, held, found)

        super().__init__(map(origin, sorted({(run.host, run.source) for run in runs})))
        self.runs, self.behind = known, behind
        self.series = {_lab.series_id(each): each for each in series}
