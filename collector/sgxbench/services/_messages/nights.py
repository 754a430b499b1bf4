"""Puts on record why a night failed, so that a push takes the cause to the dashboard.

The record is a run, which every release can store and push. A night that measured nothing leaves
an interrupted run with no samples, which no analysis counts.
"""

from __future__ import annotations

import uuid
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

from sgxbench.host.environment import _is_rehearsal, read_environment
from sgxbench.records import Run, RunResults, Source, _Steering
from sgxbench.store import Store

_LONGEST = 4000


class Night:
    """Make it when the night begins."""

    def __init__(self, db: Path, host: str) -> None:
        self._db, self._host, self._start = db, host, datetime.now(timezone.utc)

    def record_drift(self, differences: Collection[str], facts: Mapping[str, str] | None) -> None:
        warning = f"the host was not in its declared state: {'; '.join(differences)}"
        cause = _Steering(night_drift=_storable("\n".join(differences)))
        with Store.open(self._db, create=True) as store:
            _add(store, _attempt(self._host, facts), cause, warning)

    def record_failure(self, why: str) -> None:
        with Store.open(self._db, create=True) as store:
            host, now = store._host_named(self._host), datetime.now(timezone.utc)
            since = (r for r in store.runs() if r.time and self._start <= r.time <= now)
            run = next((r for r in since if r.host == host and not r.is_own_model), None)
            # The gaps of a failed run say it all.
            if not run or run.status != "failed":
                run = run or _attempt(self._host, None)
                _add(
                    store, run, _Steering(night_failure=_storable(why)), f"the night failed: {why}"
                )


def _attempt(host: str, facts: Mapping[str, str] | None) -> Run:
    source: Source = "synthetic" if _is_rehearsal() else "measured"
    now, facts = datetime.now(timezone.utc), facts or read_environment()
    return Run(str(uuid.uuid4()), host, now, source, facts, "interrupted")


def _add(store: Store, run: Run, cause: _Steering, warning: str) -> None:
    warnings = (*run.warnings, _storable(warning))
    store.add(RunResults(replace(run._steered(cause), warnings=warnings), ()))


def _storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()[:_LONGEST]
