"""Scores `sgxbench regressions` on synthetic hosts and real histories, beside its peers.

A step is found if a change in its direction is reported within 2 nights of it. Every other report
is a false alarm. Each tool gets the same medians, but only sgxbench knows when the microcode
changed, and sees a host's series together. A peer's best threshold is chosen in hindsight.

The real histories' labels are their projects' own test expectations, and are incomplete. That part
is skipped where they are absent. The status is 1 if the mean of the hosts misses a target.
"""

from __future__ import annotations

import json
import secrets
import sys
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np
from detection_drift import score_drifting_hosts
from detection_model import SCENARIOS, SERIES, numbered_run
from detection_scores import (
    MOST_FALSE_ALARMS,
    Reports,
    Score,
    labels_found,
    merit,
    print_header,
    print_row,
    score,
)
from detection_timing import time_regressions
from detection_tools import THRESHOLDS, Peer, our_reports

PARTS = ("model", "drift", "histories", "timing")
_HISTORIES = Path(__file__).resolve().parents[3] / "shared/data/histories/benchmark-histories.json"

Host = list[list[float]]


@click.command(help=__doc__)
@click.option("--seed", type=click.IntRange(min=0), help="[default: a fresh one]")
@click.option("--hosts", type=click.IntRange(min=1), default=20, show_default=True)
@click.option("--peer-hosts", type=click.IntRange(min=1), default=1, show_default=True)
@click.option("--peers", type=click.Path(exists=True, path_type=Path), help="The peers' Python.")
@click.option("--only", type=click.Choice(PARTS), multiple=True, default=PARTS)
def main(
    seed: int | None, hosts: int, peer_hosts: int, peers: Path | None, only: Sequence[str]
) -> None:
    seed = secrets.randbits(32) if seed is None else seed
    print(f"Seed {seed}")
    if not peers:
        print("Skipped the peers, for want of --peers: `make bench-detection` installs them")
    met = True
    rivals = [Peer(peers, name, None) for name in THRESHOLDS] if peers else []
    if "model" in only:
        data = [[_host(seed, kind, n) for n in range(hosts)] for kind in range(len(SCENARIOS))]
        peer_hosts = min(peer_hosts, hosts)
        met = _score_ours(data, peer_hosts)
        rivals += [best for peer in rivals if (best := _sweep(peer, data, peer_hosts)) != peer]
    if "drift" in only:
        met &= score_drifting_hosts(seed, hosts)
    if "histories" in only:
        _score_histories(rivals)
    if "timing" in only:
        print()
        met &= time_regressions(np.random.default_rng(seed))
    sys.exit(0 if met else 1)


def _host(seed: int, kind: int, number: int) -> Host:
    samples = SCENARIOS[kind].samples(np.random.default_rng([seed, kind, number]))
    medians: Host = np.median(samples, axis=2).tolist()
    return medians


def _score_ours(data: Sequence[Sequence[Host]], peer_hosts: int) -> bool:
    print(f"\nsgxbench, on {len(data[0])} synthetic hosts of each kind\n")
    print_header("Host", "Found", "Target", "False alarms a series", "On the worst host", "Targets")
    all_met, shared = True, []
    for scenario, hosts in zip(SCENARIOS, data, strict=True):
        runs = [scenario.run(night) for night in range(scenario.nights)]
        by_host = [our_reports(runs, host) for host in hosts]
        reports = [own for host in by_host for own in host]
        total = score(scenario, reports)
        met = (total.found or 0) >= (scenario.target or 0)
        met &= total.false_alarms <= MOST_FALSE_ALARMS
        print_row(
            scenario.title,
            "" if total.found is None else f"{total.found:.1%}",
            f"{scenario.target:.0%}" if scenario.target else "",
            f"{total.false_alarms:.4f}",
            f"{max(score(scenario, host).false_alarms for host in by_host):.4f}",
            "met" if met else "MISSED",
        )
        all_met &= met
        shared.append(score(scenario, reports[: peer_hosts * SERIES]))
    print(f"\nFound, and false alarms a series, on the first {peer_hosts} of those hosts\n")
    print_header("Tool", *(scenario.title for scenario in SCENARIOS))
    print_row("sgxbench", *shared)
    return all_met


def _sweep(default: Peer, data: Sequence[Sequence[Host]], hosts: int) -> Peer:
    """Prints a row for each threshold, and returns the best in hindsight."""
    series = [own for kind in data for host in kind[:hosts] for own in host]
    size = hosts * SERIES
    scores: dict[Peer, list[Score]] = {}
    for threshold in (None, *THRESHOLDS[default.name]):
        peer = Peer(default.python, default.name, threshold)
        reports = peer.reports(series)
        scores[peer] = [
            score(scenario, reports[kind * size : (kind + 1) * size])
            for kind, scenario in enumerate(SCENARIOS)
        ]
    best = max(scores, key=lambda peer: merit(scores[peer]))
    for peer, own in scores.items():
        print_row(f"{peer} (best)" if peer == best else peer, *own)
    return best


def _score_histories(peers: Sequence[Peer]) -> None:
    if not _HISTORIES.exists():
        print(f"\nSkipped the real histories: there is no {_HISTORIES}")
        return
    histories = json.loads(_HISTORIES.read_text(encoding="utf-8"))
    series = [each["values"] for each in histories]
    labels = [[run for runs in each["labels"].values() for run in runs] for each in histories]
    ours = [our_reports([numbered_run(i, {}) for i in range(len(s))], [s])[0] for s in series]
    tools: list[list[Reports]] = [ours, *(peer.reports(series) for peer in peers)]
    print("\nLabels found + other reports, on real histories\n")
    print_header("History", "Runs", "Labels", "sgxbench", *map(str, peers))
    totals = np.zeros((len(tools), 2), dtype=int)
    for history, own, *reports in zip(histories, labels, *tools, strict=True):
        counts = [(found := labels_found(own, each), len(each) - found) for each in reports]
        totals += counts
        print_row(
            history["name"], len(history["values"]), len(own), *(f"{a} + {b}" for a, b in counts)
        )
    print_row(
        "All", sum(map(len, series)), sum(map(len, labels)), *(f"{a} + {b}" for a, b in totals)
    )


if __name__ == "__main__":
    main()
