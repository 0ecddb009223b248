"""The options of tasks on a robot arm."""

from typing import Literal

from pydantic import Field

from polebench.schema.base import Names, Strict


class ArmOptions(Strict):
    """How to read a robot, and what to ask of it."""

    labels: Literal["damped", "exact"] | None = None
    base: str | None = None
    tip: str | None = None
    rows: Names | None = None
    length_scale: float | None = Field(default=None, gt=0)


PATH_OPTIONS: tuple[str, ...] = ()
"""The options that name a file, which a study file gives relative to itself."""
