"""Plans a run of experiments on this host, or carries one out into a store."""

from __future__ import annotations

import time
from contextlib import ExitStack, nullcontext
from pathlib import Path

from sgxbench._telling import gap_lines, say
from sgxbench.definitions import Catalogue, load_catalogue
from sgxbench.definitions.config import Config
from sgxbench.definitions.experiments import _EVALUATION
from sgxbench.errors import UsageError
from sgxbench.host._lock import host_lock
from sgxbench.records import RunResults
from sgxbench.running import drivers
from sgxbench.running.measuring._runner import carry_out
from sgxbench.running.planning._plan import RunPlan
from sgxbench.running.planning._preparation import Mode, Work, prepare, with_twin
from sgxbench.running.planning._request import Request
from sgxbench.services._evaluating import SECONDS, Agenda, Evaluation
from sgxbench.services._testable import without_the_useless
from sgxbench.store import Store


def plan_run(
    db: Path,
    host: str,
    request: Request,
    mode: Mode,
    config: Config | None = None,
    seconds: float | None = None,
) -> RunPlan | None:
    """None if nothing is left to resume. It writes nothing."""
    request.select(catalogue := load_catalogue(config=config))
    with Store.open(db) if Store.exists(db) else nullcontext() as store:
        work = _prepare(catalogue, store, host, request, mode, seconds)
    if work and work.request._is_timed:
        agenda = Agenda.of(catalogue, work)
        say(f"{agenda.intention(seconds or SECONDS)}. Only its first blocks can be planned")
        return agenda.first_looks()
    return work.plan if work else None


def run_experiments(
    db: Path,
    host: str,
    request: Request,
    mode: Mode,
    config: Config | None = None,
    seconds: float | None = None,
) -> list[RunResults] | None:
    """The run as stored, and then its modelled twin, if any. None if nothing is left to resume.

    `seconds` is the time of an evaluation. It starts when the host is free.
    """
    catalogue = load_catalogue(config=config)
    # What can be refused is refused before any wait for the lock.
    request.select(catalogue)
    drivers.describe()
    with host_lock(say), ExitStack() as stack:
        deadline = time.monotonic() + (seconds or SECONDS)
        store = stack.enter_context(Store.open(db, create=True)) if Store.exists(db) else None
        if not (work := _prepare(catalogue, store, host, request, mode, seconds)):
            return None
        store = store or stack.enter_context(Store.open(db, create=True))
        lines, schedule = [f"warning: {each}" for each in work.run.warnings], None
        if work.request._is_timed:
            agenda = Agenda.of(catalogue, work)
            schedule = Evaluation(catalogue, agenda, work, store, deadline)
            lines.append(agenda.intention(seconds or SECONDS))
        else:
            lines += [*gap_lines(work.plan.gaps), work.plan.totals]
        say("\n".join(lines))
        try:
            return with_twin(store, carry_out(work, store, schedule).run)
        except KeyboardInterrupt:
            raise KeyboardInterrupt(
                "interrupted. What was measured is stored: continue with --resume"
            ) from None


def _prepare(
    catalogue: Catalogue,
    store: Store | None,
    host: str,
    request: Request,
    mode: Mode,
    seconds: float | None,
) -> Work | None:
    if not (work := prepare(catalogue, store, host, request, mode)):
        return None
    asked = work.request
    if seconds and not asked._is_timed:
        raise UsageError(
            f"the profile {asked.profile!r} takes as long as it takes: "
            f"--seconds is for --profile {_EVALUATION}"
        )
    return without_the_useless(catalogue, work) if asked._wants_only_verdicts else work
