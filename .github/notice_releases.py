"""notice_releases.py FLEET MEMORY: warns of each release that a host lacks, and picks a sweep.

FLEET is what `sgxbench releases --json` printed. MEMORY keeps what has been warned of or swept, so
that each happens once. A sweep counts as soon as it is picked: one that fails is not repeated,
since it would reboot the canary every day.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

from pydantic import BaseModel

from sgxbench.cli import job_summary
from sgxbench.errors import unknown
from sgxbench.operating.sweeping import release_name
from sgxbench.services._documents.releases import ReleasesDocument, StandingDocument
from sgxbench.services._fleet import NO_ENCLAVE


class Memory(BaseModel):
    """Each pair is a host and a release."""

    noticed: set[tuple[str, str]] = set()
    swept: set[tuple[str, str]] = set()


def warn(text: str) -> None:
    print(f"::warning::{' '.join(text.split()).replace('%', '%25')}")


def notice(host: StandingDocument, memory: Memory) -> None:
    new = [each for each in host.newer if (host.host, each.name) not in memory.noticed]
    if new:
        advisories = ", ".join(name for each in new for name in each.advisories) or "no advisory"
        names = ", ".join(each.name for each in new)
        warn(f"{host._name()} runs {host._release()}, and lacks {names}, with {advisories}")
    memory.noticed |= {(host.host, each.name) for each in new}


def pick(canary: StandingDocument, memory: Memory) -> tuple[list[str], str]:
    """Its own release and the newest, if they are to be swept, and a sentence on that."""
    if not canary.newer:
        return [], f"is not swept: {canary.doubt or 'it has the newest release'}"
    newest = canary.newer[-1]
    is_weak = newest.trial and {*newest.trial.caveats} - {NO_ENCLAVE}
    if newest.trial and newest.trial.verdict != "undecided" and not is_weak:
        return [], f"is not swept: {newest.name} is {newest._verdict()}"
    if (canary.host, newest.name) in memory.swept:
        return [], f"is not swept: a sweep of {newest.name} has been started before"
    if canary.stopped:
        return [], "is not swept: it has stopped reporting"
    if not canary.release:
        return [], f"is not swept: no release has its revision, {canary.revision}, so pin one"
    memory.swept.add((canary.host, newest.name))
    names = [release_name(each.name) for each in (canary.release, newest)]
    return names, f"is to be swept: {names[1]} against {names[0]}"


def main(fleet_file: Path, memory_file: Path) -> None:
    fleet = ReleasesDocument.model_validate_json(fleet_file.read_bytes())
    memory = Memory.model_validate_json(memory_file.read_bytes() if memory_file.exists() else "{}")
    hosts = [each for each in fleet.hosts if not each.retired]
    name = os.environ.get("CANARY_HOST", "").strip()
    own = [each for each in hosts if each.host == name]
    if name and not own:
        sys.exit(f"CANARY_HOST: {unknown('host', name, {each.host for each in hosts})}")
    for host in hosts:
        notice(host, memory)
    lines, releases = [f"Releases are known up to {fleet.known_until}."], []
    if own:
        # A host has a standing for each source of its runs.
        canary = max(own, key=lambda h: h.last_night.time.timestamp() if h.last_night else 0)
        releases, sentence = pick(canary, memory)
        lines.append(f"The canary {name} {sentence}.")
    print(*lines, sep="\n")
    rows = [
        (h._name(), h._release(), h._lag(), "; ".join(f"{r.name}: {r._verdict()}" for r in h.newer))
        for h in hosts
    ]
    table = job_summary.table(("host", "release", "behind", "what it lacks"), rows)
    summary = Path(os.environ["GITHUB_STEP_SUMMARY"])
    job_summary.append(summary, [*job_summary._paragraphs(lines), table])
    draft = memory_file.with_suffix(".new")
    draft.write_text(memory.model_dump_json(), encoding="utf-8")
    draft.replace(memory_file)
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as output:
        print(f"releases={' '.join(releases)}", file=output)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
