"""Measures plain against itself, and counts how often a ratio's 95% interval covers 1.

Each side of each block is a fresh process that runs every case, in shuffled order, as in a run.
"""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

import click

from sgxbench._telling import say
from sgxbench.analysis.statistics import paired_ratio
from sgxbench.definitions import load_catalogue
from sgxbench.host._lock import host_lock
from sgxbench.host.limits import read_limits
from sgxbench.host.topology import read_topology
from sgxbench.records import Case, Value
from sgxbench.running.drivers import Target, choose_level, describe
from sgxbench.running.planning._job import Job
from sgxbench.running.planning._resources import bound, place
from sgxbench.running.process import patience_seconds
from sgxbench.running.settings import Settings

CASES: dict[str, dict[str, Value]] = {
    "join/rho": {"build_rows": "2MB", "probe_rows": "8MB", "threads": "all"},
    "join/pht": {"build_rows": "2MB", "probe_rows": "8MB"},
    "join/histogram": {"rows": "16MB"},
    "scan/range": {"bytes": "16MB"},
    "oltp/mix": {"pairs": 20_000, "operations": 50_000},
    "calls/one": {"count": 50_000, "threads": 1},
}
BLOCKS = (2, 3, 5, 10)


def _jobs(settings: Settings) -> Iterator[Job]:
    catalogue, resources = load_catalogue(), bound(read_topology(), read_limits())
    with settings.driver("plain") as driver:
        for name, written in CASES.items():
            benchmark = catalogue.benchmarks[name]
            placement = place(benchmark, benchmark.resolve(written), resources)
            needs = driver.needs(benchmark, placement.params, placement.cpus)
            yield Job(Case("", name, placement.params, "plain"), benchmark, placement, needs, 2**30)


def _covered(settings: Settings, jobs: Sequence[Job], blocks: int) -> Iterator[tuple[str, bool]]:
    values: dict[tuple[str, int], dict[int, float]] = defaultdict(dict)
    for block in range(blocks):
        order = random.sample(jobs, len(jobs))
        for side in random.sample((0, 1), 2):
            with settings.driver("plain") as driver:
                for job in order:
                    metrics = driver.run(job, patience_seconds(job.needs)).metrics
                    values[job.benchmark.name, side][block] = metrics[job.benchmark.headline]
    for name in CASES:
        ratio = paired_ratio(values[name, 0], values[name, 1])
        assert ratio
        yield name, (ratio.low or 0) <= 1 <= (ratio.high or 0)


@click.command(help=__doc__)
@click.option("--rounds", default=20, show_default=True, help="Each gives 24 intervals.")
def main(rounds: int) -> None:
    settings = Settings(Target(choose_level(describe(), None)))
    jobs = list(_jobs(settings))
    groups: dict[str, list[bool]] = {name: [] for name in (*CASES, *map(str, BLOCKS), "all")}
    with host_lock(say):
        for blocks in BLOCKS * rounds:
            for name, covered in _covered(settings, jobs, blocks):
                for group in (name, str(blocks), "all"):
                    groups[group].append(covered)
    for name, found in groups.items():
        title = f"{name} blocks" if name.isdigit() else name
        click.echo(f"{title}: {sum(found)} of {len(found)} cover 1 ({sum(found) / len(found):.1%})")


if __name__ == "__main__":
    main()
