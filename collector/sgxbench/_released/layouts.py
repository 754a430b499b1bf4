"""The columns of the authors' files, which `formats/authors/layouts.toml` now lists."""

from sgxbench.formats.authors.sheet import _NAMES

TIMES = "timemicrosec cpucycles"
JOINS, TPCH, SCANS, HISTOGRAMS, MEMORY = (
    tuple(_NAMES[family]["layouts"])
    for family in ("joins", "tpch", "scans", "histograms", "memory")
)
JOINS_OPTIONAL = _NAMES["joins"]["optional"]
HISTOGRAMS_OPTIONAL = _NAMES["histograms"]["optional"]
