"""`sgxbench compare`, as the pages ask it."""

from __future__ import annotations

import shlex
from dataclasses import dataclass

from flask import abort, request

from sgxbench.analysis.comparison.results import Comparison
from sgxbench.errors import UsageError
from sgxbench.services._comparing import Selection, parse_tolerance
from sgxbench.services._lab import Origin
from sgxbench_dashboard.server._site import site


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
        words += ["--tolerance", f"{self.tolerance:.15g}"]
        words += ["--headline"] * self.selection.headline
        return shlex.join(["sgxbench", "compare", *words])

    def answers(self) -> list[Comparison]:
        with site().open_store() as store:
            comparer = site().tracker.comparer
            return comparer.compare(store, self.a, self.b, self.selection, self.tolerance)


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
    try:
        return parse_tolerance(text)
    except UsageError as error:
        abort(400, f"The tolerance {error}.")
