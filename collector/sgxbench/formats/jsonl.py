"""JSON Lines, the lossless form: one whole run a line, so that a cut file loses whole runs."""

from __future__ import annotations

import json
from collections.abc import Iterable
from itertools import chain
from typing import TextIO

from sgxbench.records import Case, RunResults, Series, Triage

VERSION = 1


def write_jsonl(runs: Iterable[RunResults], out: TextIO, rulings: Iterable[Triage] = ()) -> None:
    """Writes every field of every record: the runs, and then a line for each ruling."""
    for record in chain(map(_run, runs), map(_ruling, rulings)):
        out.write(json.dumps(record, allow_nan=False, separators=(",", ":")) + "\n")


def _ruling(ruling: Triage) -> dict[str, object]:
    return {
        "sgxbench": VERSION,
        "triage": {
            "host": ruling.series.host,
            "source": ruling.series.source,
            **_metric(ruling.series),
            "direction": ruling.direction,
            "window": [time.isoformat() for time in ruling.window],
            "state": ruling.state,
            "note": ruling.note,
            "time": ruling.time.isoformat(),
        },
    }


def _metric(series: Series) -> dict[str, object]:
    return {
        **_case(series.case),
        "metric": series.metric,
        "unit": series.unit,
        "better": series.better,
    }


def _run(results: RunResults) -> dict[str, object]:
    run = results.run
    document: dict[str, object] = {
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
                **_metric(samples.series),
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
    if attestation := results.attestation:
        document["attestation"] = {
            "quote": attestation.quote.hex(),
            "collateral": attestation.collateral,
            "time": attestation.time.isoformat(),
        }
    return document


def _case(case: Case) -> dict[str, object]:
    return {
        "experiment": case.experiment,
        "benchmark": case.benchmark,
        "params": dict(case.params),
        "setting": case.setting,
        "simulated": case.runs_in.simulated,
    }
