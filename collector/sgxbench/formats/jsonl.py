"""JSON Lines, the lossless form: one whole run a line, so that a cut file loses whole runs."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import Any, TextIO

from sgxbench.records import Case, RunResults, Series, Triage, _Naming

VERSION = 1
_NAMES_VERSION = 2
"""Only a line that needs it says so, and so an older reader takes all the others."""


def write_jsonl(
    runs: Iterable[RunResults],
    out: TextIO,
    rulings: Iterable[Triage] = (),
    names: Iterable[_Naming] = (),
) -> None:
    """Writes every field of every record: the runs, and then a line for each ruling and name."""
    for record in chain(
        map(_run, runs),
        ({"sgxbench": VERSION, "triage": _record(each)} for each in rulings),
        ({"sgxbench": _NAMES_VERSION, "finding": _record(each)} for each in names),
    ):
        out.write(json.dumps(record, allow_nan=False, separators=(",", ":")) + "\n")


def _record(record: Triage | _Naming) -> dict[str, Any]:
    fields = dict(vars(record))
    series = fields.pop("series")
    fields.update(window=[time.isoformat() for time in record.window], time=record.time.isoformat())
    return {"host": series.host, "source": series.source, **_metric(series), **fields}


@lru_cache(maxsize=65536)
def _metric(series: Series) -> dict[str, object]:
    own = {"metric": series.metric, "unit": series.unit, "better": series.better}
    return _case(series.case) | own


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
