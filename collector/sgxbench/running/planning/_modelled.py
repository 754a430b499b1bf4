"""A run has one source, so what a visit models is stored as a run of its own, beside it."""

from __future__ import annotations

import uuid
from dataclasses import replace

from sgxbench.records import Run, RunResults, _Steering
from sgxbench.store import Store


def modelled_twin(run: Run) -> Run:
    """The run that takes the modelled results. Only the code can move them, and not the host."""
    if run.source == "modelled":
        return run
    return replace(
        run,
        uuid=str(uuid.uuid5(uuid.UUID(run.uuid), "modelled")),
        source="modelled",
        environment={n: v for n, v in run.environment.items() if n.startswith("suite_code")},
        warnings=(),
        details={"beside": run.uuid},
    )._steered(_Steering(sgxbench=run.steering.sgxbench))


def with_twin(store: Store, run: Run) -> list[RunResults]:
    """What is stored of a run, and then of its modelled twin, if it has one."""
    twin = modelled_twin(run).uuid
    has_twin = twin != run.uuid and any(each.uuid == twin for each in store.runs())
    return [store.results(each) for each in (run.uuid, twin)[: 1 + has_twin]]
