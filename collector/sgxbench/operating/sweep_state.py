"""A sweep's plan and progress, kept on disk so that it outlives its process."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, ValidationError

from sgxbench.errors import UsageError, WorkError

TRIES = 2


def balanced_order(releases: Sequence[str], rounds: int) -> list[str]:
    """A B B A, then B A A B: in each round, every release has the same mean position."""
    order = []
    for number in range(rounds):
        first = number % len(releases)
        half = [*releases[first:], *releases[:first]]
        order += [*half, *reversed(half)]
    return order


class Plan(BaseModel):
    releases: list[str]
    """The first is the baseline."""
    rounds: int | None
    """None for a sequential sweep."""
    profile: str
    suites: list[str]
    experiments: list[str] = []
    headline: bool = False
    finding: str | None = None
    """The one that `confirm` is sweeping."""
    image: str | None = None
    """None is what provisioning chose."""

    def __str__(self) -> str:
        image = [f"--image {self.image}"] if self.image else []
        if self.finding:
            return " ".join(["sgxbench confirm", self.finding, *image])
        options = [f"--rounds {self.rounds}"] if self.rounds else []
        options += [f"--profile {self.profile}", *(f"--suite {suite}" for suite in self.suites)]
        options += [f"--experiment {name}" for name in self.experiments]
        return " ".join([*self.releases, *options, *image, *["--headline"] * self.headline])


class Boot(BaseModel):
    release: str
    run: str | None = None
    failures: list[str] = []
    round: int = 0
    """From 1, in a sequential sweep."""
    seconds: float = 0
    """Of all its tries, each with its run."""
    run_seconds: float = 0
    planned_seconds: float = 0
    """What the host expected its run to take."""

    @property
    def lost(self) -> bool:
        return self.run is None and len(self.failures) >= TRIES


class _Bisected(BaseModel):
    """A finished sweep of a bisection."""

    release: str
    boots: list[Boot]


class State(BaseModel):
    plan: Plan
    original_pin: str
    """Empty if the host had none."""
    revisions: dict[str, str]
    """Of each release on this host's CPU, as far as they are known."""
    boots: list[Boot]
    """Of a sequential sweep, only those of the rounds that have begun."""
    id: str | None = None
    """None if the sweep began before sweeps had one."""
    planned: str | None = None
    """The host's `run --dry-run --json`. None if it was not asked, or cannot choose cases."""
    earlier: list[_Bisected] = []
    programs: dict[str, str] = {}
    """The fact `program.BENCHMARK` of each command, as its first run had it."""

    @property
    def every_boot(self) -> list[Boot]:
        return [*(boot for step in self.earlier for boot in step.boots), *self.boots]

    def measured(self, release: str) -> list[str]:
        return [boot.run for boot in self.boots if boot.release == release and boot.run]

    def given_up(self, release: str) -> bool:
        """A release that loses its very first boot is not tried again."""
        return next((boot.lost for boot in self.boots if boot.release == release), False)

    def next_boot(self) -> int | None:
        baseline, *others = self.plan.releases
        if self.given_up(baseline) or all(map(self.given_up, others)):
            return None
        due = (
            index
            for index, boot in enumerate(self.boots)
            if not (boot.run or boot.lost or self.given_up(boot.release))
        )
        return next(due, None)


class StateFile:
    """One host's unfinished sweep, beside the controller's store."""

    def __init__(self, db: Path, host: str) -> None:
        self.path = db.parent / f"{db.name}.sweep-{host.replace('/', '_')}.json"

    @contextmanager
    def held(self) -> Iterator[None]:
        import fcntl  # Windows has none, and can still list the commands.

        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.with_suffix(".lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise WorkError("another sweep of this host is under way") from None
            yield

    def load(self) -> State | None:
        try:
            return State.model_validate_json(self.path.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError:
            raise UsageError(
                f"{str(self.path)!r} is not a sweep's state. Remove it to start again: "
                "the host itself remembers its original pin"
            ) from None

    def save(self, state: State) -> None:
        draft = self.path.with_suffix(".new")
        with draft.open("w", encoding="utf-8") as out:
            out.write(state.model_dump_json(indent=2))
            out.flush()
            os.fsync(out.fileno())
        draft.replace(self.path)

    def forget(self) -> None:
        self.path.unlink(missing_ok=True)
