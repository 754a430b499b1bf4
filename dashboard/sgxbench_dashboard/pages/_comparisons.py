"""`sgxbench compare`, as the pages ask it."""

from __future__ import annotations

from dataclasses import dataclass

from flask import abort, request

from sgxbench.analysis.comparison._briefs import Brief, Gist
from sgxbench.analysis.comparison.results import Comparison
from sgxbench.services._comparing import Selection, parse_tolerance
from sgxbench.services._lab import Origin
from sgxbench_dashboard.pages._commands import command
from sgxbench_dashboard.server._site import lab, site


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
        return command("compare", *words)

    def answers(self) -> list[Comparison]:
        with site().open_store() as store:
            comparer = site().tracker.comparer
            return comparer.compare(store, self.a, self.b, self.selection, self.tolerance)

    @property
    def is_usual(self) -> bool:
        """Whether its terms are those of the stored briefs."""
        usual = self.tolerance == site().tracker.config.alerts.least_percent
        return usual and not self.selection.headline

    def _outlined(self) -> tuple[list[Gist], Brief, Comparison]:
        """From the stored briefs where it can be. The URL's `pair` numbers the one to show."""
        stored: dict[object, Brief] = {
            (each.host, each.source, each.analysis.stamp, pair.before, pair.after): pair.brief
            for each in (lab().origins.values() if self.is_usual else ())
            for pair in each.analysis.releases.pairs
            if not each.behind
        }
        asked = self.a, self.b, self.selection, self.tolerance
        with site().open_store() as store:
            comparer, number = site().tracker.comparer, request.args.get("pair", 0, type=int)
            return comparer._outline(store, asked, stored, number)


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
    return parse_tolerance(text)
