"""What the user asked `run` for. It is stored with the run, so that the run can be resumed."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict

from sgxbench.definitions import PROFILES, Catalogue, Experiment
from sgxbench.errors import UsageError, _known
from sgxbench.running.planning._chosen_cases import unpack


class Request(BaseModel):
    """`model_fields_set` holds the options that were given; the rest are defaults."""

    model_config = ConfigDict(frozen=True)

    suites: tuple[str, ...] = ()
    experiments: tuple[str, ...] = ()
    profile: str = "quick"
    settings: tuple[str, ...] = ()
    blocks: int | None = None
    cpus: str | None = None
    memory_bytes: int | None = None
    level: str | None = None
    debug_enclave: bool = False
    timeout_seconds: float | None = None
    tag: str | None = None
    temporary_folder: str | None = None
    cases: str | None = None
    """The only cases to measure, packed."""

    def conflicts_with(self, stored: Request) -> list[str]:
        """The options that were given here with another value. A timeout changes no result."""
        given = sorted(self.model_fields_set - {"timeout_seconds"})
        return [name for name in given if getattr(self, name) != getattr(stored, name)]

    def select(self, catalogue: Catalogue) -> list[Experiment]:
        """The experiments to run, in the catalogue's order."""
        _known("profile", self.profile, PROFILES)
        for name in self.suites:
            _known("suite", name, catalogue.suites)
        for name in self.experiments:
            suite = catalogue.experiments[_known("experiment", name, catalogue.experiments)].suite
            if self.suites and suite not in self.suites:
                raise UsageError(
                    f"the experiment {name!r} is in the suite {suite!r}: name that suite, or none"
                )
        listed = {case.experiment for case in unpack(self.cases)} if self.cases else None
        return [
            experiment
            for experiment in catalogue.experiments.values()
            if experiment.suite in (self.suites or catalogue.suites)
            and experiment.name in (self.experiments or catalogue.experiments)
            and (listed is None or experiment.name in listed)
        ]
