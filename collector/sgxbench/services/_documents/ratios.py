"""What `ratio` gives."""

from __future__ import annotations

from pydantic import Field

from sgxbench.records import Better, Source, Value
from sgxbench.services._documents.common import Bounds, Document, Finite


class MetricRatio(Document):
    unit: str
    better: Better
    samples: list[float] = Field(description="One a block.")
    ratio: Finite = Field(description="To the first entry. Null if a sample is not above 0.")
    interval: Bounds
    setting_ratio: Finite = Field(description="To the first setting, with these parameters.")
    setting_interval: Bounds


class RatioDocument(MetricRatio):
    benchmark: str
    setting: str
    params: dict[str, Value]
    metric: str
    metrics: dict[str, MetricRatio]
    answer: int | None
    proofs: dict[str, str]
    source: Source
    simulated: bool
    notes: list[str]
    run: str | None = Field(description="The UUID, if it was stored.")
