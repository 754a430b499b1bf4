"""The `sgxbench` command: it finds subcommands, and turns failures into exit statuses."""

from __future__ import annotations

import errno
import io
import os
import sys
from importlib import metadata
from typing import Any, NoReturn

import click

from sgxbench.errors import UsageError, WorkError

_GROUP = "sgxbench.commands"
_OWN = {
    "doctor": "sgxbench.cli._checking:doctor",
    "hardware-check": "sgxbench.cli._checking:hardware_check",
    "list": "sgxbench.cli.listing:list_",
    "measure": "sgxbench.cli.measure:measure",
    "ratio": "sgxbench.cli._ratio:ratio",
    "run": "sgxbench.cli.run:run",
    "claims": "sgxbench.cli.claims:claims",
    "summary": "sgxbench.cli._summary:summary_",
    "import": "sgxbench.cli.importing:import_",
    "regressions": "sgxbench.cli.regressions:regressions",
    "compare": "sgxbench.cli.compare:compare",
    "triage": "sgxbench.cli.triage:triage",
    "curate": "sgxbench.cli._curating:curate",
    "demo": "sgxbench.cli.demo:demo",
    "export": "sgxbench.cli._copying:export",
    "backup": "sgxbench.cli._copying:backup",
    "push": "sgxbench.cli._copying:push",
    "releases": "sgxbench.cli._releases:releases",
    "verify": "sgxbench.cli.verify:verify",
    "nightly": "sgxbench.cli.nightly:nightly",
    "notify": "sgxbench.cli._notify:notify",
    "sweep": "sgxbench.cli._rebooting:sweep",
    "confirm": "sgxbench.cli._rebooting:confirm",
}


class _Commands(click.Group):
    """Imports a command only when it is used, since some need SciPy or Flask."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_OWN, *sorted(metadata.entry_points(group=_GROUP).names)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _OWN:
            entries = [metadata.EntryPoint(cmd_name, _OWN[cmd_name], _GROUP)]
        else:
            entries = list(metadata.entry_points(group=_GROUP, name=cmd_name))
        command: click.Command | None = entries[0].load() if entries else None
        return command

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
        except UsageError as error:
            _leave(str(error), 2)
        except WorkError as error:
            _leave(str(error), 1)
        except KeyboardInterrupt as interrupt:
            _leave(str(interrupt) or "interrupted", 130)
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise  # Click ends quietly when the reader has gone, as after `| head`.
            _drop_unwritten_output()
            target = repr(str(error.filename)) if error.filename else "the output"
            full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            advice = ". Free some space, and try again" if full else ""
            _leave(f"cannot use {target}: {error.strerror or error}{advice}", 1)
        return result


def _leave(message: str, status: int) -> NoReturn:
    click.echo(f"sgxbench: {message}", err=True)
    sys.exit(status)


def _drop_unwritten_output() -> None:
    # Python would try it again on exit, and print a second complaint.
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="sgxbench")
def main() -> None:
    """Measures what Intel SGXv2 costs a database.

    Results go to standard output, and progress to standard error. The exit status is 0 when the
    work is done, 1 if it failed, 2 for bad usage or input, and 130 if it was interrupted.

    \b
    SGXBENCH_DB       The store, in place of --db
    SGXBENCH_CONFIG   The configuration, in place of --config
    SGXBENCH_SUITES   Folders of your own suites, with : between them
    SGXBENCH_HOST     The host's lasting name, where no --host is given
    SGXBENCH_TOKEN    The secret for writes to a dashboard, in printable ASCII
    SGXBENCH_URL      The dashboard to which nightly pushes and messages link
    SGXBENCH_NOTIFY   Apprise's URLs for messages, with spaces between them
    SGXBENCH_TMPDIR   Where benchmarks write their files
    SGXBENCH_DRIVERS  A folder of drivers, in place of the installed ones
    SGXBENCH_LOCK     Held while measuring, by default /tmp/sgxbench.lock.
                      Containers on one host must share it. Sweeps and
                      provisioning heed only the default
    """
