"""The options that every task takes: how its rows are split, and how clean its labels are."""

from typing import Annotated, Literal

from pydantic import Field

from polebench.schema.base import Strict

Gap = Annotated[float, Field(gt=0, le=1e300)]
Noise = Annotated[float, Field(ge=0, le=10)]


class SamplingOptions(Strict):
    """Which rows train, and what is done to their labels."""

    split: Literal["random", "ordered", "near"] | None = None
    """With `near`, the rows within `gap` of the pole are only tested."""
    gap: Gap | None = None
    """A distance from the pole. Giving it chooses the split `near`."""
    noise: Noise | None = None
    """Each training and validation label is multiplied by 1 + noise · N(0, 1)."""
