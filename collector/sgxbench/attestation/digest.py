"""The 64 bytes of a run that its quote carries as report data."""

from __future__ import annotations

import hashlib
import json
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
    gaps = ([*_case(gap.case), gap.kind, gap.reason] for gap in results.gaps)
    evidence = ([*_case(each.case), each.answer, {**each.proofs}] for each in results.evidence)
    own = [run.uuid, run.host, time, run.source, run.profile]
    in_order = (sorted(records, key=_text) for records in (samples, gaps, evidence))
    document = [_FORM, own, dict(run.environment), *in_order]
    return hashlib.sha512(_text(document).encode()).digest()


def _case(case: Case) -> list[object]:
    return [case.experiment, case.benchmark, dict(case.params), case.setting]


def _text(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))
