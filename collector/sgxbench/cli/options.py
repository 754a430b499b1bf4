"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path

import click

from sgxbench.errors import UsageError, _refusing
from sgxbench.formats.times import DateOrder, parse_time
from sgxbench.host import _scratch as scratch
from sgxbench.operating._images import image_reference
from sgxbench.quantities import parse_number

_FILE = click.Path(path_type=Path, readable=False)
_file_option = partial(click.option, type=_FILE, metavar="FILE", show_envvar=True)

db_option = _file_option(
    "--db", envvar="SGXBENCH_DB", default="results/results.db", show_default=True, help="The store."
)

config_option = _file_option(
    "--config",
    envvar="SGXBENCH_CONFIG",
    help="What alerts, and further suites and releases.  [default: sgxbench.toml, if there is one]",
)

host_option = click.option("--host", metavar="H", help="Only this host.")


def _stored_name(context: click.Context, option: click.Parameter, host: str | None) -> str | None:
    if host is not None and not (host.strip() and host.isprintable()):
        raise UsageError(f"bad value {host!r} for --host: give a name of printable characters")
    return host and host.strip()


_own_name_option = click.option(
    "--host",
    metavar="NAME",
    envvar="SGXBENCH_HOST",
    show_envvar=True,
    callback=_stored_name,
    help="The host's name in the store.",
)

_cpus_option = click.option(
    "--cpus", metavar="COUNT|LIST", help="Use at most 4 CPUs, say, or only 0-3,8."
)

_image_option = click.option(
    "--image",
    metavar="REF",
    callback=lambda context, option, text: None if text is None else image_reference(text),
    help="Measure in this Docker image.  [default: the one that provisioning chose, if any]",
)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

level_option = click.option(
    "--level",
    metavar="LEVEL",
    help="Instruction set: baseline, avx2 or avx512.  [default: the host's highest]",
)

debug_enclave_option = click.option(
    "--debug-enclave", is_flag=True, help="Run debug enclaves, in which hardware counters work."
)


def _time(text: str, option: str, order: DateOrder | None = None) -> tuple[datetime, bool]:
    """In UTC, and whether it had a zone."""
    with _refusing(f"bad value {text!r} for {option}: expected ", ValueError):
        return parse_time(text, order)


def _seconds(text: str) -> float:
    if (seconds := parse_number(text)) is None or seconds <= 0:
        raise click.BadParameter(f"{text!r} is not a number of seconds above 0")
    return float(seconds)


timeout_option = click.option(
    "--timeout",
    "timeout_seconds",
    type=_seconds,
    metavar="SECONDS",
    help="When a repetition counts as hung.  "
    "[default: 120 s + 30 times its estimate, or a command's own]",
)


temporary_folder_option = click.option(
    "--temporary-folder",
    type=click.Path(exists=True, file_okay=False, writable=True, resolve_path=True),
    envvar=scratch.VARIABLE,
    show_envvar=True,
    metavar="DIR",
    help="Where benchmarks write their files.  [default: TMPDIR, or /tmp]",
)


def _measuring_options(command: Callable[..., object]) -> Callable[..., object]:
    counters = click.option(
        "--counters", is_flag=True, help="Also count cycles, instructions, cache and TLB misses."
    )
    command = timeout_option(temporary_folder_option(config_option(command)))
    return level_option(debug_enclave_option(counters(command)))
