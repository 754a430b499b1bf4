"""Checks `sgxbench ratio` on commands: its times beside hyperfine's, and its intervals."""

from __future__ import annotations

import json
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path

import click

from sgxbench.analysis.statistics import paired_ratio
from sgxbench.definitions._typed import typed_benchmark
from sgxbench.running.planning._request import Request
from sgxbench.services._documents.ratios import RatioDocument
from sgxbench.services._ratios import plan_pairing

_RUNS = 3


def _ratio(words: Sequence[str], sides: int, blocks: int) -> RatioDocument:
    benchmark = typed_benchmark(words, {}, None, None, None, None)
    request = Request(settings=("plain",) * sides, blocks=blocks)
    with redirect_stderr(StringIO()):
        pairing = plan_pairing(benchmark, {}, None, request, "")
        pairing.measure(None, 0, None)
    return pairing.documents()[-1]


def _hyperfine(words: Sequence[str]) -> float:
    with tempfile.NamedTemporaryFile() as file:
        options = "--shell=none", f"--runs={_RUNS}", "--style=none", f"--export-json={file.name}"
        subprocess.run(["hyperfine", *options, " ".join(words)], check=True, capture_output=True)
        return float(json.loads(Path(file.name).read_text())["results"][0]["median"])


def _beside_hyperfine(words: Sequence[str], rounds: int) -> str:
    ours, theirs = {}, {}
    for turn in range(rounds):
        ours[turn] = statistics.median(_ratio(words, 1, _RUNS).samples)
        theirs[turn] = _hyperfine(words)
    found = paired_ratio(ours, theirs)
    assert found
    times = (1000 * statistics.median(each.values()) for each in (ours, theirs))
    return (
        f"{words[0]}: {next(times):.2f} ms, and hyperfine {next(times):.2f} ms: "
        f"ratio {found.value:.3f} ({found.low:.3f} to {found.high:.3f})"
    )


@click.command(help=__doc__)
@click.option("--rounds", default=60, show_default=True, help="Turns with hyperfine, or 0.")
@click.option(
    "--tries", default=100, show_default=True, help="Ratios of a command to itself, or 0."
)
@click.option("--blocks", default=10, show_default=True, help="Blocks in each try.")
def main(rounds: int, tries: int, blocks: int) -> None:
    if rounds and not shutil.which("hyperfine"):
        raise click.UsageError("install hyperfine, or give --rounds 0")
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(bytes(25 << 20))
        busy = ["md5sum", file.name]
        for words in [["sleep", "0.05"], busy] * bool(rounds):
            click.echo(_beside_hyperfine(words, rounds))
        intervals = [_ratio(busy, 2, blocks).interval for _ in range(tries)]
    covered = sum(each is not None and each[0] <= 1 <= each[1] for each in intervals)
    if tries:
        click.echo(f"md5sum against itself, {blocks} blocks: {covered} of {tries} intervals hold 1")


if __name__ == "__main__":
    main()
