"""Steps of a search that the product now takes in other ways."""

from __future__ import annotations

from sgxbench.analysis._history import Chronicle
from sgxbench.analysis.changes._outages import find_outages
from sgxbench.records import History, Run, Series


def silent_series(history: History) -> dict[Series, Run]:
    """Each that is failing or has stopped, with its last good night. In time, it is forgotten."""
    outages = find_outages(history, Chronicle(history.runs))
    return {each.track.series: history.runs[each.last] for each in outages if each.is_silent}
