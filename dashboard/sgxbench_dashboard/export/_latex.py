"""Text and tables as LaTeX: in ASCII, for any engine and font encoding."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_OPENING = (
    r"% Written by sgxbench figures. It needs \usepackage{booktabs,tabularx}.",
    r"\par\begingroup\footnotesize\raggedright",
    r"\setlength{\tabcolsep}{4pt}\setlength{\parskip}{0pt}",
)
_COLUMN_TYPES = {"wrapped": r">{\raggedright\arraybackslash}X", "left": "l", "right": "r"}
# A tabular cannot break across pages, and a longtable cannot stand in two columns.
_MOST_LINES = 48

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma "
    "sigma tau upsilon phi chi psi omega"
)
_MATH = {
    **{chr(0x3B1 + at): "\\" * (name != "o") + name for at, name in enumerate(_GREEK.split())},
    "µ": r"\mu", "Δ": r"\Delta", "Σ": r"\Sigma", "Ω": r"\Omega", "÷": r"\div", "×": r"\times",
    "−": "-", "±": r"\pm", "·": r"\cdot", "→": r"\rightarrow", "≤": r"\leq", "≥": r"\geq",
    "≈": r"\approx", "²": "^2", "³": "^3", "°": r"^\circ",
}  # fmt: skip
_COMMANDS = {
    "\\": "textbackslash", "^": "textasciicircum", "~": "textasciitilde", "<": "textless",
    ">": "textgreater", "|": "textbar", "`": "textasciigrave", "–": "textendash",
    "—": "textemdash", "\u2018": "textquoteleft", "’": "textquoteright", "“": "textquotedblleft",
    "”": "textquotedblright", "…": "dots", "ß": "ss", "æ": "ae", "Æ": "AE", "ø": "o", "Ø": "O",
    "œ": "oe", "Œ": "OE", "ł": "l", "Ł": "L", "\u0131": "i",
}  # fmt: skip
_SPELLINGS = {
    **{each: f"\\{each}" for each in "#$%&{}_"},
    **{each: f"${name}$" for each, name in _MATH.items()},
    **{each: f"\\{name}{{}}" for each, name in _COMMANDS.items()},
    # After the end of a row or a rule, these would be read as its options.
    **{each: f"{{{each}}}" for each in "[]*"},
    # The default encoding has no straight quote outside this font, and babel may make it active.
    '"': r"\texttt{\char34}",
}
_ACCENTS = {
    "\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u",
    "\u0307": ".", "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0327": "c",
}  # fmt: skip

Row = tuple[str, Sequence[str]]
"""Its group, whose name stands above the group's first row, and its cells."""


@dataclass(frozen=True)
class Table:
    """All of it is text."""

    heading: str
    columns: Sequence[tuple[str, str]]
    """Each one's title, and `wrapped`, `left` or `right`."""
    rows: Sequence[Row]
    notes: Sequence[str]
    letters_a_line: int = 20
    """About how many a wrapped cell holds, at the width that the table is meant for."""


def escaped(text: str) -> str:
    """One line that prints as the text. A character that pdfLaTeX lacks shows its code point."""
    line = "".join(map(_character, unicodedata.normalize("NFC", " ".join(text.split()))))
    # Doubled, these are ligatures.
    line = re.sub(r"([-',])(?=\1)", r"\1\\kern0pt{}", line)
    return re.sub(r"(/|\\_)(?=\w{4})", r"\1\\allowbreak{}", line)


def _character(each: str) -> str:
    if each in _SPELLINGS or " " <= each <= "~":
        return _SPELLINGS.get(each, each)
    letter, *marks = list(unicodedata.normalize("NFD", each))
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(each):04X}{{]}}"


def paragraph(sentences: Sequence[str]) -> str:
    return "".join(f"{escaped(each)}\n" for each in sentences)


def document_part(tables: Sequence[Table]) -> str:
    """For `\\input`, in a float or outside one. It is as wide as the line."""
    lines = [*_OPENING]
    for table in tables:
        for rows in _pieces(table.rows, table.letters_a_line):
            lines += [*_tabular(table, rows), r"\par\vspace{3pt}"]
        lines.append(paragraph(table.notes) + r"\par\medskip")
    return "\n".join([*lines, r"\endgroup", ""])


def _pieces(rows: Sequence[Row], letters_a_line: int) -> Iterator[Sequence[Row]]:
    start = lines = 0
    for at, (group, cells) in enumerate(rows):
        height = 1 + max(map(len, cells)) // letters_a_line
        height += bool(group) and (at == 0 or group != rows[at - 1][0])
        if lines and lines + height > _MOST_LINES:
            yield rows[start:at]
            start, lines = at, 0
        lines += height
    yield rows[start:]


def _tabular(table: Table, rows: Sequence[Row]) -> Iterator[str]:
    def across(font: str, text: str) -> str:
        span = rf"\multicolumn{{{len(table.columns)}}}{{@{{}}p{{\linewidth}}@{{}}}}"
        return rf"{span}{{\raggedright\{font}{{{escaped(text)}}}}} \tabularnewline"

    def row(cells: Sequence[str]) -> str:
        return " & ".join(map(escaped, cells)) + r" \\"

    types = "".join(_COLUMN_TYPES[kind] for _, kind in table.columns)
    yield rf"\begin{{tabularx}}{{\linewidth}}{{@{{}}{types}@{{}}}}"
    yield from (r"\toprule", across("textbf", table.heading))
    yield from (row([title for title, _ in table.columns]), r"\midrule")
    last = ""
    for at, (group, cells) in enumerate(rows):
        if group != last:
            yield from [r"\addlinespace"] * bool(at)
            yield across("textit", last := group)
        yield row(cells)
    yield from (r"\bottomrule", r"\end{tabularx}")
