"""What a night checks before and after it measures."""

from __future__ import annotations

from pathlib import Path

from sgxbench.analysis._history import is_night
from sgxbench.analysis.changes.findings import Finding
from sgxbench.errors import WorkError
from sgxbench.host.environment import read_environment
from sgxbench.operating.declared import SWEEP_MARK, drift, read_declared
from sgxbench.records import RunResults
from sgxbench.running import drivers
from sgxbench.services._tracking import Tracker
from sgxbench.store import Store


def drift_from(declared: Path) -> list[str]:
    """Each reason why this host may not be measured."""
    wanted, facts = read_declared(declared), read_environment()
    if wanted.keys() - facts.keys():
        built = drivers.describe()
        facts |= drivers.build_facts(built, drivers.Target(drivers.choose_level(built, None)))
    differences = drift(wanted, facts)
    if declared.with_name(Path(SWEEP_MARK).name).exists():
        differences.append("a sweep has not restored the microcode pin: resume it, or --abandon it")
    return differences


def require_enclave(declared: Path, night: RunResults) -> None:
    in_sgx = any(each.series.case.setting == "sgx" for each in night.samples)
    if read_declared(declared).get("sgx") == "yes" and not in_sgx:
        raise WorkError("the host is declared to have SGX, but no enclave was measured")


def nights_and_findings(db: Path, host: str, tracker: Tracker) -> tuple[int, list[Finding]]:
    with Store.open(db) as store:
        nights = sum(each.host == host and is_night(each) for each in store.runs())
        return nights, tracker.findings(store, host) if nights else []
