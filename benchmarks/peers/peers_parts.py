"""What `peers.py` measures, and the targets to which it holds the tuned code."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, version

from peers_engines import ENGINES, SELECTIVITY, Answer, Tables, join_data, scan_data
from peers_host import Host, Written
from peers_outside import Peer
from peers_tables import (
    ROW_BYTES,
    Column,
    Contender,
    Report,
    Target,
    Unit,
    join_ceiling,
    scan_bound,
)
from peers_tpch import SQL, tpch_tables

from sgxbench.errors import UsageError, WorkError
from sgxbench.quantities import format_size

MB = 1 << 20
ROWS = Unit("rows/s", "M rows/s", lambda rows: rows / 1e6, 1)
BYTES = Unit("B/s", "GiB/s", lambda size: size / 2**30, 2)
QUERIES = Unit("1/s", "ms", lambda queries: 1000 / queries, 1)
JOINS = {"RHO": "join/rho", "PHT": "join/pht"}
TPCH_SCALE = 3
_UNLIKE = (
    "An engine's time is the whole call from Python, with planning and allocating. Ours leaves out "
    "allocating and clearing memory, and starting threads. Both start from data in memory."
)
_UNFILTERED = "Ours also leaves out turning a table that has no filter into a join's input."
# Our joins as the paper's figures run them.
INSTRUMENT: dict[str, Written] = {
    "RHO": {"variant": "unrolled"},
    "PHT": {"variant": "naive"},
    "MWAY": {},
    "INL": {"index": "existing"},
    "CrkJoin": {"partitions": "one-a-thread"},
}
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
    columns: Sequence[Column]

    def bytes(self, megabytes: int) -> int:
        return megabytes * MB // self.shrink

    def rows(self, megabytes: int) -> int:
        return self.bytes(megabytes) // ROW_BYTES

    def sides(self, build_mb: int, probe_mb: int) -> str:
        return f"{format_size(self.bytes(build_mb))} × {format_size(self.bytes(probe_mb))}"

    @property
    def join(self) -> dict[str, int]:
        return {"build_rows": self.rows(100), "probe_rows": self.rows(400)}

    def engines(self) -> dict[str, str]:
        """The title of each one's row, by its name."""
        try:
            return {name: f"{name} {version(name)}" for name in ENGINES if self.with_engines}
        except PackageNotFoundError as error:
            raise UsageError(f"{error.name} is missing: `make bench` installs it") from None


def joins(host: Host, choices: Choices) -> Report:
    rows: dict[str, Contender] = {}
    shapes = []
    for title, name, shape, least in (("RHO", "rho", "unrolled", 1), ("PHT", "pht", "naive", 3)):
        for keys, kind in (("dense", ""), ("sparse", ", sparse keys")):
            ours, papers = (f"{title} {variant}{kind}" for variant in ("tuned", shape))
            for row, variant in ((papers, shape), (ours, "tuned")):
                rows[row] = host.ours(
                    f"join/{name}", {**choices.join, "variant": variant, "keys": keys}
                )
            shapes.append(
                Target(f"{title} tuned ÷ {shape}{kind}", ours, papers, 1 if kind else least)
            )
    tuned, huge = "RHO tuned", "RHO tuned, huge pages"
    params: Written = {**choices.join, "variant": "tuned"}
    rows[huge] = host.ours("join/rho", {**params, "pages": "huge"})
    for level, at in _levels(host).items():
        rows[tuned + at] = host.ours("join/rho", params, level)
    bandwidth = partial(_bandwidth, host, choices, "")
    rows["Bandwidth ceiling"] = lambda c: join_ceiling(bandwidth("read", c), bandwidth("copy", c))
    peers = [peer for peer in choices.peers if peer.join == "rho"]
    rows |= _outside(host, choices, peers, taken=rows)

    paper = next((each.name for each in peers if (each.role, each.pages) == ("paper", "4k")), "?")
    targets = [
        *(
            Target(f"{tuned}{at} ÷ the authors' as in the paper", tuned + at, paper, 3.3)
            for at in _levels(host).values()
        ),
        *(
            Target(f"{ours} ÷ {each.name}", ours, each.name, 1.3 if each.role == "one-pass" else 0)
            for each in peers
            if each.name != paper and (ours := huge if each.pages == "huge" else tuned)
        ),
        Target("RHO tuned, ssbd ÷ plain", tuned, tuned, 0.95, against_plain=True),
        Target("RHO tuned ÷ the bandwidth ceiling", tuned, "Bandwidth ceiling"),
        *shapes,
    ]
    return Report(f"Joins of {choices.sides(100, 400)}", ROWS, rows, targets, _includes(peers))


def scans(host: Host, choices: Choices) -> Report:
    def bound(level: str, written: float, column: Column) -> float:
        # A bandwidth that has no part in the bound is not measured.
        speed = partial(_bandwidth, host, choices, level, column=column)
        read, write = (speed("read"), 1.0) if written <= 1 else (1.0, speed("write"))
        return scan_bound(written, read, speed("copy"), write)

    size = choices.bytes(COLUMN_MB)
    rows: dict[str, Contender] = {
        "Read bandwidth": partial(_bandwidth, host, choices, "", "read"),
        "Count": host.ours("scan/range", {"selectivity": SELECTIVITY, "bytes": size}),
    }
    targets = [Target("Count ÷ read bandwidth", "Count", "Read bandwidth", 0.95)]
    for level, at in _levels(host).items():
        for output, selectivity, megabytes in SCANS[bool(at) :]:
            scanned = choices.bytes(megabytes)
            title = f"To {output}, selectivity {selectivity}, {format_size(scanned)}{at}"
            params: Written = {"output": output, "selectivity": selectivity, "bytes": scanned}
            rows[title] = host.ours("scan/range", {**params, "variant": "tuned"}, level)
            # Of the 256 values, which are equally common, it selects 0 to the rounded one.
            written = 1 / 8 if output == "bitmap" else 8 * (round(255 * selectivity) + 1) / 256
            rows[f"Bound: {title}"] = partial(bound, level, written)
            least = 0.85 if level == "avx512" or output == "bitmap" else 0.75
            targets.append(Target(f"{title} ÷ its bound", title, f"Bound: {title}", least))
    return Report(f"Scans of 8-bit values, {format_size(size)} unless stated", BYTES, rows, targets)


def tpch(host: Host, choices: Choices) -> Report:
    scale = TPCH_SCALE / choices.shrink
    tables = partial(tpch_tables, scale)

    def ours(query: str, variant: str, column: Column) -> float:
        done = host.run(f"tpch/{query}", {"scale": scale, "variant": variant}, column)
        return 1 / done.metrics["time"]

    @cache
    def count(query: str) -> Answer:
        """Ours, which is checked row by row."""
        return (host.run(f"tpch/{query}", {"scale": scale}, choices.columns[0]).answer or 0,)

    rows: dict[str, Contender] = {}
    targets = []
    for query in SQL:
        others: dict[str, Contender] = {"unrolled": partial(ours, query, "unrolled")}
        for name, title in choices.engines().items():
            others[title] = partial(_engine, host, name, query, tables, partial(count, query), 1)
        tuned = f"{query.upper()} tuned"
        rows[tuned] = partial(ours, query, "tuned")
        for title, contender in others.items():
            rows[f"{query.upper()} {title}"] = contender
            targets.append(Target(f"Speed of {tuned} ÷ {title}", tuned, f"{query.upper()} {title}"))
    return Report(f"TPC-H at scale {scale:g}", QUERIES, rows, targets, [_UNLIKE, _UNFILTERED])


def instrument(host: Host, choices: Choices) -> Report:
    """Natively, on the most threads."""
    most = "plain", max(threads for _, threads in choices.columns)
    rows = {
        title: host.ours(f"join/{title.lower()}", {**choices.join, **params})
        for title, params in INSTRUMENT.items()
    }
    peers = {p.join: p for p in choices.peers if (p.role, p.pages) == ("paper", "4k")}
    theirs: dict[str, str] = {join: peer.name for join, peer in peers.items()}
    targets = [
        Target(f"{j} ÷ the authors'", j, theirs.get(j.lower(), "?"), 0.75, 1.25, most.__eq__)
        for j in INSTRUMENT
    ]
    rows |= _outside(host, choices, [*peers.values()], taken=rows)
    title = f"The paper's joins beside its authors', {choices.sides(100, 400)}"
    notes = ["These are timed only in plain.", *_includes([*peers.values()])]
    return Report(title, ROWS, rows, targets, notes)


def engines(host: Host, choices: Choices) -> Report:
    size = choices.bytes(COLUMN_MB)
    rows = {
        "RHO tuned": host.ours("join/rho", {**choices.join, "variant": "tuned"}),
        "Count": host.ours("scan/range", {"selectivity": SELECTIVITY, "bytes": size}),
    }
    cases = {
        "RHO tuned": ("join", partial(join_data, **choices.join), sum(choices.join.values())),
        "Count": ("count", partial(scan_data, size), size),
    }
    targets = []
    for ours, (query, make, amount) in cases.items():
        made = cache(make)
        tables, answer = (partial(lambda m, i: m()[i], made, i) for i in (0, 1))
        for name, title in choices.engines().items():
            theirs = f"{query.capitalize()}, {title}"
            rows[theirs] = partial(_engine, host, name, query, tables, answer, amount)
            targets.append(Target(f"{ours} ÷ {title}", ours, theirs))
    return Report("A join and a count beside general engines", ROWS, rows, targets, [_UNLIKE])


def sweep(host: Host, choices: Choices) -> Report:
    def extra(name: str, params: Written, input_rows: int, column: Column) -> float:
        return host.peak_bytes(name, params, column) / (input_rows * ROW_BYTES) - 1

    rows: dict[str, Contender] = {}
    speeds, memory, first = [], [], choices.columns[0][0]
    for build_mb, probe_mb, more in SWEEP:
        build, probe = choices.rows(build_mb), choices.rows(probe_mb)
        params: Written = {"build_rows": build, "probe_rows": probe, **more}
        case = ", ".join([choices.sides(build_mb, probe_mb), *(f"{k} {more[k]}" for k in more)])
        for title, name in JOINS.items():
            tuned, unrolled = f"{title} tuned, {case}", f"{title} unrolled, {case}"
            rows[unrolled] = host.ours(name, {**params, "variant": "unrolled"})
            rows[tuned] = host.ours(name, {**params, "variant": "tuned"})
            speeds.append(Target(f"{title} tuned ÷ unrolled, {case}", tuned, unrolled, 1))
            # No setting changes what is allocated, so it is measured and shown in one.
            peak = f"Extra memory ÷ input, {tuned}"
            rows[peak] = partial(extra, name, {**params, "variant": "tuned"}, build + probe)
            memory.append(Target(peak, peak, None, most=1.3, applies=lambda c: c[0] == first))
    return Report("Tuned against unrolled, by input", ROWS, rows, speeds + memory)


PARTS = {part.__name__: part for part in (joins, scans, tpch, instrument, engines, sweep)}
USUAL_PARTS = ("tpch", "scans", "instrument", "joins")


def _levels(host: Host) -> dict[str, str]:
    """The levels at which the tuned code is timed, and how a row's name says so."""
    return {host.level: "", **({"avx2": ", AVX2"} if host.level == "avx512" else {})}


def _bandwidth(host: Host, choices: Choices, level: str, access: str, column: Column) -> float:
    params: Written = {"bytes": choices.bytes(COLUMN_MB), "access": access}
    return host.ours("scan/bandwidth", params, level)(column)


def _outside(
    host: Host, choices: Choices, peers: Sequence[Peer], taken: dict[str, Contender]
) -> dict[str, Contender]:
    def measure(peer: Peer, column: Column) -> float:
        return peer.measure(column[0], host.cpus(column[1]), **choices.join)

    for name in {peer.name for peer in peers} & taken.keys():
        raise UsageError(f"{name!r} is one of our rows: give that peer another name")
    return {peer.name: partial(measure, peer) for peer in peers}


def _includes(peers: Sequence[Peer]) -> list[str]:
    return [f"The time of {peer.name}: {peer.includes}" for peer in peers]


def _engine(
    host: Host,
    name: str,
    query: str,
    tables: Callable[[], Tables],
    right: Callable[[], Answer],
    amount: int,
    column: Column,
) -> float:
    expected = right()
    seconds, answer = host.engine(name, tables, query, column)
    if answer != expected:
        raise WorkError(f"{name} answered {query} with {answer}, and not {expected}")
    return amount / seconds
