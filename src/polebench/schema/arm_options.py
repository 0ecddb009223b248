"""The options of tasks on a robot arm."""

import os
from typing import Annotated, Any, Literal

from pydantic import AllowInfNan, BeforeValidator, Field

from polebench.schema.base import Names, Strict


def _by_name(given: Any) -> Any:
    """Return a dict from the `NAME=VALUE` entries of a repeated flag."""
    entries = [given] if isinstance(given, str) else given
    if not isinstance(entries, list | tuple):
        return given
    table = {}
    for entry in entries:
        name, equals, value = str(entry).partition("=")
        if not equals:
            raise ValueError(f"write {entry!r:.60} as NAME=VALUE")
        table[name.removesuffix(":")] = value  # The xacro command's own form is NAME:=VALUE.
    return table


def _between_commas(given: Any) -> Any:
    return given.split(",") if isinstance(given, str) else given


def _as_text(given: Any) -> Any:
    """Return a number or a boolean from a study file as text, which xacro requires."""
    return str(given).lower() if isinstance(given, int | float) else given


def _as_path(given: Any) -> Any:
    if isinstance(given, int | float):
        raise ValueError("should name a file")
    return os.fspath(given) if isinstance(given, os.PathLike) else given


def _two_limits(given: Any) -> Any:
    limits = _between_commas(given)
    if not isinstance(limits, list | tuple) or len(limits) != 2:
        raise ValueError("give two limits, as LOW,HIGH")
    return limits


_Limit = Annotated[float, AllowInfNan(True)]
_Range = Annotated[tuple[_Limit, _Limit], BeforeValidator(_two_limits)]
_Text = Annotated[str, BeforeValidator(_as_text)]
_Value = Annotated[float, Field(ge=-1e9, le=1e9)]


class ArmOptions(Strict):
    """How to read a robot file, and how to set up the arm's task and rollouts."""

    labels: Literal["damped", "exact"] | None = None
    base: str | None = None
    tip: str | None = None
    rows: Names | None = None
    length_scale: float | None = Field(default=None, gt=0)
    xacro_arg: Annotated[dict[str, _Text], BeforeValidator(_by_name)] | None = None
    """The arguments of a xacro file."""
    lock: Annotated[dict[str, _Value], BeforeValidator(_by_name)] | None = None
    """Joints to hold still, with their values."""
    joint_range: Annotated[dict[str, _Range], BeforeValidator(_by_name)] | None = None
    """Lower and upper joint limits, which replace the limits in the robot file."""
    length_unit: Literal["m", "mm"] | None = None
    """The unit of the robot file's lengths."""
    damping: float | None = Field(default=None, ge=1e-6, le=10)
    """The damping λ of the least-squares steps that are the labels."""
    path: Annotated[Any, BeforeValidator(_as_path)] = None
    """Waypoints to follow, as the rollout family `own`: a file, a DataFrame or an array."""
    start: Annotated[list[_Value], BeforeValidator(_between_commas)] | None = None
    """The joint values from which a path of tip poses starts."""
    tolerance_mm: float | None = Field(default=None, gt=0)
    """The largest position error at which the arm still counts as following a path."""
    tolerance_deg: float | None = Field(default=None, gt=0)
    """The largest rotation error at which the arm still counts as following a path."""
    latency_budget_ms: float | None = Field(default=None, gt=0)
    """The time that one step of a rollout may take."""


PATH_OPTIONS: tuple[str, ...] = ("path",)
"""The options that name a file. A path in a study file is relative to the study file."""
