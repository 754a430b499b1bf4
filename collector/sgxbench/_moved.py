"""Where each released module and name has gone. `_forwarding` keeps the old imports working.

When you move or retire something that a release had, add one line, and leave nothing behind:

    "sgxbench.old": "sgxbench._new",                # a module, or a package with all its modules
    "sgxbench.old:first second": "sgxbench._new",   # some names, even if `old` is still there
    "sgxbench.old:before": "sgxbench._new:after",   # a name that changed
    "sgxbench.old:unused": "sgxbench._released.old",

The most exact line wins, so a module that went to several places has a line for the whole and one
for each exception. What the product has no use for goes into `sgxbench._released` or
`sgxbench_dashboard._released`, and its callers get a DeprecationWarning. The product itself imports
everything from its real place. `tests/released` fails while a line is missing or leads nowhere.
"""

MOVED: dict[str, str] = {
    # The collector
    "sgxbench.analysis.changes.detection:is_routine": "sgxbench.analysis._history:is_night",
    "sgxbench.analysis.comparison.choice": "sgxbench._released.choice",
    "sgxbench.analysis.comparison.equivalence:MOST_RUNS": "sgxbench.analysis.comparison._forecast",
    "sgxbench.analysis.comparison.outcomes": "sgxbench.analysis.comparison._estimates",
    "sgxbench.analysis.comparison.outcomes:outcome_of": "sgxbench.analysis.comparison._weighing",
    "sgxbench.cli.sweep:NOT_RESTORED": "sgxbench.cli._rebooting",
    "sgxbench.cli.compare:escaped": "sgxbench.cli._comparison_text",
    # The dashboard
    "sgxbench_dashboard.release_costs:Cell LEAST_RUNS Shift": "sgxbench_dashboard._map_cells",
}
