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
    "sgxbench.analysis.changes.documents": "sgxbench._released.documents",
    "sgxbench.analysis.claims:claim_document": "sgxbench._released.documents",
    "sgxbench.analysis.comparison.documents": "sgxbench._released.documents",
    "sgxbench.analysis.chart_parts:Point": "sgxbench.analysis.chart_parts:ChartPoint",
    "sgxbench.analysis.charts:Point": "sgxbench.analysis.chart_parts:ChartPoint",
    "sgxbench.analysis.comparison.choice": "sgxbench._released.choice",
    "sgxbench.analysis.comparison.equivalence:MOST_RUNS": "sgxbench.analysis.comparison._forecast",
    "sgxbench.analysis.comparison.outcomes": "sgxbench.analysis.comparison._estimates",
    "sgxbench.analysis.vocabulary:HARDWARE_SETTINGS NATIVE_SETTINGS SIMULATION": "sgxbench._released.settings",
    "sgxbench.analysis.comparison.outcomes:outcome_of": "sgxbench._released.comparison",
    "sgxbench.analysis.comparison.equivalence:Rulings rule": "sgxbench._released.comparison",
    "sgxbench.analysis.comparison.results:Verdict": "sgxbench.analysis.comparison.results:_Safety",
    "sgxbench.analysis.comparison.sides:Kind": "sgxbench.analysis.comparison.sides:_SideKind",
    "sgxbench.analysis.comparison.sides:Origin": "sgxbench.analysis.comparison.sides:_HostSource",
    "sgxbench.cli.sweep:NOT_RESTORED": "sgxbench.cli._rebooting",
    "sgxbench.cli.compare:escaped": "sgxbench.cli._comparison_text",
    "sgxbench.demo.lab": "sgxbench.demo._lab",
    "sgxbench.demo.lab:Lab": "sgxbench.demo._lab:DemoLab",
    "sgxbench.formats.delimited": "sgxbench.formats._delimited",
    "sgxbench.formats.delimited:Row": "sgxbench.formats._delimited:CsvRow",
    "sgxbench.formats.source:MAX_EXPORT_BYTES": "sgxbench._released.limits",
    "sgxbench.comparing": "sgxbench.services._comparing",
    "sgxbench.definitions.catalogue:Entry": "sgxbench.definitions.catalogue:_Definition",
    "sgxbench.definitions.claims:Side": "sgxbench.definitions.figures:Selector",
    "sgxbench.running.attesting": "sgxbench.running.measuring._attesting",
    "sgxbench.running.hardware_check": "sgxbench.services._hardware_check",
    "sgxbench.running.hardware_check:Outcome": "sgxbench.services._hardware_check:CheckedPoint",
    "sgxbench.running.job": "sgxbench.running.planning._job",
    "sgxbench.running.lock": "sgxbench.host._lock",
    "sgxbench.running.modelled": "sgxbench.running.planning._modelled",
    "sgxbench.running.plan": "sgxbench.running.planning._plan",
    "sgxbench.running.plan:Plan": "sgxbench.running.planning._plan:RunPlan",
    "sgxbench.running.preparation": "sgxbench.running.planning._preparation",
    "sgxbench.running.progress": "sgxbench.running.measuring._progress",
    "sgxbench.running.progress:gap_lines say": "sgxbench._telling",
    "sgxbench.running.replies:Reply": "sgxbench.running.replies:_DriverLine",
    "sgxbench.running.request": "sgxbench.running.planning._request",
    "sgxbench.running.resources": "sgxbench.running.planning._resources",
    "sgxbench.running.runner": "sgxbench.running.measuring._runner",
    "sgxbench.running.scratch": "sgxbench.host._scratch",
    "sgxbench.running.single": "sgxbench.services._measuring",
    "sgxbench.store.writing:series_id": "sgxbench._released.writing",
    "sgxbench.tracking": "sgxbench.services._tracking",
    # The dashboard
    "sgxbench_dashboard.access": "sgxbench_dashboard.server._access",
    "sgxbench_dashboard.analysis_cache:Analysis": "sgxbench.services._analysis",
    "sgxbench_dashboard.analysis_cache:Key": "sgxbench.store._analyses",
    "sgxbench_dashboard.analysis_cache:AnalysisCache analyse start_worker": "sgxbench_dashboard._released.analysis_cache",
    "sgxbench_dashboard.api.openapi": "sgxbench_dashboard._released.schemas",
    "sgxbench_dashboard.api.schemas": "sgxbench_dashboard._released.schemas",
    "sgxbench_dashboard.browsing": "sgxbench_dashboard.pages._browsing",
    "sgxbench_dashboard.comparisons": "sgxbench_dashboard.pages._comparisons",
    "sgxbench_dashboard.figure_files": "sgxbench_dashboard.export._figure_files",
    "sgxbench_dashboard.history_plot": "sgxbench_dashboard._released.history_plot",
    "sgxbench_dashboard.lab": "sgxbench.services._lab",
    "sgxbench_dashboard.own_files": "sgxbench_dashboard.export._own_files",
    "sgxbench_dashboard.paging": "sgxbench_dashboard.pages._paging",
    "sgxbench_dashboard.plots": "sgxbench_dashboard.plotting._plots",
    "sgxbench_dashboard.plots:COLOURS": "sgxbench._released.settings",
    "sgxbench_dashboard.print_plots": "sgxbench_dashboard.plotting._print_plots",
    "sgxbench_dashboard.readings": "sgxbench.services._readings",
    "sgxbench_dashboard.readings:Reading": "sgxbench.services._readings:DrawnRuns",
    "sgxbench_dashboard.release_costs": "sgxbench.analysis.releases._costs",
    "sgxbench_dashboard.release_costs:Cell": "sgxbench.analysis.releases._cells:MapCell",
    "sgxbench_dashboard.release_costs:Shift": "sgxbench.analysis.releases._cells:SeriesShift",
    "sgxbench_dashboard.release_costs:release_costs": "sgxbench._released.comparison",
    "sgxbench_dashboard.release_costs:LEAST_RUNS": "sgxbench.analysis.comparison._briefs",
    "sgxbench_dashboard.repeating": "sgxbench.services._repeating",
    "sgxbench_dashboard.serving": "sgxbench_dashboard.server._serving",
    "sgxbench_dashboard.site": "sgxbench_dashboard.server._site",
    "sgxbench_dashboard.static_site": "sgxbench_dashboard.export._static_site",
    "sgxbench_dashboard.timeline": "sgxbench_dashboard.pages._timeline",
    "sgxbench_dashboard.timeline:Shift": "sgxbench_dashboard.pages._timeline:Turn",
    "sgxbench_dashboard.views": "sgxbench.services._paper",
    "sgxbench_dashboard.wording": "sgxbench_dashboard.pages._wording",
}
