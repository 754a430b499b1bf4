"""The 64 bytes of a run that its quote carries as report data."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from datetime import timezone

from sgxbench.records import Case, RunResults

# Stored quotes hold digests of this form for ever. Another form needs another name beside it.
_FORM = "sgxbench run 1"


def run_digest(results: RunResults) -> bytes:
    """The same in any store, whatever the order in which the records reached it."""
    run = results.run
    time = run.time and run.time.astimezone(timezone.utc).isoformat(timespec="microseconds")
    samples = (
        [
            *_case(each.series.case),
            each.series.metric,
            each.series.unit,
            each.series.better,
            # Adding 0.0 turns −0.0 into 0.0, as SQLite may.
            [[block, (value + 0.0).hex()] for block, value in sorted(each.values.items())],
        ]
        for each in results.samples
        if each.values
    )
    document = [
        _FORM,
        [run.uuid, run.host, time, run.source, run.profile],
        dict(run.environment),
        _in_order(samples),
        _in_order([*_case(gap.case), gap.kind, gap.reason] for gap in results.gaps),
        _in_order([*_case(each.case), each.answer, {**each.proofs}] for each in results.evidence),
    ]
    return hashlib.sha512(_text(document).encode()).digest()


def _case(case: Case) -> list[object]:
    return [case.experiment, case.benchmark, dict(case.params), case.setting]


def _in_order(records: Iterable[object]) -> list[object]:
    return sorted(records, key=_text)


def _text(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))
