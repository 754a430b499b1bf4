"""What every table of suite.toml has in common."""

from pydantic import BaseModel, ConfigDict


class Table(BaseModel):
    """Immutable, and strict, so that a misspelt key is an error and not a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)
