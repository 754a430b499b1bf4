"""Works out what a server lacks, and sends it in pieces."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import astuple, dataclass, replace
from functools import partial
from itertools import chain, islice
from operator import gt
from typing import Any

from pydantic import BaseModel, RootModel

from sgxbench.formats._jsonl import encoded, ruling_document
from sgxbench.pushing.client import Client, RefusedError, _NotFoundError
from sgxbench.pushing.protocol import MAX_UPLOAD_BYTES
from sgxbench.records import Run, RunResults
from sgxbench.store import Store
from sgxbench.store.reading import _Size
from sgxbench.store.writing import _is_late

PIECE_BYTES = MAX_UPLOAD_BYTES // 8
_spelled = partial(json.dumps, sort_keys=True)


@dataclass
class Tally:
    sent: int = 0
    held: int = 0
    """The runs that the server already had."""
    refused: int = 0
    samples: int = 0
    rulings: int = 0
    fetched_rulings: int = 0
    fetched_curation: int = 0


class _HeldCuration(BaseModel):
    id: str


class _HeldRun(BaseModel):
    uuid: str
    status: str
    size: _Size

    def lacks(self, run: Run, size: _Size) -> bool:
        grown = any(map(gt, astuple(size), astuple(self.size)))
        return grown or (run.status != self.status and not _is_late(run.status, self.status))


@dataclass(frozen=True)
class _Parcel:
    what: str
    lines: bytes
    is_run: bool = False


class _Uploader:
    """Uploads in a thread that, unlike an executor's, does not hold up Ctrl-C."""

    def __init__(self) -> None:
        self._latest: Future[None] | None = None

    def start(self, upload: Callable[[], None]) -> None:
        def work() -> None:
            try:
                upload()
                outcome.set_result(None)
            except BaseException as error:
                outcome.set_exception(error)

        outcome = self._latest = Future()
        threading.Thread(target=work, daemon=True).start()

    def wait(self) -> None:
        """Raises what the upload raised."""
        if self._latest:
            self._latest.result()


def send_missing(
    store: Store,
    client: Client,
    hosts: Sequence[str],
    tell: Callable[[str], None],
    piece_bytes: int = PIECE_BYTES,
) -> Tally:
    """Runs go in batches that grow as the server takes them. A refused one holds back no other."""
    tally, uploader = Tally(), _Uploader()

    def parcels(host: str) -> Iterator[_Parcel]:
        """All goes under the name that it was measured under, whatever the server has heard."""
        runs = {run.uuid: run for run in store._every_run(host)}
        keys = sorted({(host, run.source) for run in runs.values()})
        names = store._as_recorded(name for key in keys for name in store._namings(key))
        rulings = store._as_recorded(r for r in store.triage() if r.series.host == host)
        # First, or the server would raise an alarm on a night that is excluded.
        yield from curation(host)
        held: dict[str, _HeldRun] = {}
        for name, uuids in (store._recorded_names(host) or {host: []}).items():
            uploader.wait()
            if not (uuids and held.keys() >= {*uuids}):
                held |= {each.uuid: each for each in client.items("runs", name, _HeldRun)}
            own = (runs[uuid] for uuid in uuids if uuid in runs)
            due = [
                r for r in own if r.uuid not in held or held[r.uuid].lacks(r, store.size(r.uuid))
            ]
            tally.held += len(uuids) - len(due)
            pieces = ((r.uuid, _run_pieces(store._as_measured(r.uuid), piece_bytes)) for r in due)
            whole = (_Parcel(f"run {uuid}", b"".join(lines), True) for uuid, lines in pieces)
            # Names go early, or the server would give its own to the findings in the first runs.
            yield from islice(whole, 1)
            try:
                yield from lacking("names", name, [n for n in names if n.series.host == name])
            except _NotFoundError:
                tell(
                    f"the names of the findings of {name!r} stay here until the server is upgraded"
                )
            yield from whole
            yield from lacking("triage", name, [r for r in rulings if r.series.host == name])

    def curation(host: str) -> Iterator[_Parcel]:
        uploader.wait()
        own = store._curated().of(host)
        known: set[str] = set()
        try:
            for record in own:
                if record.id not in known:
                    known |= {
                        each.id for each in client.items("curation", record.host, _HeldCuration)
                    }
        except _NotFoundError:
            tell(f"the curation of {host!r} stays here until the server is upgraded")
        else:
            if new := [record for record in own if record.id not in known]:
                yield _Parcel(f"the curation of {host!r}", encoded(curation=new))

    def lacking(route: str, host: str, own: Sequence[Any]) -> Iterator[_Parcel]:
        uploader.wait()
        listed = client.items(route, host, RootModel[dict[str, Any]]) if own else ()
        known = {_spelled(each.root | {"host": host}) for each in listed}
        if new := [each for each in own if _spelled(ruling_document(each)) not in known]:
            lines = encoded(names=new) if route == "names" else encoded(rulings=new)
            yield _Parcel(f"the {route} of {host!r}", lines)

    def send(batch: Sequence[_Parcel], more: bool) -> None:
        try:
            for body in _line_pieces(b"".join(parcel.lines for parcel in batch), piece_bytes):
                receipt = client.upload(body, more)
                tally.samples += receipt.added_samples
                tally.rulings += receipt.added_rulings
        except RefusedError as error:
            if len(batch) == 1:
                tell(f"refused {batch[0].what}: {error}")
                tally.refused += 1
            else:
                for parcel in batch:
                    send([parcel], more)
            return
        for parcel in batch:
            tell(f"sent {parcel.what}")
            tally.sent += parcel.is_run

    batch: list[_Parcel] = []
    most = 0
    try:
        for parcel in chain.from_iterable(map(parcels, hosts)):
            size = sum(len(each.lines) for each in (*batch, parcel))
            if batch and (len(batch) >= most or size > piece_bytes):
                uploader.wait()
                most = tally.sent + len(batch)
                # The next batch is read while the server stores this one.
                uploader.start(partial(send, batch, more=True))
                batch = []
            batch.append(parcel)
    except Exception:
        uploader.wait()
        raise
    uploader.wait()
    if batch:
        send(batch, more=False)
    return tally


def _run_pieces(results: RunResults, most_bytes: int) -> Iterator[bytes]:
    """Only the last piece has the run's status, so that a part never passes for the whole."""
    body = encoded([results])
    parts: list[Any] = [results.samples, results.gaps, results.evidence]
    if len(body) <= most_bytes or max(map(len, parts)) < 2:
        yield body
        return
    first = [part[: len(part) // 2] for part in parts]
    yield from _run_pieces(RunResults(replace(results.run, status="running"), *first), most_bytes)
    samples, gaps, evidence = (part[len(part) // 2 :] for part in parts)
    rest = replace(results, samples=samples, gaps=gaps, evidence=evidence)
    yield from _run_pieces(rest, most_bytes)


def _line_pieces(lines: bytes, most_bytes: int) -> Iterator[bytes]:
    while lines:
        end = lines.rfind(b"\n", 0, most_bytes) + 1 or lines.index(b"\n") + 1
        yield lines[:end]
        lines = lines[end:]
