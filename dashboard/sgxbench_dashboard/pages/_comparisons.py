"""`sgxbench compare`, as the pages ask it."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from functools import lru_cache

from flask import abort, request

from sgxbench.analysis.comparison.results import Comparison
from sgxbench.quantities import parse_number
from sgxbench.services._comparing import Comparer, Selection
from sgxbench.services._lab import Origin
from sgxbench_dashboard.server._site import Site, site


@dataclass(frozen=True)
class Question:
    a: str
    b: str
    selection: Selection
    tolerance: float

    @property
    def command(self) -> str:
        host = self.selection.host
        words = [self.a, self.b, *(["--host", host] if host else [])]
        words += [
            "--tolerance",
            f"{self.tolerance:.15g}",
            *["--headline"] * self.selection.headline,
        ]
        return shlex.join(["sgxbench", "compare", *words])

    def answers(self) -> list[Comparison]:
        with site().open_store() as store:
            versions = frozenset(store.versions().items())
        return _answers(site(), versions, self)


def question(a: str, b: str, origin: Origin | None) -> Question:
    """At the URL's tolerance, and by its `headline`."""
    host, source = (origin.host, origin.source) if origin else (None, None)
    return Question(a, b, Selection(host, source=source, headline=_by_headline()), tolerance())


def _by_headline() -> bool:
    if (text := request.args.get("headline") or "false") not in ("true", "false"):
        abort(400, f"Bad headline {text!r}: give true or false.")
    return text == "true"


def tolerance() -> float:
    """The URL's, or else the configuration's, in percent."""
    if not (text := request.args.get("tolerance", "").strip()):
        return site().tracker.config.alerts.least_percent
    if (number := parse_number(text.removesuffix("%"))) is None or not 0 <= number < 100:
        abort(400, f"The tolerance {text!r} is not a percentage from 0 to below 100, such as 2.5.")
    return float(number)


@lru_cache(maxsize=16)
def _answers(of: Site, versions: object, asked: Question) -> list[Comparison]:
    with of.open_store() as store:
        return _comparer(of).compare(store, asked.a, asked.b, asked.selection, asked.tolerance)


@lru_cache(maxsize=1)
def _comparer(of: Site) -> Comparer:
    return Comparer(of.tracker.config)
