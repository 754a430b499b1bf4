"""`sgxbench run`."""

from __future__ import annotations

import itertools
import signal
from pathlib import Path
from typing import Any

import click

from sgxbench._telling import gap_lines, say
from sgxbench.analysis.claimed_cases import _OUT_OF_TIME
from sgxbench.cli._facts import fact_option
from sgxbench.cli.options import (
    _cpus_option,
    _file_option,
    _measuring_options,
    _own_name_option,
    db_option,
    json_option,
)
from sgxbench.cli.tables import _print_json, print_table
from sgxbench.definitions.config import load_config
from sgxbench.definitions.experiments import _RUN_PROFILES
from sgxbench.errors import UsageError, WorkError
from sgxbench.host.environment import host_name
from sgxbench.quantities import counted, format_duration, format_size, parse_size
from sgxbench.records import RunResults
from sgxbench.running.planning._plan import RunPlan
from sgxbench.running.planning._preparation import Mode
from sgxbench.running.planning._request import Request, pack, plan_document, read_cases
from sgxbench.services._evaluating import SECONDS
from sgxbench.services._running import plan_run, run_experiments
from sgxbench.store import Store


def _size(text: str) -> int:
    # `4G`, as Docker and systemd write it, is `4GB`.
    size = parse_size(text) or parse_size(f"{text}B")
    if size is None or size < 1:
        raise click.BadParameter(f"{text!r} is not a size above 0, such as 4GB")
    return int(size)


@click.command()
@click.argument("suites", metavar="[SUITE]...", nargs=-1)
@click.option(
    "--profile", metavar="P", help=f"How large: {', '.join(_RUN_PROFILES)}.  [default: quick]"
)
@click.option("--setting", "settings", multiple=True, metavar="S", help="Run in these settings.")
@click.option(
    "--experiment", "experiments", multiple=True, metavar="NAME", help="Only these experiments."
)
@_file_option(
    "--cases",
    callback=lambda context, option, path: path and pack(read_cases(path)),
    help="Only the cases in this JSON list.",
)
@click.option(
    "--blocks", type=click.IntRange(1, 1000), metavar="N", help="Blocks, in place of the profile's."
)
@click.option(
    "--seconds",
    type=click.IntRange(1, 7 * 86400),
    metavar="N",
    help=f"How long the profile evaluation may take.  [default: {SECONDS}]",
)
@_cpus_option
@click.option(
    "--memory", "memory_bytes", type=_size, metavar="SIZE", help="Skip cases that need more."
)
@_measuring_options
@click.option("--tag", type=click.Choice(["sweep", "trial"]), help="Mark the run as not routine.")
@_own_name_option
@fact_option
@click.option("--resume", is_flag=True, help="Continue the host's latest unfinished run.")
@click.option(
    "--resume-or-start",
    is_flag=True,
    help="Continue an unfinished run with just these options, or else start one.",
)
@click.option("--dry-run", is_flag=True, help="Print the plan, and measure nothing.")
@json_option
@db_option
def run(
    db: Path,
    host: str | None,
    resume: bool,
    resume_or_start: bool,
    dry_run: bool,
    as_json: bool = False,
    config: Path | None = None,
    seconds: int | None = None,
    **options: Any,
) -> RunResults | None:
    """Run experiments, and store every sample.

    Sizes never shrink. A case that needs more CPUs, nodes or memory than the host, its cgroup or
    the case's NUMA node can give is stored as skipped, with the reason. `threads=all` is the
    usable physical cores of one node, or an equal number from each of `thread_nodes`. Threads
    take distinct cores before SMT siblings. A bare `--cpus 3` is a count, and `3-3` is CPU 3.

    A case that crashes, hangs or gives a wrong answer is stored as failed, and is not tried
    again in that run. Its earlier samples stay, the others go on, and the exit status is 1.
    Skips do not change the status, unless every case was skipped.

    The profile `evaluation` adds blocks to the claims that the host can test, until each is
    decided or `--seconds` are over. A claim takes the sizes of `quick` if those test it, and else
    the paper's. What time is left goes to two blocks of each experiment of `quick`, cheapest
    first. The profile `claims` leaves out what could give no verdict on this host, unless
    `--setting` or `--cases` asks for it.

    `--resume` measures only what is missing, with the options that the run began with. Other
    options choose among the unfinished runs, and only `--timeout` changes one. If the
    environment or an experiment has changed, or a CPU is gone, it says so and starts a new run.
    With only finished runs it does nothing.

    `--cases` takes a list of entries from the `cases` of `--dry-run --json`, and reads their
    `experiment`, `benchmark`, `params` and `setting`. The run keeps the list for `--resume`.
    """
    if as_json and not dry_run:
        raise UsageError("--json prints the plan, so it needs --dry-run")
    mode: Mode = "resume-or-start" if resume_or_start else "resume" if resume else "start"
    given = {key: sorted(set(v)) if isinstance(v, tuple) else v for key, v in options.items() if v}
    asked = db, host or host_name().strip(), Request(**given), mode, load_config(config), seconds
    stop_on_signals()
    if not dry_run and (stored := run_experiments(*asked)):
        _conclude(stored, db)
        return stored[0]
    if not (plan := plan_run(*asked) if dry_run else None):
        absent = "" if Store.exists(db) else ", which does not exist"
        say(f"nothing is left to resume in {str(db)!r}{absent}")
    if as_json:
        plan = plan or RunPlan((), ())
        for line in gap_lines(plan.gaps):
            say(line)
        _print_json(plan_document(plan.case_seconds, plan.modelled, plan.seconds))
    elif plan:
        _print_plan(plan)
    return None


def stop_on_signals() -> None:
    interrupt = signal.default_int_handler
    # SIGINT too, since a shell starts its background jobs with it ignored.
    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # It is ignored under nohup.
        signal.signal(signal.SIGHUP, interrupt)


def _print_plan(plan: RunPlan) -> None:
    rows = [["experiment", "settings", "cases", "blocks", "time", "memory"]]
    for name, batches in itertools.groupby(plan.batches, lambda batch: batch.experiment):
        part = RunPlan(tuple(batches), ())
        settings = ", ".join(sorted({batch.setting for batch in part.batches}))
        counts = len(part.case_seconds), len({batch.block for batch in part.batches})
        needs = format_duration(part.seconds), format_size(part.memory_bytes)
        rows.append([name, settings, *map(str, counts), *needs])
    print_table(rows)
    click.echo("\n".join(["", *gap_lines(plan.gaps), plan.totals]))


def _conclude(stored: list[RunResults], db: Path) -> None:
    samples, failures = 0, []
    for results in stored:
        count = sum(len(each.values) for each in results.samples)
        failed = [gap for gap in results.gaps if gap.kind == "failed"]
        noun = f"{results.run.source} sample".removeprefix("measured ")
        click.echo(
            f"run {results.run.uuid}: {counted(count, noun)} in {db}; "
            f"{counted(len(results.gaps) - len(failed), 'case')} skipped, {len(failed)} failed"
        )
        samples += count
        failures += failed
    if not samples and not failures:
        late = any(gap.reason == _OUT_OF_TIME for each in stored for gap in each.gaps)
        why = "the time was too short" if late else "every case was skipped"
        raise WorkError(f"nothing was measured, since {why}")
    if failures:
        lines = [f"{counted(len(failures), 'case')} failed; the rest are stored"]
        raise WorkError("\n".join(lines + gap_lines(failures)))
