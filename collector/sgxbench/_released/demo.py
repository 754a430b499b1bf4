"""Parts of the demo's story that its hosts and events now hold."""

from sgxbench.demo._story import EVENTS, FIRST, HOSTS, Host
from sgxbench.records import Case

MISSED_NIGHTS = {h.name: range(min(h.missed_nights), max(h.missed_nights) + 1) for h in HOSTS}
SLOW_NIGHTS = {host.name: tuple(host.slow_nights) for host in HOSTS}
SWEEP_HOST = FIRST


def has_stopped(host: Host, night: int, case: Case) -> bool:
    """Whether the case has dropped out of the nightly run, with no word."""
    return any(e.host is host and e.night <= night and case.benchmark in e.stops for e in EVENTS)
