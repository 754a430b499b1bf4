"""Plans a run of experiments on this host, or carries one out into a store."""

from __future__ import annotations

from contextlib import ExitStack, nullcontext
from pathlib import Path

from sgxbench._telling import gap_lines, say
from sgxbench.definitions import load_catalogue
from sgxbench.definitions.config import Config
from sgxbench.host._lock import host_lock
from sgxbench.records import RunResults
from sgxbench.running import drivers
from sgxbench.running.measuring._runner import carry_out
from sgxbench.running.planning._plan import RunPlan
from sgxbench.running.planning._preparation import Mode, prepare, with_twin
from sgxbench.running.planning._request import Request
from sgxbench.store import Store


def plan_run(
    db: Path, host: str, request: Request, mode: Mode, config: Config | None = None
) -> RunPlan | None:
    """None if nothing is left to resume. It writes nothing."""
    request.select(catalogue := load_catalogue(config=config))
    with Store.open(db) if Store.exists(db) else nullcontext() as store:
        work = prepare(catalogue, store, host, request, mode)
    return work.plan if work else None


def run_experiments(
    db: Path, host: str, request: Request, mode: Mode, config: Config | None = None
) -> list[RunResults] | None:
    """The run as stored, and then its modelled twin, if any. None if nothing is left to resume."""
    catalogue = load_catalogue(config=config)
    # What can be refused is refused before any wait for the lock.
    request.select(catalogue)
    drivers.describe()
    with host_lock(say), ExitStack() as stack:
        store = stack.enter_context(Store.open(db, create=True)) if Store.exists(db) else None
        if not (work := prepare(catalogue, store, host, request, mode)):
            return None
        store = store or stack.enter_context(Store.open(db, create=True))
        warnings = [f"warning: {each}" for each in work.run.warnings]
        say("\n".join([*warnings, *gap_lines(work.plan.gaps), work.plan.totals]))
        try:
            return with_twin(store, carry_out(work, store).run)
        except KeyboardInterrupt:
            raise KeyboardInterrupt(
                "interrupted. What was measured is stored: continue with --resume"
            ) from None
