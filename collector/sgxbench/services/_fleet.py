"""Where each host stands among Intel's releases, and what is known of those that it lacks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sgxbench.analysis.changes.environments import known_facts
from sgxbench.analysis.releases._costs import RevisionPair
from sgxbench.host.warnings import PLACEHOLDER_MICROCODE
from sgxbench.microcode.releases import Release, Releases
from sgxbench.microcode.revisions import parse_revision
from sgxbench.records import Run
from sgxbench.services._documents.common import ReleaseDocument
from sgxbench.services._documents.releases import (
    FleetDocument,
    NewerDocument,
    NightDocument,
    StandingDocument,
    TrialDocument,
)
from sgxbench.services._lab import Lab, Origin
from sgxbench.services._tracking import Tracker
from sgxbench.store import Store

NO_ENCLAVE = "nothing from an enclave"
_CPU = ("cpu", "cpu_signature", "cpu_platform")
_URGENCY = ("unsafe", "undecided", "safe")


@dataclass(frozen=True)
class _Host:
    origin: Origin
    night: Run | None
    facts: Mapping[str, str]
    line: Sequence[Release]
    """The releases for its CPU."""


def fleet(store: Store, tracker: Tracker, lab: Lab) -> FleetDocument:
    """Retired hosts come last. Undated runs and models are of no host in the lab."""
    table, retired = tracker._table.of(store), store._curated().retired
    read_until = max((row.name for row in store._learned()), default="")
    known_until = max(read_until, *(each.name for each in table.all))
    stopped, tolerance = lab._stopped(), tracker.config.alerts.least_percent
    dated = (o for o in lab._present() if any(r.time and not r.is_own_model for r in o.runs))
    hosts = [_host(origin, table) for origin in dated]

    def standing(host: _Host) -> StandingDocument:
        origin, running = host.origin, parse_revision(host.facts.get("microcode", ""))
        lacked = _newer(host.line, running) if running else []
        doubt = _doubt(host, running, read_until, known_until)
        is_known = bool(lacked) or not doubt
        release = next((each for each in host.line if each.revision == running), None)
        advisories = sorted({name for each in lacked for name in each.advisories})
        return StandingDocument.of(
            origin,
            retired=origin.host in retired,
            last_night=host.night and NightDocument.of(host.night, host.night.steering),
            stopped=origin.id in stopped,
            cpu=host.line[-1].cpu if host.line else host.facts.get("cpu"),
            revision=host.facts.get("microcode"),
            release=release and ReleaseDocument.of(release),
            state="behind" if lacked else "current" if is_known else "unknown",
            doubt=doubt,
            behind=len(lacked) if is_known else None,
            advisories=advisories if is_known else None,
            newer=[
                NewerDocument.of(
                    each, revision=hex(each.revision), trial=_trial(host, each, hosts, tolerance)
                )
                for each in lacked
            ],
        )

    standings = sorted(map(standing, hosts), key=lambda each: (each.retired, each.host))
    return FleetDocument(known_until=known_until, hosts=standings)


def _host(origin: Origin, table: Releases) -> _Host:
    """A sweep's boots tell its CPU, but not the revision that it was left with."""
    night = origin.last if origin.last.time and origin.last.tag is None else None
    last = night or origin.last
    stated = known_facts(last.environment)
    if stated.get("microcode") in PLACEHOLDER_MICROCODE:
        del stated["microcode"]
    earlier = origin.chronicle.facts(origin.routine[-1]) if origin.routine else {}
    facts = {name: earlier[name] for name in _CPU if name in earlier}
    facts = stated if "cpu_signature" in stated else facts | stated
    line = table._of_host(facts)
    if not night:
        facts.pop("microcode", None)
    return _Host(origin, night, facts, line)


def _newer(line: Sequence[Release], running: int) -> list[Release]:
    """Each revision once, and none that Intel has taken back."""
    later = [each for each in line if running < each.revision <= line[-1].revision]
    first = {each.revision: each for each in reversed(later)}
    return sorted(first.values(), key=lambda each: each.revision)


def _doubt(host: _Host, running: int | None, read_until: str, known_until: str) -> str | None:
    """Intel's repository tells of every CPU, and a table only of those in its rows."""
    if not host.night:
        return "it has no night, and a sweep or a trial does not tell what it runs now"
    if not running:
        if "microcode" in host.facts:
            return "its last night has no single revision"
        return "its last night has no revision, or only a hypervisor's placeholder"
    if not host.line:
        if not (signature := host.facts.get("cpu_signature")):
            return "its runs state no cpu_signature, and its revision does not tell its CPU"
        return f"no release is known for its CPU, {signature}, at this revision"
    if running > host.line[-1].revision:
        return f"its revision is above that of {host.line[-1].name}, the last known for its CPU"
    if (until := max(read_until, host.line[-1].name))[:8] < known_until[:8]:
        return f"its CPU's releases are known only up to {until}"
    return None


def _trial(
    host: _Host, release: Release, hosts: Sequence[_Host], tolerance: float
) -> TrialDocument | None:
    """The host's own if that is firm, or else the worst of those with its CPU and source."""
    wanted = parse_revision(host.facts["microcode"]), release.revision
    found = [
        (other.origin, pair)
        for other in hosts
        if other.origin.source == host.origin.source and release in other.line
        for pair in other.origin.analysis.releases.pairs
        if pair.brief.verdict and (*map(parse_revision, (pair.before, pair.after)),) == wanted
    ]
    if not found:
        return None

    def rank(origin: Origin, pair: RevisionPair) -> tuple[bool, int, bool]:
        is_lent, verdict = origin is not host.origin, pair.brief.verdict
        is_weak = verdict == "undecided" or pair.brief.few
        return is_lent or is_weak, _URGENCY.index(verdict), is_lent

    origin, pair = min(found, key=lambda each: rank(*each))
    return TrialDocument.of(
        origin,
        verdict=pair.brief.verdict,
        headline=pair.brief.headline,
        tolerance_percent=tolerance,
        caveats=_caveats(origin, pair),
        grounds=pair.brief.grounds,
        worst=pair.brief.worst_in_short,
    )


def _caveats(origin: Origin, pair: RevisionPair) -> list[str]:
    caveats = {
        "too few runs": pair.brief.few,
        "confounded": pair.brief.confounded,
        "the meetings disagree": pair.brief.disputed,
        "a change cannot be placed": pair.unplaced,
        "smoke runs": any(_is_smoke(origin, each) for each in (pair.before, pair.after)),
        NO_ENCLAVE: "enclave" not in origin.analysis.releases.benchmarks,
    }
    return [text for text, holds in caveats.items() if holds]


def _is_smoke(origin: Origin, revision: str) -> bool:
    """Whether it has run that revision only with inputs that are too small to quote."""
    number = parse_revision(revision)
    runs = (r for r in origin.runs if parse_revision(r.environment.get("microcode", "")) == number)
    return {run.profile for run in runs} == {"smoke"}
