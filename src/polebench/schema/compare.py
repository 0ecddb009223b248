"""Comparing values and data that may have been computed on different CPUs."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from polebench.schema.arrays import Dataset

LEAST_ALIKE = 0.9
"""Two draws of a dataset count as the same if at least this share of their rows is equal.

Not all rows need to be equal, because rounding can change the rows that lie on a pole.
"""
_ROUNDING = 1e-9
_LENGTH_ROUNDING = 1e-12
_MISSING = "missing"


def differing(first: Any, second: Any, place: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Yield the path and both values of each entry that differs by more than rounding."""
    if isinstance(first, list) and isinstance(second, list):
        first, second = dict(enumerate(first)), dict(enumerate(second))
    if isinstance(first, dict) and isinstance(second, dict):
        for key in dict.fromkeys([*first, *second]):
            inner = f"{place}/{key}" if place else str(key)
            yield from differing(first.get(key, _MISSING), second.get(key, _MISSING), inner)
    elif isinstance(first, int | float) and isinstance(second, int | float):
        # A tracking error is a difference of lengths near 1, so its rounding is absolute.
        slack = _LENGTH_ROUNDING if "/tracking_error" in place else 0.0
        if not math.isclose(first, second, rel_tol=_ROUNDING, abs_tol=slack):
            yield place, first, second
    elif first != second:
        yield place, first, second


def rows_alike(first: Dataset, second: Dataset) -> np.ndarray:
    """Return which rows are equal in the two datasets, up to rounding."""
    old, new = (np.column_stack([d.inputs, d.targets, d.distance]) for d in (first, second))
    if old.shape != new.shape:
        return np.zeros(len(old), bool)
    return np.isclose(old, new).all(axis=1)
