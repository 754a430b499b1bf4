"""What `peers.py` measures, and the targets to which it holds the tuned code."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import PackageNotFoundError, version

from peers_engines import ENGINES, SELECTIVITY, join_data, scan_data
from peers_outside import Peer
from peers_rounds import Contender, Host, Written
from peers_tables import ROW_BYTES, Column, Report, Target, Unit, join_ceiling, scan_bound

from sgxbench.errors import UsageError
from sgxbench.quantities import format_size

MB = 1 << 20
ROWS = Unit("rows/s", "M rows/s", 1e6, 0)
BYTES = Unit("B/s", "GiB/s", 1 << 30, 2)
JOINS = {"RHO": "join/rho", "PHT": "join/pht"}
ON_PAGES = {"4k": "", "huge": ", huge pages"}
COLUMN_MB = 512
# The output, the selectivity, and the column's size in MB.
SCANS = (
    ("bitmap", 0.01, COLUMN_MB),
    ("row-ids", 0.01, COLUMN_MB),
    ("row-ids", 0.1, COLUMN_MB),
    ("row-ids", 0.5, 128),
    ("row-ids", 1, 128),
)
# The build and probe sides in MB, and what else differs from the defaults.
SWEEP: tuple[tuple[int, int, Written], ...] = (
    (1, 100, {}),
    (10, 100, {}),
    (100, 100, {}),
    (1024, 400, {}),
    (25, 100, {"skew": 0.5}),
    (25, 100, {"skew": 1}),
    (25, 100, {"skew": 1.5}),
    (25, 100, {"keys": "sparse"}),
)


@dataclass(frozen=True)
class Choices:
    with_engines: bool
    peers: Sequence[Peer]
    shrink: int

    def bytes(self, megabytes: int) -> int:
        return megabytes * MB // self.shrink

    def rows(self, megabytes: int) -> int:
        return self.bytes(megabytes) // ROW_BYTES

    def sides(self, build_mb: int, probe_mb: int) -> str:
        return f"{format_size(self.bytes(build_mb))} × {format_size(self.bytes(probe_mb))}"

    def engines(self) -> dict[str, str]:
        """The title of each one's row, by its name."""
        try:
            return {name: f"{name} {version(name)}" for name in ENGINES if self.with_engines}
        except PackageNotFoundError as error:
            raise UsageError(f"{error.name} is missing: `make bench` installs it") from None


def joins(host: Host, choices: Choices) -> Report:
    build, probe = choices.rows(100), choices.rows(400)
    sides: Written = {"build_rows": build, "probe_rows": probe}
    contenders = {
        f"{title} {variant}": host.ours(name, {**sides, "variant": variant})
        for title, name in JOINS.items()
        for variant in ("naive", "unrolled", "tuned")
    }
    tuned, huge = "RHO tuned", "RHO tuned, huge pages"
    contenders[huge] = host.ours("join/rho", {**sides, "variant": "tuned", "pages": "huge"})
    data = partial(join_data, build, probe)
    for name, title in choices.engines().items():
        contenders[title] = host.engine(name, build + probe, data)

    def outside(peer: Peer, column: Column) -> float:
        return peer.measure(column[0], host.cpus(column[1]), build, probe)

    for peer in choices.peers:
        if peer.name in contenders:
            raise UsageError(f"{peer.name!r} is one of our rows: give that peer another name")
        contenders[peer.name] = partial(outside, peer)
    report = Report(f"Joins of {choices.sides(100, 400)}", ROWS, list(contenders))
    for pages in ON_PAGES:
        contenders |= _bandwidths(host, choices, pages, "read", "copy")
    report.samples = host.interleave("joins", contenders)
    for pages, on in ON_PAGES.items():
        needed = [_bandwidth(access, pages) for access in ("read", "copy")]
        _derive(report, host, f"Bandwidth ceiling{on}", join_ceiling, needed)

    role = {(peer.role, peer.pages): peer.name for peer in choices.peers}
    paper, one_pass = role.get(("paper", "4k"), ""), role.get(("one-pass", "4k"), "")
    one_pass_huge = role.get(("one-pass", "huge"), "")
    ceiling = "Bandwidth ceiling, huge pages"
    report.targets = [
        Target("RHO tuned ÷ the authors' as in the paper", tuned, paper, 2.5),
        Target("RHO tuned ÷ the authors' one pass", tuned, one_pass, 1.3),
        Target("RHO tuned ÷ the authors' one pass, huge pages", huge, one_pass_huge, 1.3),
        Target("RHO tuned, ssbd ÷ plain", tuned, tuned, 0.9, against_plain=True),
        Target("RHO tuned ÷ the bandwidth ceiling, huge pages", huge, ceiling, 0.35, threads=1),
        Target("PHT tuned ÷ naive", "PHT tuned", "PHT naive", 2.5),
        *(Target(f"{j} tuned ÷ unrolled", f"{j} tuned", f"{j} unrolled", 1) for j in JOINS),
        *(Target(f"RHO tuned ÷ {title}", tuned, title) for title in choices.engines().values()),
    ]
    report.notes = [f"The time of {peer.name}: {peer.includes}" for peer in choices.peers]
    return report


def scans(host: Host, choices: Choices) -> Report:
    size = choices.bytes(COLUMN_MB)
    written: dict[str, float] = {}

    def scan(title: str, output: str, selectivity: float, scanned: int, column: Column) -> float:
        params: Written = {"output": output, "selectivity": selectivity, "bytes": scanned}
        done = host.run("scan/range", {**params, "variant": "tuned"}, column)
        assert done.answer is not None
        written[title] = 1 / 8 if output == "bitmap" else 8 * done.answer / scanned
        return done.metrics["throughput"]

    accesses = ("read", "copy", "write")
    contenders = _bandwidths(host, choices, "4k", *accesses)
    contenders["Count"] = host.ours("scan/range", {"selectivity": SELECTIVITY, "bytes": size})
    data = partial(scan_data, size)
    for name, title in choices.engines().items():
        contenders[f"Count, {title}"] = host.engine(name, size, data)
    targets = [Target("Count ÷ read bandwidth", "Count", _bandwidth("read", "4k"), 0.95)]
    for output, selectivity, megabytes in SCANS:
        scanned = choices.bytes(megabytes)
        title = f"To {output}, selectivity {selectivity}, {format_size(scanned)}"
        contenders[title] = partial(scan, title, output, selectivity, scanned)
        targets.append(Target(f"{title} ÷ its bound", title, f"Bound: {title}", 0.85))
    targets += [Target(f"Count ÷ {e}", "Count", f"Count, {e}") for e in choices.engines().values()]

    heading = f"Scans of 8-bit values, {format_size(size)} unless stated"
    samples = host.interleave("scans", contenders)
    report = Report(heading, BYTES, list(contenders), samples, targets)
    needed = [_bandwidth(access, "4k") for access in accesses]
    for title in filter(written.__contains__, contenders):
        _derive(report, host, f"Bound: {title}", partial(scan_bound, written[title]), needed)
    return report


def sweep(host: Host, choices: Choices) -> Report:
    report = Report("Tuned against unrolled, by input", ROWS)
    memory = []
    for build_mb, probe_mb, more in SWEEP:
        build, probe = choices.rows(build_mb), choices.rows(probe_mb)
        params: Written = {"build_rows": build, "probe_rows": probe, **more}
        case = ", ".join([choices.sides(build_mb, probe_mb), *(f"{k} {more[k]}" for k in more)])
        contenders = {
            f"{title} {variant}, {case}": host.ours(name, {**params, "variant": variant})
            for title, name in JOINS.items()
            for variant in ("unrolled", "tuned")
        }
        report.rows += contenders
        report.samples |= host.interleave(case, contenders)
        for title, name in JOINS.items():
            tuned, unrolled = f"{title} tuned, {case}", f"{title} unrolled, {case}"
            if not host.wants(tuned):
                continue
            report.targets.append(Target(f"{title} tuned ÷ unrolled, {case}", tuned, unrolled, 1))
            # No setting changes what is allocated, so it is measured and shown in one.
            extra = f"Extra memory ÷ input, {tuned}"
            for threads in {threads for _, threads in host.columns}:
                columns = [column for column in host.columns if column[1] == threads]
                peak = host.peak_bytes(name, {**params, "variant": "tuned"}, columns[0])
                report.samples[extra, columns[0]] = [peak / ((build + probe) * ROW_BYTES) - 1]
            memory.append(Target(extra, extra, None, 1.3, at_most=True))
    report.targets += memory
    return report


PARTS = {"joins": joins, "scans": scans, "sweep": sweep}


def _bandwidth(access: str, pages: str) -> str:
    return f"{access.capitalize()} bandwidth{ON_PAGES[pages]}"


def _bandwidths(host: Host, choices: Choices, pages: str, *accesses: str) -> dict[str, Contender]:
    params: Written = {"bytes": choices.bytes(COLUMN_MB), "pages": pages}
    return {
        _bandwidth(access, pages): host.ours("scan/bandwidth", {**params, "access": access})
        for access in accesses
    }


def _derive(
    report: Report, host: Host, name: str, formula: Callable[..., float], needed: Sequence[str]
) -> None:
    """Adds a row that follows, round by round, from measured ones."""
    report.rows.append(name)
    for column in host.columns:
        rows = [report.samples.get((each, column), []) for each in needed]
        if all(rows):
            report.samples[name, column] = list(map(formula, *rows))
