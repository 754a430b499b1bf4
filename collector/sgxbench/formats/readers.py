"""Finds the files to import, and gives each to the reader of its format."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from sgxbench.definitions import Catalogue
from sgxbench.errors import UsageError, _refusing
from sgxbench.formats import csv_reader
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

SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")


class _Keys(BaseModel):
    benchmarks: Any = None
    results: Any = None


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
        except OSError as error:
            raise UsageError(f"cannot read {str(error.filename)!r}: {error.strerror}") from None
        results = [each for each in files if each.suffix.lower() in SUFFIXES]
        if not results:
            raise UsageError(
                f"there is no {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]} file in {str(path)!r}"
            )
        found += results
        others += len(files) - len(results)
    return list(dict.fromkeys(found)), others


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
        text = whole_text(lines)
        keys = validated(_Keys, text)
        if keys.benchmarks is not None:
            return read_google_benchmark(text, options)
        if keys.results is not None:
            return read_hyperfine(text, options)
        raise UsageError(
            "it is JSON, but not Google Benchmark's, hyperfine's, or an export with one run a line"
        )
    if header := find_header(head, csv_reader.is_header):
        return csv_reader.read_table(rows_under(header, lines), options)
    source = SourceFile(name, whole_text(lines), catalogue, options.host, options.microcode)
    if reading := read_authors(source):
        _require_exportable(reading)
        return reading
    raise UsageError(
        f"its columns are not those of the CSV table ({', '.join(csv_reader.NEEDED)}), or of a "
        "file that the EDBT 2025 authors' scripts write. From Google Benchmark or hyperfine, "
        "import the JSON, with nothing before its first {"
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
    count = len({results.run.host for results in reading.runs})
    notices = (f"{count} hosts of one file were all named {host}.",) if count > 1 else ()
    moved = cache(lambda series: replace(series, host=host))
    runs = tuple(
        each
        if each.run.host == host
        else replace(
            each,
            run=replace(each.run, host=host, uuid=renamed_uuid(each.run.uuid, host)),
            samples=options.park(Samples(moved(s.series), s.values) for s in each.samples),
        )
        for each in reading.runs
    )
    triage = tuple(replace(t, series=moved(t.series)) for t in reading.triage)
    # Findings of other runs are other findings, and two in one store cannot share a name.
    names = tuple(name for name in reading.names if name.series.host == host)
    return replace(reading, runs=runs, notices=notices, triage=triage, names=names)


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
        yield replace(each, run=replace(run, environment={**run.environment, **facts}))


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
