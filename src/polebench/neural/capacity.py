"""Finding the layer widths that give a network the study's number of parameters (rule R3)."""

import bisect
from collections.abc import Callable, Sequence
from typing import Any

from polebench.methods.contract import Setup
from polebench.schema.record import Capacity

_WIDEST = 2**14


def nearest_width(count: Callable[[int], int], target: int) -> int:
    """Return the width whose parameter `count` is nearest to the target.

    `count` must be a non-decreasing function of the width.
    """
    high = 1
    while high < _WIDEST and count(high) < target:
        high *= 2
    above = bisect.bisect_left(range(high + 1), target, lo=max(1, high // 2), key=count)
    widths = {max(1, above - 1), min(above, high)}
    return min(sorted(widths), key=lambda width: abs(count(width) - target))


def solve_widths(
    count: Callable[[Sequence[int]], int], depth: int, target: int, tolerance: float
) -> list[int]:
    """Return the widths of the hidden layers.

    All layers but the last have the same width. The last width is adjusted to bring the parameter
    count near the target.
    """
    even = nearest_width(lambda width: count([width] * depth), target)

    def completed(width: int) -> list[int]:
        first = [width] * (depth - 1)
        return [*first, nearest_width(lambda last: count([*first, last]), target)]

    def miss(widths: list[int]) -> float:
        return abs(count(widths) - target) / target

    nearby = sorted(range(max(1, even - 8), even + 9), key=lambda width: abs(width - even))
    missed = []
    for widths in map(completed, nearby):
        if miss(widths) <= tolerance:
            return widths
        missed.append(widths)
    return min(missed, key=miss)


def capacity(setup: Setup, parameters: int, **fields: Any) -> Capacity:
    """Return the record of a network's size, with a note if the size misses the target."""
    target, tolerance = setup.spec.parameters, setup.training.tolerance
    if abs(parameters - target) > tolerance * target:
        fields["infeasible"] = (
            f"no whole width comes within {tolerance:.0%} of {target:,} parameters; "
            f"the nearest gives {parameters:,}"
        )
    return Capacity(parameters=parameters, target=target, tolerance=tolerance, **fields)
