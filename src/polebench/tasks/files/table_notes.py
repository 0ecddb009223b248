"""Caveats about a user's table: how it was bucketed, and what could make its scores misleading."""

import math
from collections.abc import Iterator

import numpy as np

from polebench.schema.arrays import Dataset
from polebench.schema.table_options import TableOptions
from polebench.tasks.files.measured import FEW_ROWS, has_true_poles

_SMOOTH = 0.05
"""The threshold below which a column counts as smooth.

It applies to the mean squared difference between consecutive rows, divided by that between random
rows.
"""
_RULING_ROWS = 0.05
_RULING_ERROR = 0.9
"""A few rows dominate if the share `_RULING_ROWS` of all rows causes this share of the error.

The error is the squared error of answering the mean.
"""


def table_notes(data: Dataset, options: TableOptions) -> Iterator[str]:
    if options.distance is None:
        yield (
            "Buckets are quantiles of ‖y‖, with the largest in B0, and not distances from a "
            "pole; --distance names a column of those."
        )
    if options.bottom:
        yield f"The target is ⊥ in {data.bottom.sum():,} of {len(data):,} rows."
    shuffled = options.split != "ordered" and data.group is None
    if shuffled and len(data) >= FEW_ROWS and _is_smooth(np.hstack([data.inputs, data.targets])):
        yield (
            "Neighbouring rows are nearly equal, so a random split leaks: each test row has a "
            "near copy in training. For a time series, use --split ordered."
        )
    if ruling := _ruling_rows(data.targets[~data.bottom]):
        yield ruling
    crosses = "signed_distance" in data.side
    if (ruling or crosses) and options.poles is None and not has_true_poles(data, options):
        reason = "The distance changes sign" if crosses else "A few targets are far larger"
        yield (
            f"{reason}, as at a true pole, but the defaults are for finite peaks. If the target "
            "diverges, add --poles true, for a signed denominator and claims by relative_error; "
            "if not, --poles finite."
        )


def _ruling_rows(targets: np.ndarray) -> str | None:
    """Return a caveat if a few rows cause nearly all the error of always predicting the mean."""
    if not len(targets) or not np.ptp(targets, axis=0).any():
        return None
    squared = np.sort(np.square(targets - targets.mean(axis=0)).sum(axis=1))[::-1]
    shares = np.cumsum(squared) / max(squared.sum(), np.finfo(float).tiny)
    count = int(np.searchsorted(shares, _RULING_ERROR)) + 1
    if count > max(2, math.ceil(_RULING_ROWS * len(targets))):
        return None
    return (
        f"{shares[count - 1]:.0%} of the squared error about the mean comes from {count:,} of "
        f"{len(targets):,} rows, so an MSE says little of the rest; judge by relative_error."
    )


def _is_smooth(columns: np.ndarray) -> bool:
    """Tell whether most of the columns that vary change little from row to row."""
    random_gap = 2 * columns.var(axis=0)
    smooth = np.square(np.diff(columns, axis=0)).mean(axis=0) < _SMOOTH * random_gap
    return bool(2 * smooth.sum() > np.count_nonzero(random_gap))
