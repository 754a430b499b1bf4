"""The CSV files of the EDBT 2025 paper's artifact: one module for each family of layouts.

Rows that differ are never one series: one that departs from its figure's case gets a parameter,
mostly `authors_…`, that says how. Files and rows that feed no figure go to experiments named
`authors-…`, and kernels that we lack to benchmarks named `authors/…`. A renamed file is placed
by its rows, and refused if they fit no experiment or several.

Left out are hardware counters, sums of phases, a query's single steps, and phases that a join
does not have.
"""
