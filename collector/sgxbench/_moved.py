"""Reads `_moved.txt`, the table of where each released module and name has gone."""

# Every start reads it, so it is in a form that needs no parser to be imported.
with open(__file__.rpartition(".")[0] + ".txt", encoding="utf-8") as _table:  # noqa: PTH123
    _lines = [line.strip() for line in _table if line.strip() and not line.startswith("#")]
MOVED: dict[str, str] = dict(line.split(" -> ") for line in _lines)
