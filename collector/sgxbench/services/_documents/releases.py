"""The table of microcode releases, and where each host stands in it."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field, field_validator

from sgxbench.microcode._notes import name_in
from sgxbench.quantities import counted
from sgxbench.services._documents.common import Document, Moment, OriginKeys, ReleaseDocument

_Safety = Literal["safe", "unsafe", "undecided"]


class CpuReleaseDocument(Document):
    """What one release brought for one CPU."""

    name: str
    cpu: str = Field(max_length=200)
    signature: str = Field(pattern="^[0-9a-f]{2}(-[0-9a-f]{2}){2}$")
    platforms: str = Field(pattern="^0x[1-9a-f][0-9a-f]?$", description="Intel's mask.")
    revision: str = Field(pattern="^0x[0-9a-f]{1,8}$")
    advisories: list[str] = Field(description="The release's, which may concern other CPUs.")


class LearnedDocument(CpuReleaseDocument):
    """As it is read from Intel's repository."""

    advisories: list[Annotated[str, Field(pattern="^INTEL-SA-[0-9]{5,9}$")]] = Field(max_length=200)

    @field_validator("name")
    @classmethod
    def _is_intels(cls, name: str) -> str:
        if name_in(f"microcode-{name}") != name:
            raise ValueError(f"{name[:40]!r} is not a release's name, such as 20240312")
        return name


class LessonDocument(Document):
    releases: list[LearnedDocument] = Field(max_length=20_000)


class AddedReleasesDocument(Document):
    added: int = Field(description="The rows that were new or changed.")


class UpdateDocument(Document):
    rows: int = Field(description="One for each CPU that a release changed.")
    newest: str
    added: int = Field(description="The rows that were new to the store, or changed.")
    agreeing: int = Field(description="The rows that sgxbench's own table has just the same.")
    differing: list[str] = Field(description="Where it has otherwise. Intel's copy then counts.")
    from_notes: int = Field(description="The rows of releases whose blobs the copy lacks.")


class _OfHost(OriginKeys):
    def _name(self) -> str:
        return self.host if self.source == "measured" else f"{self.host} ({self.source})"


class TrialDocument(_OfHost):
    """A release against the revision that a host runs, on that host or another with its CPU."""

    verdict: _Safety
    headline: _Safety | None = Field(description="The verdict on the headline series alone.")
    tolerance_percent: float
    caveats: list[str]
    grounds: str | None = Field(description="With how many series it rests on.")
    worst: str | None

    def _terms(self) -> str:
        differs = self.headline not in (None, self.verdict)
        headline = [f"the headline is {self.headline}"] * differs
        return ", ".join([f"at {self.tolerance_percent:g}%", *headline, *self.caveats])


class NewerDocument(ReleaseDocument):
    revision: str
    trial: TrialDocument | None = Field(description="Null if no such host has measured it.")

    def _verdict(self) -> str:
        if not (trial := self.trial):
            return "not measured"
        return f"{trial.verdict} on {trial._name()} {trial._terms()}"


class NightDocument(Document):
    uuid: str
    time: Moment
    status: str
    night_drift: str | None = Field(description="A line for each fact that was not as declared.")
    night_failure: str | None = Field(description="Why it failed, where no failed case says it.")


class StandingDocument(_OfHost):
    retired: bool
    last_night: NightDocument | None
    stopped: bool = Field(description="Whether it has stopped reporting.")
    cpu: str | None
    revision: str | None = Field(description="That of its last night.")
    release: ReleaseDocument | None
    state: Literal["behind", "current", "unknown"]
    doubt: str | None = Field(description="Why the state is unknown, or it may be further behind.")
    behind: int | None = Field(description="How many releases for its CPU it lacks.")
    advisories: list[str] | None = Field(description="Of those releases, for whichever CPU.")
    newer: list[NewerDocument] = Field(description="Those releases, from its next.")

    def _release(self) -> str:
        if self.release:
            return self.release.name
        return f"{self.revision} (unlisted)" if self.revision else "unknown"

    def _lag(self) -> str:
        if not self.behind:
            return "unknown" if self.behind is None else "no"
        return "at least " * bool(self.doubt) + counted(self.behind, "release")


class FleetDocument(Document):
    known_until: str = Field(description="The newest release that is known, for any CPU.")
    hosts: list[StandingDocument]


class ReleasesDocument(FleetDocument):
    releases: list[CpuReleaseDocument]
    update: UpdateDocument | None
