"""`sgxbench doctor`: what this host is, and what it can measure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict

import click

from sgxbench.cli.options import json_option
from sgxbench.cli.tables import _print_json, print_table
from sgxbench.host.sgx_errors import Symptom, explain
from sgxbench.quantities import counted, format_size
from sgxbench.running import drivers
from sgxbench.services._diagnosing import Diagnosis, SgxSupport, diagnose


@click.command()
@click.option(
    "--explain",
    "symptom",
    is_flag=False,
    flag_value="all",
    default=None,
    metavar="[SYMPTOM]",
    help="Give the cause and the fix of an SGX error, such as 0x2006, or of all known ones.",
)
@json_option
def doctor(symptom: str | None, as_json: bool) -> None:
    """Show this host's facts, limits, SGX, settings and warnings."""
    if symptom is not None:
        _explain(explain(symptom), as_json)
        return
    diagnosis = diagnose()
    if as_json:
        _print_json(asdict(diagnosis))
    else:
        _print(diagnosis)


def _explain(symptoms: list[Symptom], as_json: bool) -> None:
    if as_json:
        rows = [{"name": s.name, "seen": s.seen, "cause": s.cause, "fix": s.fix} for s in symptoms]
        _print_json(rows)
        return
    for symptom in symptoms:
        click.secho(symptom.seen, bold=True)
        print_table([("cause", symptom.cause), ("fix", symptom.fix)], indent="  ")


def _fact_rows(environment: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    shown = drivers._without_each_suite(environment)
    if suites := len(environment) - len(shown):
        shown["suite_code"] += f" (--json also has that of each of {counted(suites, 'suite')})"
    for name, value in shown.items():
        for index, line in enumerate(value.splitlines()):
            yield "" if index else name, line


def _sgx_rows(sgx: SgxSupport | None) -> Iterator[tuple[str, str]]:
    if sgx is None:
        yield "cpu", "unknown, since no driver runs to ask it"
        return
    # Once SGX is absent or off, the later checks fail too, and their fixes would mislead.
    names = list(sgx.checks)
    for last in ("sgx1", "cpu"):
        if sgx.checks[last].problem:
            names = [*names[: names.index(last) + 1], "sdk"]
    for name in names:
        check = sgx.checks[name]
        yield name, f"{check.found} ({check.problem})" if check.problem else check.found
        if name == "epc":
            for node, size in sgx.epc_bytes_by_node.items():
                yield "", f"{format_size(size)} on node {node}"


def _print(diagnosis: Diagnosis) -> None:
    limits = diagnosis.limits
    sections = {
        f"Facts of {diagnosis.host}": list(_fact_rows(diagnosis.environment)),
        "Limits": [
            ("usable CPUs", str(len(limits.cpus))),
            ("CPU quota", f"{limits.cpu_quota:g} CPUs" if limits.cpu_quota else "none"),
            ("free memory", format_size(limits.memory_bytes) if limits.memory_bytes else "unknown"),
            ("instruction sets", ", ".join(diagnosis.levels) or "unknown"),
        ],
        "SGX": list(_sgx_rows(diagnosis.sgx)),
        "Settings": [
            (name, "can run" if setting.available else f"cannot run: {setting.reason}")
            for name, setting in diagnosis.settings.items()
        ],
    }
    for heading, rows in sections.items():
        click.secho(heading, bold=True)
        print_table(rows, indent="  ")
        click.echo()
    click.secho("Warnings", bold=True)
    for warning in diagnosis.warnings or ("none",):
        click.echo(f"  {warning}")
