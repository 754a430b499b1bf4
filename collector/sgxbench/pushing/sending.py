"""Works out what a server lacks, and sends it in pieces."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

from pydantic import BaseModel

from sgxbench.pushing.client import Client, RefusedError, _NotFoundError
from sgxbench.pushing.protocol import MAX_UPLOAD_BYTES, encoded, ruling_document
from sgxbench.records import Run, RunResults, Value
from sgxbench.store import Store
from sgxbench.store.inventory import Size

PIECE_BYTES = MAX_UPLOAD_BYTES // 8
_FINISHED = ("complete", "failed")


@dataclass
class Tally:
    sent: int = 0
    held: int = 0
    """The runs that the server already had."""
    refused: int = 0
    samples: int = 0
    rulings: int = 0


class _HeldRun(BaseModel):
    uuid: str
    status: str
    size: Size

    def lacks(self, run: Run, size: Size) -> bool:
        held = self.size
        grown = size.samples > held.samples or size.gaps > held.gaps
        # The server never reopens a finished run.
        moved = run.status != self.status and (
            run.status in _FINISHED or self.status not in _FINISHED
        )
        return grown or moved or size.evidence > held.evidence


class _RecordKey(BaseModel):
    """What tells one host's rulings, or its names, apart."""

    source: str
    experiment: str
    benchmark: str
    params: dict[str, Value]
    setting: str
    metric: str
    window: tuple[str, str]
    time: str
    name: str = ""


@dataclass(frozen=True)
class _Parcel:
    what: str
    pieces: list[bytes]
    is_run: bool = False


def send_missing(
    store: Store,
    client: Client,
    hosts: Sequence[str],
    tell: Callable[[str], None],
    piece_bytes: int = PIECE_BYTES,
) -> Tally:
    """Runs go in batches that grow as the server takes them. A refused one holds back no other."""
    tally = Tally()

    def parcels(host: str) -> Iterator[_Parcel]:
        keys = [key for key in store.versions() if key[0] == host]
        held = {each.uuid: each for each in client.items("runs", host, _HeldRun)}
        runs = [run for run in stored_runs if run.host == host]
        due = [r for r in runs if r.uuid not in held or held[r.uuid].lacks(r, store.size(r.uuid))]
        tally.held += len(runs) - len(due)
        whole = (
            _Parcel(f"run {run.uuid}", [*_run_pieces(store.results(run.uuid), piece_bytes)], True)
            for run in due
        )
        # Names go early, or the server would give its own to the findings in the first runs.
        yield from islice(whole, 1)
        try:
            yield from lacking("names", host, [n for key in keys for n in store._namings(key)])
        except _NotFoundError:
            tell(f"the names of the findings of {host!r} stay here until the server is upgraded")
        yield from whole
        yield from lacking("triage", host, [r for r in store.triage() if r.series.host == host])

    def lacking(route: str, host: str, own: Sequence[Any]) -> Iterator[_Parcel]:
        known = set(map(repr, client.items(route, host, _RecordKey) if own else ()))
        if new := [r for r in own if repr(_RecordKey(**ruling_document(r))) not in known]:
            lines = encoded(names=new) if route == "names" else encoded(rulings=new)
            yield _Parcel(f"the {route} of {host!r}", [*_line_pieces(lines, piece_bytes)])

    def send(batch: Sequence[_Parcel], more: bool) -> None:
        pieces = [piece for parcel in batch for piece in parcel.pieces]
        try:
            for body in pieces if len(batch) == 1 else [b"".join(pieces)]:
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

    stored_runs = store.runs()
    batch: list[_Parcel] = []
    for parcel in chain.from_iterable(map(parcels, hosts)):
        size = sum(len(piece) for each in (*batch, parcel) for piece in each.pieces)
        if batch and (len(batch) >= tally.sent or size > piece_bytes):
            send(batch, more=True)
            batch = []
        batch.append(parcel)
    if batch:
        send(batch, more=False)
    return tally


def _run_pieces(results: RunResults, most_bytes: int) -> Iterator[bytes]:
    """Only the last piece has the run's status, so that a part never passes for the whole."""
    body = encoded([results])
    samples, gaps, evidence = results.samples, results.gaps, results.evidence
    if len(body) <= most_bytes or max(len(samples), len(gaps), len(evidence)) < 2:
        yield body
        return
    unfinished = replace(results.run, status="running")
    for half, run in enumerate((unfinished, results.run)):
        part = RunResults(
            run,
            samples[_half(len(samples), half)],
            gaps[_half(len(gaps), half)],
            evidence[_half(len(evidence), half)],
            results.attestation if half else None,
        )
        yield from _run_pieces(part, most_bytes)


def _line_pieces(lines: bytes, most_bytes: int) -> Iterator[bytes]:
    while lines:
        end = lines.rfind(b"\n", 0, most_bytes) + 1 or lines.index(b"\n") + 1
        yield lines[:end]
        lines = lines[end:]


def _half(length: int, which: int) -> slice:
    return slice(length // 2, None) if which else slice(length // 2)
