"""What a night checks before and after it measures, and how it measures in a container."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from sgxbench._telling import say
from sgxbench.analysis._history import is_night
from sgxbench.analysis.changes.findings import Finding
from sgxbench.definitions import load_catalogue
from sgxbench.definitions.config import Config
from sgxbench.errors import UsageError, WorkError
from sgxbench.host.environment import read_environment
from sgxbench.operating import _suites
from sgxbench.operating._container import Container
from sgxbench.operating.declared import SWEEP_MARK, drift, read_declared
from sgxbench.records import RunResults
from sgxbench.running import drivers
from sgxbench.running.planning._preparation import with_clock_checked
from sgxbench.services._tracking import Tracker
from sgxbench.store import Store


def drift_from(declared: Path, in_container: dict[str, str] | None = None) -> list[str]:
    """Each reason why this host may not be measured. `in_container` has the facts seen there."""
    wanted, facts = read_declared(declared), in_container or read_environment()
    if not in_container and wanted.keys() - facts.keys():
        built = drivers.describe()
        facts |= drivers.build_facts(built, drivers.Target(drivers.choose_level(built, None)))
    differences = drift(wanted, facts)
    if declared.with_name(Path(SWEEP_MARK).name).exists():
        differences.append("a sweep has not restored the microcode pin: resume it, or --abandon it")
    return differences


def reach_suites(container: Container | None, config: Config, chosen: Collection[str]) -> None:
    """Brings the provisioned suites and the caller's to where the night measures, or refuses."""
    own, provisioned = load_catalogue(config=config)._outside_names, _suites.provisioned()
    if container is None:
        _suites.load_provisioned()
        return
    wanted = {name for name in own | provisioned if not chosen or name in chosen}
    given = own | provisioned if container.image else provisioned
    _suites.require("the container", wanted, given, container.output)
    if not container.image and (replaced := sorted(own & wanted)):
        say(
            f"warning: the container has the provisioned {', '.join(replaced)}, and not your folder"
        )


def measure_in(container: Container, db: Path, *words: str) -> RunResults:
    """However the run ends, what it measured reaches `db`: after a kill, on the next night."""
    with Store.open(db, create=True) as store, container.scratch_stores(db) as (scratch, left):

        def bring_home(path: Path) -> list[RunResults]:
            if not path.exists():
                return []
            with container.emptied(path) as runs:
                if path == scratch and runs:
                    host = store._host_named(runs[-1].run.host)
                    runs[-1] = replace(
                        runs[-1], run=with_clock_checked(runs[-1].run, store.runs(), host)
                    )
                store.add_all(runs)
            return runs

        def try_to_bring_home(path: Path) -> None:
            try:
                bring_home(path)
            except (WorkError, UsageError) as error:
                say(f"warning: the run in {path} stays there until a night can read it: {error}")

        for path in left:
            try_to_bring_home(path)
        try:
            container.measure(scratch, *words)
        except (WorkError, UsageError):
            try_to_bring_home(scratch)
            raise
        except KeyboardInterrupt:
            try_to_bring_home(scratch)
            raise KeyboardInterrupt("interrupted. What was measured is kept") from None
        if not (runs := bring_home(scratch)):
            raise WorkError("the container stored no run")
        return runs[-1]


def require_enclave(declared: Path, night: RunResults) -> None:
    in_sgx = any(each.series.case.setting == "sgx" for each in night.samples)
    if read_declared(declared).get("sgx") == "yes" and not in_sgx:
        raise WorkError("the host is declared to have SGX, but no enclave was measured")


def is_retired(db: Path, host: str) -> bool:
    with Store.open(db) as store:
        return store._host_named(host) in store._curated().retired


def nights_and_findings(db: Path, host: str, tracker: Tracker) -> tuple[int, list[Finding]]:
    with Store.open(db) as store:
        host = store._host_named(host)
        nights = sum(each.host == host and is_night(each) for each in store.runs())
        return nights, tracker.findings(store, host) if nights else []
