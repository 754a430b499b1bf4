"""Searches a host's history, going on from where an earlier search stopped."""

from __future__ import annotations

import io
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from sgxbench.analysis._history import Chronicle
from sgxbench.analysis.changes._change import LEAST_RUNS, Found
from sgxbench.analysis.changes._outages import find_outages
from sgxbench.analysis.changes.detection import _changes, _name, _Turn
from sgxbench.analysis.changes.silence import _silent
from sgxbench.records import Gap, History, Run, Series, Track


@dataclass(frozen=True)
class Earlier:
    """What `search` gave for the host before some runs were written."""

    progress: bytes
    unchanged: int
    """How many of today's runs, from the oldest, have not been written since."""


_Notes = tuple[list[str], list[tuple[Series, int]], list[tuple[int, Gap]], list[_Turn]]
"""The runs' UUIDs, each series with the count of its values, the failures, and the last turns."""
_JSON = TypeAdapter(_Notes, config=ConfigDict(ser_json_inf_nan="constants"))


def search(
    runs: Sequence[Run], read: Callable[[int], History], earlier: Earlier | None
) -> tuple[Found, bytes]:
    """What is found, and what a later search needs. `earlier` saves time, and changes nothing.

    `read` gives all the runs, with the values and failures of those from an index on.
    """
    old, turns = _restored(runs, earlier)
    history, chronicle = _joined(old, read(len(old.runs))), Chronicle(runs)
    outages, tracks = find_outages(history, chronicle), history.tracks
    changes, turns = _changes(tracks, outages, chronicle, turns)
    found = Found(
        changes,
        [(outage.track.series, runs[outage.last].uuid) for outage in _silent(outages)],
        [each.series for each in tracks if chronicle.is_night[each.runs].sum() >= LEAST_RUNS],
        sum(len(track.values) for track in tracks),
    )
    return found, _saved(history, turns)


def _joined(*parts: History) -> History:
    """In an order that does not depend on where the parts meet."""
    pieces: dict[Series, list[tuple[Sequence[int], Sequence[float]]]] = {}
    for track in (track for part in parts for track in part.tracks if len(track.runs)):
        pieces.setdefault(track.series, []).append((track.runs, track.values))
    tracks = []
    for series in sorted(pieces, key=_name):
        columns: Any = (np.concatenate(each) for each in zip(*pieces[series], strict=True))
        tracks.append(Track(series, *columns))
    return History(parts[-1].runs, tuple(tracks), sum((part.failures for part in parts), ()))


def _saved(history: History, turns: list[_Turn]) -> bytes:
    """The values are kept too: they load from here fifty times as fast as from their rows."""
    tracks, file = history.tracks, io.BytesIO()
    counts = [(track.series, len(track.runs)) for track in tracks]
    notes = _JSON.dump_json(([r.uuid for r in history.runs], counts, [*history.failures], turns))
    places = np.concatenate([np.arange(0), *(track.runs for track in tracks)])
    np.save(file, np.frombuffer(notes, np.uint8))
    np.save(file, places.astype(np.min_scalar_type(len(history.runs))))
    np.save(file, np.concatenate([[], *(track.values for track in tracks)]))
    file.write(_checksum(file.getvalue()))
    return file.getvalue()


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "big")


def _restored(runs: Sequence[Run], earlier: Earlier | None) -> tuple[History, list[_Turn]]:
    """What still holds of an earlier search: nothing, if it is damaged."""
    if not earlier or len(data := earlier.progress) < 5 or _checksum(data[:-4]) != data[-4:]:
        return History((), ()), []
    file = io.BytesIO(data)
    notes, places, values = (np.load(file) for _ in range(3))
    uuids, counts, failures, turns = _JSON.validate_json(notes.tobytes())
    # A run that has moved to a later time is not written at the place that it left.
    alike = (uuid == run.uuid for uuid, run in zip(uuids, runs[: earlier.unchanged], strict=False))
    end, start, tracks = [*alike, False].index(False), 0, []
    for series, count in counts:
        own = slice(start, start + np.searchsorted(places[start : start + count], end))
        tracks.append(Track(series, places[own].astype(np.intp), values[own]))
        start += count
    history = History(tuple(runs[:end]), tuple(tracks), tuple(f for f in failures if f[0] < end))
    return history, [turn for turn in turns if turn.end <= end]
