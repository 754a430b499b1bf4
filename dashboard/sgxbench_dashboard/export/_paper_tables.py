"""Lays out ratios, headline ratios and verdicts as tables for a paper."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sgxbench._keys import grouped_by
from sgxbench._settings import setting_named
from sgxbench.analysis.claims import _tally
from sgxbench.analysis.statistics import Estimate
from sgxbench.definitions import Catalogue
from sgxbench.records import Run
from sgxbench.services._paper import PaperView
from sgxbench.services._printing import Printout, Ratios
from sgxbench_dashboard.export._latex import Row, Table
from sgxbench_dashboard.pages._wording import interval, number
from sgxbench_dashboard.plotting._print_notes import as_sentences, labels_of, provenance, spelled

_ESTIMATE = (("Ratio", "right"), ("95% interval", "right"), ("n", "right"))
_SHORT = 12
_File = tuple[str, list[str], list[Table]]
"""Its name, the words that follow that, and its tables."""


def tables_of(printout: Printout, catalogue: Catalogue) -> Iterator[_File]:
    for name, own in printout.ratios().items():
        labels = labels_of([each.run for each in own], any(each.simulated for each in own))
        yield name, [*labels, "ratios"], [*map(_ratios, own)]
    yield from _headlines(printout.view)
    yield from _claims(printout.view, catalogue)


def _ratios(ratios: Ratios) -> Table:
    rows: list[Row] = [
        (row.panel, (row.x, row.series, *_cells(row.estimate))) for row in ratios.rows
    ]
    short = max(map(len, (ratios.x_title, *(row.x for row in ratios.rows)))) <= _SHORT
    columns = [(ratios.x_title, "left" if short else "wrapped"), ("Series", "wrapped"), *_ESTIMATE]
    if not any(row.x for row in ratios.rows):
        columns, rows = columns[1:], [(group, cells[1:]) for group, cells in rows]
    notes = (ratios.title, *_origin([ratios.run], ratios.simulated), ratios.conditions)
    heading = _heading(ratios.quantity, labels_of([ratios.run], ratios.simulated))
    return Table(heading, columns, rows, as_sentences([*notes, *ratios.notes]))


def _headlines(view: PaperView) -> Iterator[_File]:
    if not view.headlines:
        return
    runs, notes = [shown.reading.run for shown, _ in view.headlines], _Footnotes()
    labels = labels_of(runs, simulated=False)
    rows: list[Row] = [
        (
            f"{each.title}: {each.reads}",
            (each.conditions + notes.marks(*each.notes, _apart(run, runs)), *_cells(each.estimate)),
        )
        for run, (_, each) in zip(runs, view.headlines, strict=True)
    ]
    columns = (("Case", "wrapped"), *_ESTIMATE)
    sentences = as_sentences([*_origin(runs, simulated=False), *notes.texts])
    heading = _heading("Headline ratios", labels)
    yield "headlines", labels, [Table(heading, columns, rows, sentences)]


def _claims(view: PaperView, catalogue: Catalogue) -> Iterator[_File]:
    if not (tested := [each for each in view.verdicts.values() if each.estimate]):
        return
    runs, notes, rows = [each.run for each in tested], _Footnotes(), list[Row]()
    simulated = any(setting_named(s).simulated for each in tested for s in each.claim.settings)
    for name, own in grouped_by(tested, lambda each: each.claim.paper).items():
        paper = catalogue.papers[name]
        host = _unlike("the paper's host", view.differences_from(name))
        group = paper.citation + notes.marks(f"It ran on {paper.hardware}. {host}")
        for each in own:
            assert each.estimate
            sizes = _unlike("the paper", each.size_differences)
            doubt = f"Inconclusive: {each.reason}" if each.verdict == "inconclusive" else ""
            marks = notes.marks(sizes, doubt, each.claim.note, _apart(each.run, runs))
            cells = (each.claim.stated, *_cells(each.estimate), each.verdict)
            rows.append((group, (each.claim.ratio + marks, *cells)))
    columns = (("Claim", "wrapped"), ("Paper", "right"), *_ESTIMATE, ("Verdict", "left"))
    count = f"These results test {len(tested)} of the {len(catalogue.claims)} claims"
    several = any(len(each.claim.over) > 1 for each in tested)
    combined = "A mean or the lowest of several ratios combines their intervals" * several
    texts = [*_origin(runs, simulated), combined, f"{count}: {_tally(tested)}", *notes.texts]
    labels = labels_of(runs, simulated)
    heading = _heading("Published claims", labels)
    yield "claims", labels, [Table(heading, columns, rows, as_sentences(texts), letters_a_line=70)]


class _Footnotes:
    """Numbers each text when it is first used."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def marks(self, *texts: str) -> str:
        own = [self._numbers.setdefault(text, len(self._numbers) + 1) for text in texts if text]
        return f" (note{'s' * (len(own) > 1)} {', '.join(map(str, sorted(own)))})" if own else ""

    @property
    def texts(self) -> list[str]:
        return [f"Note {count}: {text}" for text, count in self._numbers.items()]


def _cells(estimate: Estimate) -> tuple[str, str, str]:
    return number(estimate.value), interval(estimate), str(estimate.n)


def _heading(title: str, labels: Sequence[str]) -> str:
    return f"{title}: {spelled(labels)}" if labels else title


def _unlike(what: str, differences: Sequence[str]) -> str:
    return f"Unlike {what}: {'; '.join(differences)}" if differences else ""


def _origin(runs: Sequence[Run], simulated: bool) -> list[str]:
    """The runs are of one source. The first stands for each row that names no other."""
    if runs[0].source == "imported":
        method = "Ratios of geometric means, with Welch intervals; n counts the smaller side"
    else:
        method = "Geometric means of ratios paired by block, with t intervals; n counts blocks"
    return [provenance(runs[0], simulated), method]


def _apart(run: Run, runs: Sequence[Run]) -> str:
    own, first = (provenance(each, simulated=False) for each in (run, runs[0]))
    return "" if own == first else f"From another run. {own}"
