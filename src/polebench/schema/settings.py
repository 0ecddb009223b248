"""A method's hyperparameters (`Settings`), and the search space that they are drawn from."""

import math
from collections.abc import Mapping
from typing import Any, Literal, Self, TypeGuard

from pydantic import Field, model_validator

from polebench.schema.base import Strict

Value = bool | int | float | str | None
Settings = Mapping[str, Any]
"""Hyperparameter values by name. A head receives the real-valued ones as tensors."""

LEARNING_RATE = "learning_rate"
EDGE = 0.1
"""A winning value is at the edge if it lies within this share of its range from either end."""


class Range(Strict):
    """A numeric hyperparameter: its default, and the bounds between which it is searched."""

    default: float
    low: float
    high: float
    scale: Literal["log", "linear"] = "log"
    integer: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not self.low <= self.default <= self.high or self.low == self.high:
            raise ValueError("needs low ≤ default ≤ high, with low below high")
        if self.scale == "log" and self.low <= 0:
            raise ValueError("a logarithmic range needs positive numbers; use Linear for others")
        if self.integer and any(number % 1 for number in (self.default, self.low, self.high)):
            raise ValueError("an integer range needs whole numbers")
        return self

    @property
    def first(self) -> Value:
        """The value of the first trial."""
        return int(self.default) if self.integer else self.default

    def at(self, share: float) -> Value:
        """Return the value that lies a share of the way from the low end to the high."""
        if self.integer:
            return int(min(self._between(self.high + 1, share), self.high))
        # Rounded, so that the last bit of a machine's exp cannot change a setting.
        rounded = float(f"{self._between(self.high, share):.4g}")
        return min(max(rounded, self.low), self.high)

    def holds(self, value: Value) -> bool:
        if not is_number(value):
            return False
        return self.low <= value <= self.high and not (self.integer and value % 1)

    def is_at_edge(self, value: Any) -> bool:
        return not self._between(self.high, EDGE) < value < self._between(self.high, 1 - EDGE)

    def _between(self, high: float, share: float) -> float:
        if self.scale == "log":
            value = self.low * math.exp(share * math.log(high / self.low))
        else:
            value = self.low + share * (high - self.low)
        return math.floor(value) if self.integer else value


class Options(Strict):
    """A hyperparameter that takes one of a few values. The first is the default."""

    options: list[Value] = Field(min_length=2, max_length=100)

    @property
    def first(self) -> Value:
        """The value of the first trial."""
        return self.options[0]

    def at(self, share: float) -> Value:
        """Return the option that lies a share of the way through the list."""
        return self.options[min(int(share * len(self.options)), len(self.options) - 1)]

    def holds(self, value: Value) -> bool:
        return value in self.options

    def is_at_edge(self, value: Any) -> bool:
        return False


Space = dict[str, Range | Options]


def is_number(value: object) -> TypeGuard[int | float]:
    return isinstance(value, int | float) and not isinstance(value, bool)
