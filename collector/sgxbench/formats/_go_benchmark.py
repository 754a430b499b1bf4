"""The text of `go test -bench`, in the Go Benchmark Data Format (golang.org/issue/14313).

Each result line is one repetition, and each of its units a metric. A file is one run, so one in
which `goos`, `goarch`, `cpu` or `commit` changes is refused.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from sgxbench._units import _no_direction, base_unit, has_direction
from sgxbench.errors import UsageError
from sgxbench.formats.documents import Place
from sgxbench.formats.fields import checked_name
from sgxbench.formats.source import Options, Reading
from sgxbench.formats.tool_run import ToolRun
from sgxbench.records import Better, Case, Gap, Params

SIGN = re.compile(
    r"(?<![^\r\n])"
    r"(?:Benchmark\S*[ \t]+\d+[ \t]+[\d.]+[ \t]+\S+/|goos: \w+\s+goarch: |--- FAIL: Benchmark)"
)
_FACTS = ("goos", "goarch", "cpu", "commit")
_NAME = re.compile(r"Benchmark(?![a-z])\S*")
_CONFIGURATION = re.compile(r"([a-z]+):(?:\s+|$)(.*)")
_FAILURE = re.compile(r"--- FAIL: (Benchmark\S*)")
_METRICS = {"ns/op": ("time", "ns"), "MB/s": ("throughput", "MB/s")}
_BETTER: dict[str, Better] = {"better=higher": "higher", "better=lower": "lower"}


def add_result(
    run: ToolRun, case: Case, number: float, unit: str, place: Place, better: Better | None = None
) -> None:
    """One of a line's values. Its unit is all that says what was measured."""
    if not better and unit != "allocs/op" and not has_direction(base_unit(unit)[0]):
        run.notices.append(_no_direction(unit))
    metric, measure = _METRICS.get(unit, (unit, unit))
    run.add(case, metric, number, measure, place, better, may_be_zero=unit not in _METRICS)


def pairs(words: Sequence[str]) -> list[tuple[float, str]]:
    """Values with their units. Raises a ValueError if the words are anything else."""
    both = zip(words[::2], words[1::2], strict=True)
    return [(float(number), checked_name(unit)) for number, unit in both]


class _GoRun(ToolRun):
    """A place is a line's number."""

    def bad(self, place: Place, value: object, expected: object) -> UsageError:
        return UsageError(f"line {place[0]}: bad value {value!r:.200}: expected {expected}")

    def case(self, name: str, package: str, line: int) -> Case:
        # The name keeps its -N, since nothing tells GOMAXPROCS from the end of `Sort/size-100`.
        params = Params({"pkg": package} if package else {})
        experiment, setting = self.options.experiment or "go", self.options.setting or "plain"
        return Case(experiment, self.name(name, line), params, setting)

    def name(self, text: str, line: int) -> str:
        try:
            return checked_name(text)
        except ValueError as error:
            raise self.bad([line], text, error) from None


def read(text: str, options: Options) -> Reading:
    run, lines = _GoRun("Go", text, options), re.split(r"\r\n|\r|\n", text)
    results, better = dict(_results(run, lines)), dict(_directions(lines))
    suffixes = {re.sub(r".*?(-\d+|)$", r"\1", name, count=1) for name, _ in results.values()}
    # A benchmark that fails on its first call is reported without the suffix of its results.
    suffix = suffixes.pop() if len(suffixes) == 1 else ""
    facts: dict[str, str] = {}
    package = ""
    for number, line in enumerate(lines, 1):
        if number in results:
            name, values = results[number]
            for value, unit in values:
                case = run.case(name, package, number)
                add_result(run, case, value, unit, [number], better.get(unit))
        elif failure := _FAILURE.search(line):
            case = run.case(failure[1].removesuffix(suffix) + suffix, package, number)
            run.leave_out(Gap(case, "failed", "go test reported FAIL"))
        elif (match := _CONFIGURATION.match(line)) and match[1] in ("pkg", *_FACTS):
            key, fact = match[1], match[2].strip() and run.name(match[2], number)
            if key == "pkg":
                package = fact
            elif facts.setdefault(key, fact) != fact:
                raise run.bad([number], fact, f"the {key} {facts[key]!r}, since a file is one run")
    return run.reading(None, None, facts, {})


def _results(
    run: ToolRun, lines: Sequence[str]
) -> Iterator[tuple[int, tuple[str, list[tuple[float, str]]]]]:
    """By line. What a benchmark prints comes between its name and its values, and splits them."""
    name = ""
    for number, line in enumerate(lines, 1):
        words = line.split()
        if named := _NAME.match(line):
            name = words.pop(0)
        if not (name and len(words) > 1 and words[0].isdecimal()):
            continue
        is_timed = "ns/op" in words
        try:
            values = pairs(words[1:])
        except ValueError:
            if is_timed:
                raise run.bad([number], line, "iterations, then values with units") from None
            continue
        if named or is_timed:
            yield number, (name, values)
            name = ""


def _directions(lines: Sequence[str]) -> Iterator[tuple[str, Better]]:
    """From benchstat's metadata, such as `Unit hit-rate better=higher`."""
    for words in (line.split() for line in lines if line.startswith("Unit ")):
        yield from ((words[1], _BETTER[word]) for word in words[2:] if word in _BETTER)
