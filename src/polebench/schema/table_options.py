"""The options of tasks on a table or a Touchstone file."""

from typing import Literal

from pydantic import Field

from polebench.schema.base import Names, Strict


class TableOptions(Strict):
    """How to read measured data, and what to predict from it."""

    target: Names | None = None
    inputs: Names | None = None
    distance: str | None = None
    edges: list[float] | None = Field(default=None, min_length=1, max_length=15)
    group: str | None = None
    split: Literal["random", "ordered"] | None = None
    bottom: Names | None = None
    decimal: Literal[".", ","] | None = None
