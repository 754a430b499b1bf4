"""Searches a host's history, going on from where an earlier search stopped."""

from __future__ import annotations

import io
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from sgxbench._keys import grouped_by
from sgxbench.analysis._history import Chronicle
from sgxbench.analysis.changes._change import LEAST_RUNS, Searched
from sgxbench.analysis.changes._outages import find_outages
from sgxbench.analysis.changes._turns import Turn, seen_in
from sgxbench.analysis.changes.detection import _explained, _name
from sgxbench.records import Gap, History, Run, Series, Track

_Notes = tuple[list[str], list[tuple[Series, int]], list[tuple[int, Gap]], list[Turn]]
"""The runs' UUIDs, each series with the count of its values, the failures, and the last turns."""
_JSON = TypeAdapter(_Notes, config=ConfigDict(ser_json_inf_nan="constants"))


def search(
    runs: Sequence[Run], read: Callable[[int], History], progress: bytes, unchanged: int
) -> tuple[Searched, bytes]:
    """What is found, and the `progress` that saves a later search time, but changes nothing.

    `read` gives the values and failures of the runs from an index on. `unchanged` is how many of
    the runs, from the oldest, have not been written since that progress was made.
    """
    old, turns = _restored(progress, runs[:unchanged])
    history, chronicle = _joined(old, read(len(old.runs))), Chronicle(runs)
    outages, tracks = find_outages(history, chronicle), history.tracks
    seen, turns = seen_in(tracks, chronicle, turns)
    found = Searched(
        _explained(seen, outages, chronicle),
        [(each.track.series, runs[each.last].uuid) for each in outages if each.is_silent],
        [each.series for each in tracks if chronicle.is_night[each.runs].sum() >= LEAST_RUNS],
        sum(len(track.values) for track in tracks),
    )
    return found, _saved(history, turns)


def _joined(*parts: History) -> History:
    """In an order that does not depend on where the parts meet."""
    held = (track for part in parts for track in part.tracks if len(track.runs))
    pieces, tracks = grouped_by(held, lambda track: track.series), []
    for series in sorted(pieces, key=_name):
        runs: Any = np.concatenate([each.runs for each in pieces[series]])
        values: Any = np.concatenate([each.values for each in pieces[series]])
        tracks.append(Track(series, runs, values))
    return History(parts[-1].runs, tuple(tracks), sum((part.failures for part in parts), ()))


def _saved(history: History, turns: list[Turn]) -> bytes:
    """The values are kept too: they load from here fifty times as fast as from their rows."""
    tracks, file = history.tracks, io.BytesIO()
    counts = [(track.series, len(track.runs)) for track in tracks]
    notes = _JSON.dump_json(([r.uuid for r in history.runs], counts, [*history.failures], turns))
    places = np.concatenate([np.arange(0), *(track.runs for track in tracks)])
    np.save(file, np.frombuffer(notes, np.uint8))
    np.save(file, places.astype(np.min_scalar_type(len(history.runs))))
    np.save(file, np.concatenate([[], *(track.values for track in tracks)]))
    # Not to compress it, but for the checksum.
    return zlib.compress(file.getvalue(), 0)


def _restored(progress: bytes, unchanged: Sequence[Run]) -> tuple[History, list[Turn]]:
    """What still holds of an earlier search: nothing, if it is damaged."""
    try:
        file = io.BytesIO(zlib.decompress(progress))
    except zlib.error:
        return History((), ()), []
    notes, places, values = (np.load(file) for _ in range(3))
    uuids, counts, failures, turns = _JSON.validate_json(notes.tobytes())
    # A run that has moved to a later time is not written at the place that it left.
    alike = (uuid == run.uuid for uuid, run in zip(uuids, unchanged, strict=False))
    end, start, tracks = [*alike, False].index(False), 0, []
    for series, count in counts:
        own = slice(start, start + np.searchsorted(places[start : start + count], end))
        tracks.append(Track(series, places[own].astype(np.intp), values[own]))
        start += count
    failed = tuple(each for each in failures if each[0] < end)
    history = History(tuple(unchanged[:end]), tuple(tracks), failed)
    return history, [turn for turn in turns if turn.end <= end]
