"""A host's changes: read from the store, and brought up to date there when runs have come."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from sgxbench.analysis.changes._change import Change, Found
from sgxbench.analysis.changes._names import Names
from sgxbench.services import _kept
from sgxbench.services._kept import Part
from sgxbench.store import Store
from sgxbench.store._analyses import Key, Label

FOUND, _PROGRESS = Part("found", Found), "progress"


def found_in(store: Store, key: Key, rebuild: bool = False) -> tuple[Label, Found]:
    """With `rebuild`, nothing that was stored of an earlier search is used."""
    basis = _kept.code_digest()
    with store._snapshot():
        stamp = store._stamps()[key]
        label = Label(basis, stamp.version, stamp.runs)
        held = None if rebuild else FOUND.read(store, key, basis)
        if held and held[0] == label:
            return held
        # SciPy takes longer to load than ten hosts' stored findings do.
        from sgxbench.analysis.changes._search import search

        runs, progress, unchanged = store._runs_of(key), b"", 0
        if held and store._label(key, _PROGRESS) == held[0]:
            progress = store._document(key, _PROGRESS)
            unchanged = _kept.unchanged(store, key, runs, held[0])
        found, state = search(runs, partial(store._history_from, key, runs), progress, unchanged)
    with _kept.if_possible():
        store._keep(key, label, FOUND.encoded(found) | {_PROGRESS: state})
    return label, found


def names_in(store: Store, key: Key, changes: Sequence[Change]) -> Names:
    """Any name that it gives is stored before it is shown."""
    names = Names(changes, store._namings(key))
    if changes and (due := names.due(store._newest_time(key))):
        with _kept.if_possible():
            store._add_namings(due)
    return names
