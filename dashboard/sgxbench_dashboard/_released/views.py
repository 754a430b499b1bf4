"""A view of a paper that judges its readings itself."""

from __future__ import annotations

from collections.abc import Sequence

from sgxbench.analysis.claims import judge
from sgxbench.definitions import Catalogue
from sgxbench.services import _paper


class PaperView(_paper.PaperView):
    def __init__(self, readings: Sequence[_paper.DrawnRuns], catalogue: Catalogue) -> None:
        members = [member for reading in readings for member in reading.members]
        super().__init__(readings, catalogue, judge(catalogue, members))

    @property
    def host_differences(self) -> list[str]:
        judgements = self.verdicts.values()
        return list(dict.fromkeys(text for each in judgements for text in each.host_differences))
