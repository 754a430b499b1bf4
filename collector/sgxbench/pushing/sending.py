"""Works out what a server lacks, and sends it in pieces."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel

from sgxbench.pushing.client import Client, RefusedError
from sgxbench.pushing.protocol import MAX_UPLOAD_BYTES, encoded, ruling_document
from sgxbench.records import Run, RunResults, Triage, Value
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


class _RulingKey(BaseModel):
    """What tells one host's rulings apart."""

    source: str
    experiment: str
    benchmark: str
    params: dict[str, Value]
    setting: str
    metric: str
    window: tuple[str, str]
    time: str


def send_missing(
    store: Store,
    client: Client,
    hosts: Sequence[str],
    tell: Callable[[str], None],
    piece_bytes: int = PIECE_BYTES,
) -> Tally:
    """Each run goes by itself, so that one that is refused holds back no other."""
    tally, runs, rulings = Tally(), store.runs(), store.triage()

    def send(what: str, pieces: Iterator[bytes]) -> bool:
        try:
            for receipt in map(client.upload, pieces):
                tally.samples += receipt.added_samples
                tally.rulings += receipt.added_rulings
        except RefusedError as error:
            tell(f"refused {what}: {error}")
            tally.refused += 1
            return False
        tell(f"sent {what}")
        return True

    for host in hosts:
        held = {each.uuid: each for each in client.items("runs", host, _HeldRun)}
        for run in (run for run in runs if run.host == host):
            if run.uuid in held and not held[run.uuid].lacks(run, store.size(run.uuid)):
                tally.held += 1
            elif send(f"run {run.uuid}", _run_pieces(store.results(run.uuid), piece_bytes)):
                tally.sent += 1
        if own := [ruling for ruling in rulings if ruling.series.host == host]:
            known = set(map(repr, client.items("triage", host, _RulingKey)))
            if new := [r for r in own if repr(_RulingKey(**ruling_document(r))) not in known]:
                send(f"the triage of {host!r}", _ruling_pieces(new, piece_bytes))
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


def _ruling_pieces(rulings: Sequence[Triage], most_bytes: int) -> Iterator[bytes]:
    body = encoded(rulings=rulings)
    if len(body) <= most_bytes or len(rulings) < 2:
        yield body
        return
    for half in (0, 1):
        yield from _ruling_pieces(rulings[_half(len(rulings), half)], most_bytes)


def _half(length: int, which: int) -> slice:
    return slice(length // 2, None) if which else slice(length // 2)
