"""Each host's verdicts on the published claims, stored until it has new runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from sgxbench._keys import digest_of, grouped_by
from sgxbench.analysis.claims import Judgement, _of_every_claim, by_precedence, judge
from sgxbench.analysis.statistics import Estimate
from sgxbench.analysis.verdicts import Verdict
from sgxbench.definitions import Catalogue
from sgxbench.records import Case, Run
from sgxbench.services import _kept
from sgxbench.services._tracking import origins
from sgxbench.store import Store
from sgxbench.store._analyses import Key, Label

_Texts = tuple[str, ...]
_Sides = tuple[tuple[Case, Case], ...]
_Stored = tuple[str, str, Verdict, str, Estimate | None, _Texts, _Texts, _Sides, float, bool, str]
"""A judgement's fields, less its claim, and with its run's UUID."""
_ALL, _AUTHORS = (_kept.Part(n, tuple[list[str], list[_Stored]]) for n in ("claims", "authors"))


@dataclass(frozen=True)
class Judged:
    """Of one host and source."""

    runs: list[Run]
    """Oldest first: all that a claim or a figure could use. The others repeat these runs' cases."""
    judgements: list[Judgement]


def judged_hosts(store: Store, catalogue: Catalogue, host: str | None = None) -> list[Judged]:
    """The host and source with the newest run come first. Each host has every claim."""
    with store._snapshot():
        hosts = [judged(store, key, catalogue) for key in origins(store, host)]
    by_host = grouped_by(hosts, lambda each: each.runs[0].host).values()
    hosts = [each for own in by_host for each in _completed(own, catalogue)]
    leading = {by_precedence(each.runs)[0].uuid: each for each in hosts}
    return [leading[run.uuid] for run in by_precedence(store._runs_among(leading))]


def _completed(sources: Sequence[Judged], catalogue: Catalogue) -> Iterator[Judged]:
    """A claim that neither a source nor the host's model has is listed with that source."""
    own, models = _apart(sources)
    for each in own or models:
        whole = _of_every_claim(catalogue, each.judgements, *(m.judgements for m in models))
        yield replace(each, judgements=[j for j in whole if j.run.source == each.runs[0].source])
    yield from models if own else ()


def _apart(sources: Sequence[Judged]) -> tuple[list[Judged], list[Judged]]:
    """Those that are not modelled, and those that are."""
    modelled = [each for each in sources if each.runs[0].source == "modelled"]
    return [each for each in sources if each not in modelled], modelled


def with_models(hosts: Sequence[Judged], catalogue: Catalogue) -> Iterator[list[Judgement]]:
    """Every claim once, for each host and source. A model's verdicts join those of its host."""
    for sources in grouped_by(hosts, lambda each: each.runs[0].host).values():
        own, models = _apart(sources)
        for each in own or models:
            yield _of_every_claim(catalogue, each.judgements, *(m.judgements for m in models))


def judged(store: Store, key: Key, catalogue: Catalogue, authors: bool = False) -> Judged:
    """It reads only the runs that were of use the last time, and those written since.

    With `authors`, only a paper's own results count, of which the host must have some.
    """
    part = _AUTHORS if authors else _ALL
    with store._snapshot():
        stamp, runs = store._stamps()[key], None
        label = Label(_basis(catalogue), stamp.version, stamp.runs)
        if held := part.read(store, key, label.basis):
            earlier, (used, stored) = held
            written = store._written_since(key, earlier.version)
            runs = store._runs_among({*used, *written})
            known = {run.uuid: run for run in runs}
            if not known.keys() - written >= {*used}:
                # A run that has changed may no longer stand for those that repeated it.
                runs = None
            elif earlier == label:
                restored = [
                    Judgement(row[0], catalogue.claims[row[0]], known[row[1]], *row[2:])
                    for row in stored
                ]
                return Judged(runs, restored)
        runs = runs or store._runs_of(key)
        runs = [r for r in runs if not authors or r.steering.paper is not None]
        drawn = {figure.experiment for figure in catalogue.figures.values()}
        results = store.distinct_results(by_precedence(runs), drawn)
    used, judgements = [each.run.uuid for each in results], judge(catalogue, results)
    part.keep(store, key, label, (used, [*map(_stored, judgements)]))
    return Judged([run for run in runs if run.uuid in used], judgements)


def _stored(of: Judgement) -> _Stored:
    differences = of.size_differences, of.host_differences
    basis = of.sides, of.distance, of.fewer_threads, of.standing
    return of.id, of.run.uuid, of.verdict, of.reason, of.estimate, *differences, *basis


@lru_cache(maxsize=1)
def _basis(of: Catalogue) -> str:
    """Only what a verdict reads, so that it is the same with a suite's folder and without."""
    drawn = sorted({figure.experiment for figure in of.figures.values()})
    claimed = {
        name: of.experiments[of.figures[c.figure].experiment] for name, c in of.claims.items()
    }
    used = {p.benchmark for each in claimed.values() for grid in each.points.values() for p in grid}
    benchmarks = [
        (b.name, b.params, bool(b.command)) for b in map(of.benchmarks.__getitem__, sorted(used))
    ]
    tests = [
        (name, c, of.papers[c.paper].host, claimed[name].name, claimed[name].source)
        for name, c in of.claims.items()
    ]
    return digest_of(_kept.code_digest(), drawn, benchmarks, tests)
