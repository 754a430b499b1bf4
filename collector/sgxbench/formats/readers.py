"""Finds the files to import, and gives each to the reader of its format."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, RootModel, ValidationError

from sgxbench.definitions import Catalogue
from sgxbench.errors import UsageError, _refusing
from sgxbench.formats import (
    _action_history,
    _go_benchmark,
    _measure_json,
    _pytest_benchmark,
    csv_reader,
)
from sgxbench.formats._delimited import HEADER_WITHIN_LINES, find_header, rows_under
from sgxbench.formats._jsonl import parse_jsonl
from sgxbench.formats.authors.reader import read_authors
from sgxbench.formats.documents import validated
from sgxbench.formats.fields import LARGEST_WHOLE, is_blank
from sgxbench.formats.google_benchmark import read_google_benchmark
from sgxbench.formats.hyperfine import read_hyperfine
from sgxbench.formats.releases import load_releases
from sgxbench.formats.source import (
    Options,
    Reading,
    SourceFile,
    open_lines,
    renamed_uuid,
    whole_text,
)
from sgxbench.microcode.revisions import readings_of, settled, spelled
from sgxbench.records import Run, RunResults, Samples
from sgxbench.store._curation import Curated

SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")
_MAYBE_RESULTS = (".js", ".txt", ".bench", ".out")
"""Most files with these suffixes hold no results, so one in a folder must show that it does."""
_KNOWN = f"""These are read:
  the CSV table, with the columns {", ".join(csv_reader.NEEDED)}
  the JSON Lines of `sgxbench export`, and the JSON of `sgxbench measure --json`
  the JSON of Google Benchmark, hyperfine and pytest-benchmark, with nothing before its first {{
  the text of `go test -bench`
  github-action-benchmark's data.js
  the CSV files that the EDBT 2025 authors' scripts write"""


class _Keys(BaseModel):
    benchmarks: Any = None
    context: Any = None
    machine_info: Any = None
    results: Any = None
    entries: Any = None
    last_update: Any = Field(default=None, alias="lastUpdate")
    benchmark: Any = None
    samples: Any = None


class _Ratio(BaseModel):
    setting: Any
    ratio: Any
    interval: Any


class _Ratios(RootModel[list[_Ratio]]):
    root: list[_Ratio] = Field(min_length=1, fail_fast=True)


def find_files(paths: Sequence[Path]) -> tuple[list[Path], int]:
    """The named files and the results in the named folders, and how many others those hold."""
    found: list[Path] = []
    others = 0
    for path in paths:
        try:
            if not path.is_dir():
                found.append(path)
                continue
            files = list(_walk(path))
            results = list(filter(_holds_results, files))
        except OSError as error:
            raise UsageError(f"cannot read {str(error.filename)!r}: {error.strerror}") from None
        if not results:
            raise UsageError(
                f"there is no {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]} file in {str(path)!r}, "
                "and no data.js or output of `go test -bench`"
            )
        found += results
        others += len(files) - len(results)
    return list(dict.fromkeys(found)), others


def _holds_results(path: Path) -> bool:
    if path.suffix.lower() not in _MAYBE_RESULTS:
        return path.suffix.lower() in SUFFIXES
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        start = file.read(2**20)
    return bool(_action_history.START.match(start) or _go_benchmark.SIGN.search(start))


def read_file(path: Path, catalogue: Catalogue, options: Options) -> Reading:
    """Raises a UsageError that names the file, unless all of it can be read."""
    with _refusing(f"cannot import {str(path)!r}: "):
        with open_lines(path) as lines:
            reading = _read(path.name, lines, catalogue, options)
        runs = tuple(_settled(reading.runs, options))
    return replace(reading, runs=runs, notices=(*reading.notices, *_unused(options, runs)))


def _read(name: str, lines: Iterator[str], catalogue: Catalogue, options: Options) -> Reading:
    """The content says which format it is, whatever the name."""
    head: list[str] = []
    for line in lines:
        head.append(line)
        if len(head) == HEADER_WITHIN_LINES or len(line) > 2**16:
            break
    lines = chain(head, lines)
    first = next((line.strip() for line in head if line.strip()), "")
    if first.startswith("{"):
        if re.search(r'"sgxbench"\s*:\s*\d', first):
            return _renamed(parse_jsonl(lines, options.park), options)
        return _read_json(whole_text(lines), catalogue, options)
    if _action_history.START.match(first):
        return _action_history.read(whole_text(lines), options)
    if header := find_header(head, csv_reader.is_header):
        return csv_reader.read_table(rows_under(header, lines), options)
    text = whole_text(lines)
    if reading := read_authors(SourceFile(name, text, catalogue, options.host, options.microcode)):
        _require_exportable(reading)
        return reading
    if _go_benchmark.SIGN.search(text):
        return _go_benchmark.read(text, options)
    with suppress(ValidationError):
        _Ratios.model_validate_json(text)
        raise UsageError(
            "it is the output of `sgxbench ratio --json`, which is not imported. To keep what a "
            "ratio measures, use `sgxbench ratio --store`"
        )
    raise UsageError(f"it is in no format that is known. {_KNOWN}")


def _read_json(text: str, catalogue: Catalogue, options: Options) -> Reading:
    try:
        keys = validated(_Keys, text)
    except UsageError as error:
        raise UsageError(f"{error}. {_KNOWN}") from None
    if keys.benchmarks is not None and keys.context is not None:
        return read_google_benchmark(text, options)
    if keys.benchmarks is not None and keys.machine_info is not None:
        return _pytest_benchmark.read(text, options)
    if _are_commands(keys.results):
        return read_hyperfine(text, options)
    if keys.entries is not None and keys.last_update is not None:
        return _action_history.read(text, options)
    if keys.benchmark is not None and keys.samples is not None:
        return _measure_json.read(text, catalogue, options)
    raise UsageError(f"it is JSON, but in no format that is known. {_KNOWN}")


def _are_commands(results: object) -> bool:
    return isinstance(results, list) and any(
        isinstance(each, dict) and "command" in each for each in results
    )


def _require_exportable(reading: Reading) -> None:
    """The authors' parameters are worked out from several cells, so no one cell's check holds."""
    for params in {each.series.case.params for run in reading.runs for each in run.samples}:
        for name, value in params.items():
            if not isinstance(value, str) and abs(value) > LARGEST_WHOLE:
                raise UsageError(f"its {name} is {value!s:.30}, which is beyond 64 bits")


def _renamed(reading: Reading, options: Options) -> Reading:
    if (host := options.host) is None:
        return reading
    curated = Curated(sorted(reading.curation, key=lambda record: record.time))

    def stays(name: str) -> bool:
        return curated.host(name) == host

    count = len({curated.host(results.run.host) for results in reading.runs})
    notices = (f"{count} hosts of one file were all named {host}.",) if count > 1 else ()
    moved = cache(lambda series: series if stays(series.host) else replace(series, host=host))
    runs = tuple(
        each
        if stays(each.run.host)
        else replace(
            each,
            run=replace(each.run, host=host, uuid=renamed_uuid(each.run.uuid, host)),
            samples=options.park(Samples(moved(s.series), s.values) for s in each.samples),
        )
        for each in reading.runs
    )
    triage = tuple(replace(t, series=moved(t.series)) for t in reading.triage)
    # Findings of other runs are other findings, and two in one store cannot share a name.
    names = tuple(name for name in reading.names if stays(name.series.host))
    curation = [*curated.of(host)] if any(stays(each.run.host) for each in reading.runs) else []
    curation += (
        replace(each, host=host, subject=each.subject and renamed_uuid(each.subject, host))
        for each in curated._standing("exclude", "include", "note")
        if not stays(each.host)
    )
    return replace(
        reading, runs=runs, notices=notices, triage=triage, names=names, curation=tuple(curation)
    )


def revisions_by_host(runs: Iterable[Run]) -> defaultdict[str, set[int]]:
    """Those that are written so as to leave no doubt."""
    known: defaultdict[str, set[int]] = defaultdict(set)
    for run in runs:
        if len(readings := readings_of(run.environment.get("microcode", ""))) == 1:
            known[run.host].update(readings)
    return known


def _settled(runs: Sequence[RunResults], options: Options) -> Iterator[RunResults]:
    """With each revision in one spelling. An export's own runs keep theirs."""
    in_file = revisions_by_host(each.run for each in runs)
    anywhere = {number for numbers in in_file.values() for number in numbers}
    released = {release.revision for release in load_releases().all}
    given, meant = options.microcode, readings_of(options.microcode or "")
    for each in runs:
        run, own = each.run, each.run.environment.get("microcode")
        if own is not None and run.steering.format is not None:
            stored = options.revisions.get(run.host, ())
            own = settled(own, meant, in_file[run.host], stored, anywhere, released)
        if given and own and not is_blank(own) and spelled(own) != given:
            raise UsageError(f"it gives the microcode {own!r}, and --microcode gives {given!r}")
        facts = {"microcode": fact} if (fact := given or own) else {}
        facts |= dict(_further_facts(run, options))
        yield replace(each, run=replace(run, environment={**run.environment, **facts}))


def _further_facts(run: Run, options: Options) -> Iterator[tuple[str, str]]:
    for name, given in options.facts.items():
        own = run.environment.get(name, "")
        abridged = name == "commit" and re.fullmatch(r"[0-9a-f]{4,}", given)
        if is_blank(own):
            yield name, given
        elif own != given and not (abridged and own.startswith(given)):
            raise UsageError(f"it gives the {name} {own!r}, and --fact gives {given!r}")


def _unused(options: Options, runs: Sequence[RunResults]) -> Iterator[str]:
    for option in ("time", "experiment", "setting"):
        cases = (samples.series.case for each in runs for samples in each.samples)
        found = (each.run for each in runs) if option == "time" else cases
        if (given := getattr(options, option)) and any(getattr(e, option) != given for e in found):
            yield f"--{option} was not applied where a file or its format settles the {option}."


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _walk(path)
        elif path.is_file():
            yield path
