"""JSON Lines, the lossless form: one whole run a line, so that a cut file loses whole runs."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TextIO

from sgxbench.records import Case, RunResults

VERSION = 1


def write_jsonl(runs: Iterable[RunResults], out: TextIO) -> None:
    """Writes every field of every record."""
    for results in runs:
        out.write(json.dumps(_run(results), allow_nan=False, separators=(",", ":")) + "\n")


def _run(results: RunResults) -> dict[str, object]:
    run = results.run
    return {
        "sgxbench": VERSION,
        "uuid": run.uuid,
        "host": run.host,
        "time": run.time and run.time.isoformat(),
        "source": run.source,
        "status": run.status,
        "profile": run.profile,
        "tag": run.tag,
        "environment": dict(run.environment),
        "warnings": run.warnings,
        "details": dict(run.details),
        "series": [
            {
                **_case(samples.series.case),
                "metric": samples.series.metric,
                "unit": samples.series.unit,
                "better": samples.series.better,
                "repetitions": list(samples.values),
                "values": list(samples.values.values()),
            }
            for samples in results.samples
        ],
        "gaps": [{**_case(g.case), "kind": g.kind, "reason": g.reason} for g in results.gaps],
        "evidence": [
            {**_case(each.case), "answer": each.answer, "proofs": dict(each.proofs)}
            for each in results.evidence
        ],
    }


def _case(case: Case) -> dict[str, object]:
    return {
        "experiment": case.experiment,
        "benchmark": case.benchmark,
        "params": dict(case.params),
        "setting": case.setting,
        "simulated": case.setting == "sim",
    }
