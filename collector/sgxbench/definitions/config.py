"""The operator's sgxbench.toml. The docstrings become docs/reference/toml.md."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import Field

from sgxbench.definitions._headline_marks import HeadlineRule
from sgxbench.definitions.table import Table, read_table
from sgxbench.records import Series

DEFAULT_PATH = Path("sgxbench.toml")


class Rule(Table):
    """An `[[alerts.rule]]` table: what differs for the series that match all its shell patterns."""

    host: str = "*"
    experiment: str = "*"
    benchmark: str = "*"
    setting: str = "*"
    metric: str = "*"
    alert: bool = True
    """Series in `sim` alert only if a rule sets this."""
    least_percent: float | None = Field(default=None, ge=0)

    def matches(self, series: Series) -> bool:
        case = series.case
        texts = series.host, case.experiment, case.benchmark, case.setting, series.metric
        patterns = self.host, self.experiment, self.benchmark, self.setting, self.metric
        return all(map(fnmatchcase, texts, patterns))


class Alerts(Table):
    """Which changes matter."""

    metrics: list[str] = ["*"]
    """Shell patterns for the metrics that alert."""
    least_percent: float = Field(default=1, ge=0)
    """A smaller change is listed as `minor`. It is also the default tolerance of a verdict."""
    rule: list[Rule] = []
    """Later rules override earlier ones."""

    def least_change(self, series: Series) -> float | None:
        """The smallest fraction that alerts in this series, or None if nothing does."""
        listed = any(fnmatchcase(series.metric, pattern) for pattern in self.metrics)
        alert, percent = listed and not series.case.runs_in.simulated, self.least_percent
        for rule in self.rule:
            if rule.matches(series):
                alert = rule.alert if "alert" in rule.model_fields_set else alert
                percent = percent if rule.least_percent is None else rule.least_percent
        return percent / 100 if alert else None


class Config(Table):
    """The file in the current folder, or that of `--config`. Its paths are relative to it."""

    alerts: Alerts = Alerts()
    releases: list[str] = []
    """Further tables of microcode releases."""
    suites: list[str] = []
    """Folders of the user's own suites."""
    headline: list[HeadlineRule] = []
    """If there are any, they replace the suites' marks."""


def load_config(path: Path | None) -> Config:
    """With no path, sgxbench.toml in the current folder, if there is one."""
    if path is None and not DEFAULT_PATH.exists():
        return Config()
    path = path or DEFAULT_PATH
    config = read_table(Config, path)
    releases, suites = (
        [str(path.parent / os.path.expanduser(each)) for each in paths]  # noqa: PTH111 (it never raises)
        for paths in (config.releases, config.suites)
    )
    return config.model_copy(update={"releases": releases, "suites": suites})
