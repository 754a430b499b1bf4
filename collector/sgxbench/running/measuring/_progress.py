"""Progress and time left, on standard error."""

from __future__ import annotations

import time

from rich import progress
from rich.console import Console

from sgxbench._telling import say
from sgxbench.quantities import format_duration
from sgxbench.running.planning._plan import Batch, RunPlan

# The driver's guesses count for this much observed work, so that one case cannot swing the scale.
_PRIOR_SECONDS = 2.0


def seconds_left(estimated_left: float, estimated_done: float, elapsed: float) -> float:
    """The estimate of what is left, scaled by how the estimates have held so far."""
    return estimated_left * (elapsed + _PRIOR_SECONDS) / (estimated_done + _PRIOR_SECONDS)


class Progress:
    """A bar on a terminal, and a line a process elsewhere. Use it in a `with`."""

    def __init__(self, plan: RunPlan) -> None:
        self._total_seconds = plan.seconds
        self._done_seconds = self._dropped_seconds = 0.0
        self._total_jobs = sum(len(batch.jobs) for batch in plan.batches)
        self._done_jobs = 0
        self._blocks = {batch.experiment: batch.block + 1 for batch in plan.batches}
        self._started = time.monotonic()
        console = Console(stderr=True)
        # Drawn only between cases: a thread that redraws would take a core from the kernel.
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[left]}"),
            console=console,
            auto_refresh=False,
            transient=True,
        )
        self._task = self._bar.add_task("", total=self._total_seconds, left="")
        self._live = console.is_interactive

    def __enter__(self) -> Progress:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._live:
            self._bar.stop()

    def begin(self, batch: Batch) -> None:
        """A driver is about to start."""
        blocks = self._blocks[batch.experiment]
        title = f"{batch.experiment}, block {batch.block + 1} of {blocks}, {batch.setting}"
        if self._live:
            self._bar.update(self._task, description=title, left=self._left(), refresh=True)
        else:
            say(f"[{self._done_jobs}/{self._total_jobs}] {title}: {self._left()}")

    def prepared(self, estimated_seconds: float) -> None:
        """A data set has been made."""
        self._done_seconds += estimated_seconds

    def advance(self, estimated_seconds: float, ran: bool) -> None:
        """A job is over, or was left out because it had failed before."""
        self._done_jobs += 1
        if ran:
            self._done_seconds += estimated_seconds
        else:
            self._dropped_seconds += estimated_seconds
        if self._live:
            completed = self._done_seconds + self._dropped_seconds
            self._bar.update(self._task, completed=completed, left=self._left(), refresh=True)

    def _left(self) -> str:
        estimated = max(0, self._total_seconds - self._done_seconds - self._dropped_seconds)
        left = seconds_left(estimated, self._done_seconds, time.monotonic() - self._started)
        return f"about {format_duration(left)} left"
