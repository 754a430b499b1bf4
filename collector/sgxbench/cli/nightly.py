"""`sgxbench nightly`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click
from platformdirs import user_data_path

from sgxbench._telling import gap_lines, say
from sgxbench.analysis.changes._change import LEAST_RUNS
from sgxbench.analysis.changes.findings import Finding
from sgxbench.cli import job_summary
from sgxbench.cli._copying import push
from sgxbench.cli._facts import fact_option
from sgxbench.cli.options import _FILE, _file_option, _image_option, config_option
from sgxbench.cli.regressions import _remarks, change_row, findings_summary
from sgxbench.cli.run import run, stop_on_signals
from sgxbench.definitions.config import load_config
from sgxbench.errors import UsageError, WorkError
from sgxbench.host.environment import host_name
from sgxbench.operating._container import Container
from sgxbench.operating.declared import DECLARED, read_declared
from sgxbench.quantities import counted
from sgxbench.records import RunResults
from sgxbench.services._messages.nights import Night
from sgxbench.services._messages.wording import of_finding, one_line
from sgxbench.services._nightly import (
    drift_from,
    is_retired,
    measure_in,
    nights_and_findings,
    reach_suites,
    require_enclave,
)
from sgxbench.services._tracking import Tracker
from sgxbench.store import Store

DRIFTED, NOT_PUSHED = 3, 4
_FINDINGS, _ROWS = 10, 10
_IMAGE = ("image_digest", "image_commit")
_HEADER = ("change", "95% interval", "", "scope", "setting", "benchmark", "metric", "case")


@click.command()
@click.argument("suites", metavar="[SUITE]...", nargs=-1)
@click.option("--profile", default="quick", show_default=True, metavar="P", help="As for run.")
@click.option(
    "--push", "url", envvar="SGXBENCH_URL", show_envvar=True, metavar="URL", help="The dashboard."
)
@click.option(
    "--declared", type=_FILE, default=DECLARED, show_default=True, help="What the host should be."
)
@click.option(
    "--host", envvar="SGXBENCH_HOST", show_envvar=True, metavar="NAME", help="As for run."
)
@click.option("--fail", is_flag=True, help="Exit with 1 while a regression is open.")
@fact_option
@click.option("--counters", is_flag=True, help="As for run.")
@_image_option
@job_summary.summary_option
@config_option
@_file_option(
    "--db",
    envvar="SGXBENCH_DB",
    default=lambda: user_data_path("sgxbench") / "nightly.db",
    help="The lasting store.  [default: ~/.local/share/sgxbench/nightly.db]",
)
def nightly(
    suites: tuple[str, ...],
    profile: str,
    url: str | None,
    declared: Path,
    host: str | None,
    fail: bool,
    summary: Path | None,
    config: Path | None,
    db: Path,
    image: str | None = None,
    facts: Mapping[str, str] | None = None,
    counters: bool = False,
) -> None:
    """Check this host against its declared state, measure, push, and sum up the findings.

    \b
    Exit status:
    0  Measured, and pushed if a dashboard was named
    1  The run or a case failed, a host declared to have SGX measured no
       enclave, or with --fail a regression is open
    2  Bad usage, no declared state, an image that cannot be started, or a
       suite that the container lacks
    3  The host has drifted, and was not measured
    4  Measured, but not pushed. The runs are kept
    """
    host = (host or host_name()).strip()
    tracker = Tracker(configured := load_config(config))
    if container := Container.chosen(image, db, config):
        stop_on_signals()
    # With an image, a host that was never provisioned has all that it needs.
    if checked := not image or declared != Path(DECLARED) or declared.exists():
        read_declared(declared)
    job_summary.append(summary, [job_summary.heading(f"Nightly run of {host}")])

    def tell(*lines: str) -> None:
        say("\n  ".join(lines))
        job_summary.append(summary, [job_summary.bullets(lines)])

    @contextmanager
    def recording() -> Iterator[None]:
        try:
            yield
        except (WorkError, UsageError) as error:
            tell(f"No dashboard will learn why, since that could not be stored: {error}")

    status, night = 0, Night(db, host)
    if not checked:
        tell(f"No drift can be seen, since there is no {declared}")
    try:
        seen = container.facts() if container else None
        if checked and (differences := drift_from(declared, seen)):
            tell("Nothing was measured, since the host is not in its declared state:", *differences)
            status = DRIFTED
            with recording():
                night.record_drift(differences, seen)
        else:
            reach_suites(container, configured, suites)
            words = [f"--fact={name}={value}" for name, value in (facts or {}).items()]
            words += ["--counters"] * counters
            words += [f"--profile={profile}", f"--host={host}", "--", *suites]
            last: RunResults = (
                measure_in(container, db, *words)
                if container
                else _invoke(run, f"--db={db}", *[f"--config={config}"] * bool(config), *words)
            )
            details = last.run.details
            image_lines = [f"{name}: {details[name]}" for name in _IMAGE if name in details]
            tell(f"Measured the {profile} profile into {db}", *image_lines)
            if remarks := [*last.run.warnings, *gap_lines(last.gaps)]:
                tell("Its warnings and skips:", *remarks)
            if checked:
                require_enclave(declared, last)
    except (WorkError, UsageError) as error:
        tell(f"The run failed: {error}")
        status = 2 if isinstance(error, UsageError) else 1
        # A mistyped option makes no store.
        if status == 1 or db.exists():
            with recording():
                night.record_failure(str(error))
    except KeyboardInterrupt:
        # GitHub leaves a cancelled job some seconds. If they do not do, the next night pushes.
        if url:
            say("interrupted: pushing what was measured. Ctrl-C again skips that")
            with suppress(WorkError, UsageError, KeyboardInterrupt):
                _invoke(push, f"--db={db}", "--", url)
        raise
    if not Store.exists(db):
        raise click.exceptions.Exit(status)

    if url:
        try:
            _invoke(push, f"--db={db}", "--", url)
            tell("The dashboard has every run")
        except (WorkError, UsageError) as error:
            tell(f"The push failed: {error}", f"The runs stay in {db}; the next night sends them")
            status = status or NOT_PUSHED
    else:
        tell("Nothing was pushed, since neither --push nor SGXBENCH_URL names a dashboard")

    if is_retired(db, host):
        tell("This host is retired, so neither its drift nor its findings fail the night")
        status = 0 if status == DRIFTED else status
    nights, findings = nights_and_findings(db, host, tracker)
    if nights < LEAST_RUNS and not findings:
        outcome = f"A change needs {LEAST_RUNS} runs to show, and there are {nights} so far."
    else:
        outcome = findings_summary(findings)
    click.echo(outcome)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        for finding in [each for each in findings if each.open][:_FINDINGS]:
            message = of_finding(finding)
            click.echo(job_summary._warning(one_line(message.title), map(one_line, message.lines)))
    job_summary.append(summary, [outcome, *_markdown(findings)])
    raise click.exceptions.Exit(status or int(fail and any(finding.open for finding in findings)))


def _invoke(command: click.Command, *words: str) -> Any:
    with command.make_context(command.name, list(words)) as context:
        return command.invoke(context)


def _markdown(findings: Sequence[Finding]) -> Iterator[str]:
    """Open ones first, then the newest."""
    for finding in sorted(findings, key=lambda each: not each.open)[:_FINDINGS]:
        yield job_summary.heading(f"{finding.status}: {finding.what}", 3)
        since = f"Finding {finding.id} ({finding.run.source}), since {finding.time.date()}"
        yield job_summary.bullets([f"{since}: {finding.why}", *_remarks(finding)])
        yield job_summary.table(_HEADER, map(change_row, finding.entries[:_ROWS]))
        if len(finding.entries) > _ROWS:
            yield f"And {len(finding.entries) - _ROWS} more series."
    if len(findings) > _FINDINGS:
        yield f"`sgxbench regressions` lists {counted(len(findings) - _FINDINGS, 'more finding')}."
