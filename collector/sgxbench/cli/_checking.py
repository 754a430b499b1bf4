"""`sgxbench doctor` and `hardware-check`: what this host is, and what it can measure."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any

import click

from sgxbench.cli.options import json_option
from sgxbench.cli.tables import _print_json, print_table
from sgxbench.definitions import load_catalogue
from sgxbench.errors import WorkError
from sgxbench.host.sgx_errors import explain
from sgxbench.quantities import counted, format_size
from sgxbench.running import drivers
from sgxbench.services._diagnosing import diagnose
from sgxbench.services._hardware_check import HardwareCheck

_COLOURS = {"pass": "green", "fail": "red", "skip": "yellow"}


@click.command()
@click.option(
    "--explain",
    "symptom",
    is_flag=False,
    flag_value="all",
    default=None,
    metavar="[SYMPTOM]",
    help="Give the cause and the fix of a pasted SGX error, a code such as 0x2006, or all.",
)
@json_option
def doctor(symptom: str | None, as_json: bool) -> None:
    """Show this host's facts, limits, SGX, settings and warnings."""
    if symptom is None:
        (_print_json if as_json else _print)(diagnose())
    elif as_json:
        keys = ("name", "seen", "cause", "fix")
        _print_json([{key: getattr(each, key) for key in keys} for each in explain(symptom)])
    else:
        headings: dict[tuple[str, str], list[str]] = {}
        for each in explain(symptom):
            headings.setdefault((each.cause, each.fix), []).append(each.seen)
        for (cause, fix), seen in headings.items():
            _print_section("\n".join(seen), [("cause", cause), ("fix", fix)])


def _print_section(heading: str, rows: Iterable[Sequence[str]]) -> None:
    click.secho(heading, bold=True)
    print_table(list(rows), indent="  ")


def _fact_rows(environment: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    shown = drivers._without_each_suite(environment)
    if suites := len(environment) - len(shown):
        shown["suite_code"] += f" (--json also has that of each of {counted(suites, 'suite')})"
    for name, value in shown.items():
        for index, line in enumerate(value.splitlines()):
            yield "" if index else name, line


def _sgx_rows(sgx: Mapping[str, Any] | None) -> Iterator[tuple[str, str]]:
    if sgx is None:
        yield "cpu", "unknown, since no driver runs to ask it"
        return
    # Once SGX is absent or off, the later checks fail too, and their fixes would mislead.
    off = next((name for name in ("cpu", "sgx1") if sgx["checks"][name]["problem"]), None)
    names = list(sgx["checks"])
    for name in [*names[: names.index(off) + 1], "sdk"] if off else names:
        check = sgx["checks"][name]
        yield name, f"{check['found']} ({check['problem']})" if check["problem"] else check["found"]
        if name == "epc":
            for node, size in sgx["epc_bytes_by_node"].items():
                yield "", f"{format_size(size)} on node {node}"


def _print(diagnosis: Mapping[str, Any]) -> None:
    cpus, quota, memory = itemgetter("cpus", "cpu_quota", "memory_bytes")(diagnosis["limits"])
    sections: dict[str, Iterable[Sequence[str]]] = {
        f"Facts of {diagnosis['host']}": _fact_rows(diagnosis["environment"]),
        "Limits": [
            ("usable CPUs", str(len(cpus))),
            ("CPU quota", f"{quota:g} CPUs" if quota else "none"),
            ("free memory", format_size(memory) if memory else "unknown"),
            ("instruction sets", ", ".join(diagnosis["levels"]) or "unknown"),
        ],
        "SGX": _sgx_rows(diagnosis["sgx"]),
        "Settings": [
            (name, "can run" if setting["available"] else f"cannot run: {setting['reason']}")
            for name, setting in diagnosis["settings"].items()
        ],
    }
    for heading, rows in sections.items():
        _print_section(heading, rows)
        click.echo()
    _print_section("Warnings", [[warning] for warning in diagnosis["warnings"] or ["none"]])


@click.command("hardware-check")
@click.option("--rehearse", is_flag=True, help="Run the points in simulation, which needs no SGX.")
def hardware_check(rehearse: bool) -> None:
    """Try on this host what simulation cannot show.

    Each point passes, fails or is skipped. The exit status is 1 if any failed.
    """
    if rehearse:
        click.echo("This is a rehearsal in the SDK's simulation. It shows nothing about SGX.")
    failures = 0
    for outcome in HardwareCheck(load_catalogue(), "sim" if rehearse else "sgx").outcomes():
        result = click.style(outcome.result.upper(), fg=_COLOURS[outcome.result])
        click.echo(f"{result}  {outcome.point}: {outcome.detail}")
        failures += outcome.result == "fail"
    if failures:
        program = "sgxbench-container" if drivers._measures_in_container() else "sgxbench"
        raise WorkError(f"{counted(failures, 'point')} failed: see `{program} doctor`")
