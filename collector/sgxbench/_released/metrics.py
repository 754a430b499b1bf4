"""A metric as suite.toml writes it, which the product now reads straight into a `Metric`."""

from pydantic import ValidationInfo, field_validator

from sgxbench.definitions.benchmarks import Metric
from sgxbench.records import Better


class MetricTable(Metric):
    """One whose direction stays None where it is not given."""

    better: Better | None = None  # type: ignore[assignment]

    @field_validator("better", mode="before")
    @classmethod
    def _by_unit(cls, better: object, info: ValidationInfo) -> object:
        return better
