"""`sgxbench verify`."""

from __future__ import annotations

import json
from datetime import datetime, timezone
from pathlib import Path

import click

from sgxbench.attestation.quotes import BadCollateralError, RejectedError, verify_quote
from sgxbench.cli.options import _file_option, _time, db_option, json_option
from sgxbench.errors import UsageError, _refusing
from sgxbench.formats.times import NO_ZONE
from sgxbench.services._verifying import run_named, verify_stored
from sgxbench.small_files import read_small
from sgxbench.store import Store


@click.command()
@_file_option("--quote", help="A binary DCAP quote.")
@_file_option("--collateral", help="Collateral, in dcap-qvl's JSON.")
@click.option("--run", metavar="RUN", help="A stored run, by its UUID or the start of it.")
@click.option(
    "--at",
    metavar="TIME",
    help="When the collateral must be valid.  [default: now; for stored collateral, its time]",
)
@json_option
@db_option
def verify(
    quote: Path | None,
    collateral: Path | None,
    run: str | None,
    at: str | None,
    as_json: bool,
    db: Path,
) -> None:
    """Check a DCAP quote, or a stored run's, offline.

    With `--run` it also checks the run's digest and MRENCLAVE. The JSON has `status`,
    `advisories`, `mrenclave`, `report_data` and `at`.

    The exit status is 0 for an authentic, unrevoked quote, whatever its advisories. It is 1 for
    any other, and for a run with no quote: `status` is then `Rejected`, with a `reason`.
    """
    time, zoned = (None, True) if at is None else _time(at, "--at")
    if not zoned:
        click.echo(NO_ZONE, err=True)
    lists = _read(collateral).decode("utf-8-sig", errors="replace") if collateral else None
    try:
        if run is not None and quote is None:
            with Store.open(db) as store:
                results = run_named(store, run)
            subject = f"run {results.run.uuid}"
            verified = verify_stored(results, lists, time)
        elif run is None and quote and lists is not None:
            subject = f"the quote {str(quote)!r}"
            verified = verify_quote(_read(quote), lists, time or datetime.now(timezone.utc))
        else:
            raise UsageError("give either --quote FILE and --collateral FILE, or --run RUN")
    except RejectedError as error:
        if collateral and isinstance(error, BadCollateralError):
            raise UsageError(f"bad --collateral {str(collateral)!r}: {error}") from None
        if as_json:
            click.echo(json.dumps({"status": "Rejected", "advisories": [], "reason": str(error)}))
        raise RejectedError(f"{subject} does not verify: {error}") from None
    valid = verified.at.isoformat(timespec="seconds")
    if as_json:
        written = {"report_data": verified.report_data.hex(), "at": valid}
        click.echo(json.dumps(vars(verified) | written))
        return
    click.echo(f"{subject} verifies, by collateral that was valid at {valid}")
    click.echo(f"TCB status  {verified.status}: {verified.meaning}")
    click.echo(f"advisories  {', '.join(verified.advisories) or 'none'}")
    click.echo(f"MRENCLAVE   {verified.mrenclave}")
    if run is not None:
        click.echo("That enclave measured in the run, whose samples and facts are as quoted.")


def _read(path: Path) -> bytes:
    with _refusing(f"cannot read {str(path)!r}: ", OSError):
        return read_small(path)
