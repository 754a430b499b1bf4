"""The services as Arrow tables. docs/results/notebook.md describes them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sgxbench.definitions.config import load_config
from sgxbench.errors import UsageError, unknown
from sgxbench.formats.csv_table import COLUMNS
from sgxbench.services._claims import judged_hosts
from sgxbench.services._comparing import Selection, parse_tolerance
from sgxbench.services._curating import host_named
from sgxbench.services._documents import claims, comparisons, findings, records
from sgxbench.services._documents.common import Document
from sgxbench.services._tracking import Tracker, origins
from sgxbench.store import Store

_TIME = pa.timestamp("us", "UTC")
_SCALARS = {
    "string": pa.string(),
    "integer": pa.int64(),
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "date-time": _TIME,
    "date": pa.date32(),
}
_NOT_TEXT = {
    "time": _TIME,
    "simulated": pa.bool_(),
    "repetition": pa.int64(),
    "value": pa.float64(),
}
_SAMPLES = pa.schema({name: _NOT_TEXT.get(name, pa.string()) for name in COLUMNS})


class Tables:
    """Each call reads the store as it is then, so there is nothing to close."""

    def __init__(self, path: str | os.PathLike[str], config: str | os.PathLike[str] | None) -> None:
        self.path = Path(path).expanduser().absolute()
        if not Store.exists(self.path):
            raise UsageError(f"there is no store at {str(self.path)!r}")
        config = config or os.environ.get("SGXBENCH_CONFIG")
        self._tracker = Tracker(load_config(Path(config).expanduser() if config else None))

    def runs(self, host: str | None = None) -> pa.Table:
        """One row a run, oldest first. Only this table has the excluded ones, and marks them."""
        with Store.open(self.path) as store, store._snapshot():
            host = None if host is None else host_named(store, host)
            rows = [records.run_document(store, uuid) for uuid in store._uuids(host, None)]
        return _table(records.RunDocument, rows)

    def samples(self, host: str | None = None) -> pa.Table:
        """One row a sample, with the columns of the CSV table."""
        with Store.open(self.path) as store, store._snapshot():
            return pa.Table.from_batches(_samples(store, host), _SAMPLES)

    def regressions(self, host: str | None = None) -> pa.Table:
        """One row a change, good or bad, as `sgxbench regressions --json` gives them."""
        with Store.open(self.path) as store:
            found = self._tracker.findings(store, host)
        return _table(findings.ChangeDocument, findings.changes_in(*found))

    def claims(self, host: str | None = None) -> pa.Table:
        """One row for each claim, host and source, as `sgxbench claims --json` gives them."""
        with Store.open(self.path) as store:
            catalogue = self._tracker._suites.told(store)
            judged = [j for each in judged_hosts(store, catalogue, host) for j in each.judgements]
        return _table(claims.ClaimDocument, (claims.claim_document(j, catalogue) for j in judged))

    def compare(
        self,
        a: str,
        b: str,
        host: str | None = None,
        *,
        tolerance: float | None = None,
        headline: bool = False,
        tag: str | None = None,
    ) -> pa.Table:
        """B against A, with one row for each host, as `sgxbench compare --json` gives them."""
        if tag not in (None, "sweep", "trial"):
            raise unknown("tag", str(tag), ("sweep", "trial"))
        percent = None if tolerance is None else parse_tolerance(str(tolerance))
        selection = Selection(host, tag, headline=headline)
        with Store.open(self.path) as store:
            self._tracker._suites.told(store)
            found = self._tracker.comparer.compare(store, str(a), str(b), selection, percent)
        return _table(comparisons.ComparisonDocument, map(comparisons.comparison_document, found))


def _samples(store: Store, host: str | None) -> Iterator[pa.RecordBatch]:
    """A batch for each run. Runs share the columns in which they agree, which is most of them."""
    keys = origins(store, host)
    series = {n: s for key in keys for n, s in store.numbered_series(*key).items()}
    described = _table(records.SeriesDocument, map(records.series_document, series.values()))

    @lru_cache(maxsize=256)
    def of_series(numbers: bytes) -> dict[str, pa.Array]:
        places = pc.index_in(np.frombuffer(numbers), pa.array(series, pa.float64()))
        rows = described.take(places).to_batches()[0]
        return dict(zip(rows.schema.names, rows.columns, strict=True))

    @cache
    def repeated(name: str, value: object, count: int) -> pa.Array:
        return pa.repeat(pa.scalar(value, _SAMPLES.field(name).type), count)

    for run in store.runs():
        if (run.host, run.source) in keys and (rows := store.repetitions(run.uuid)):
            number, repetition, value = np.fromiter(chain(*rows), float).reshape(-1, 3).T
            own = {"repetition": repetition.astype(np.int64), "value": value}
            own |= of_series(number.tobytes())
            facts = {**run.environment, "time": run.time, "tag": run.tag, "run": run.uuid}
            cells = [own[n] if n in own else repeated(n, facts.get(n), len(rows)) for n in COLUMNS]
            yield pa.record_batch(cells, schema=_SAMPLES)


def _table(model: type[Document], rows: Iterable[Document]) -> pa.Table:
    return pa.Table.from_pylist([row.model_dump() for row in rows], _schema(model))


@cache
def _schema(model: type[Document]) -> pa.Schema:
    """From the model and not the rows, so a column has one type even if it is empty or all null."""
    whole = model.model_json_schema()

    def arrow(part: dict[str, Any]) -> pa.DataType:
        if "$ref" in part:
            return arrow(whole["$defs"][part["$ref"].rpartition("/")[2]])
        if "anyOf" in part:
            return arrow(part["anyOf"][0])
        if "properties" in part:
            own = part["properties"].items()
            return pa.struct({k: pa.string() if k == "params" else arrow(v) for k, v in own})
        if part["type"] == "object":
            return pa.map_(pa.string(), arrow(part["additionalProperties"]))
        if part["type"] == "array":
            return pa.list_(arrow(part.get("items") or part["prefixItems"][0]))
        return _SCALARS[part.get("format", part["type"])]

    return pa.schema(list(arrow(whole)))
