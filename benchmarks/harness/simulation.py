"""Shows that the enclave's harness adds no cost: kernels in sim against plain, in shuffled pairs.

Needs a build with the SGX SDK. It says nothing about SGX.
"""

from __future__ import annotations

import random
import statistics

import click

from sgxbench.definitions import load_catalogue
from sgxbench.services._measuring import measure_case

CASES = (
    ("join/rho", {"variant": "unrolled"}),
    ("scan/range", {"bytes": "512MB"}),
)


@click.command(help=__doc__)
@click.option("--pairs", default=15, show_default=True)
def main(pairs: int) -> None:
    benchmarks = load_catalogue().benchmarks
    for name, written in CASES:
        benchmark = benchmarks[name]
        ratios = []
        for _ in range(pairs):
            speed = {}
            for setting in random.sample(("plain", "sim"), 2):
                done = measure_case(
                    benchmark, benchmark.resolve(written), setting, 1, None, False, None
                )
                speed[setting] = done.measurements[0].metrics["throughput"]
            ratios.append(speed["sim"] / speed["plain"])
        click.echo(
            f"{name} {written}: simulated ÷ plain throughput is {statistics.median(ratios):.3f}, "
            f"the median of {pairs} pairs from {min(ratios):.2f} to {max(ratios):.2f}"
        )


if __name__ == "__main__":
    main()
