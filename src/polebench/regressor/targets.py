"""A user's targets as the real, scaled columns that methods fit, and back."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from polebench.errors import InputError
from polebench.schema.arrays import Dataset

_INFINITE = 1e30
"""So many times the typical size counts as infinite, as networks compute in float32."""
_LARGE = 10.0
"""Targets may diverge if one lies this many times farther from their median than is typical."""


@dataclass(frozen=True)
class TargetCoding:
    """Each target gets a scale of its own, so that its unit does not decide its weight."""

    centre: np.ndarray
    scale: np.ndarray
    """These two have an entry for each real column. A complex target has two such columns."""
    is_complex: bool
    is_vector: bool

    @classmethod
    def of(cls, y: np.ndarray, rescale: bool) -> Self:
        """Return the coding of some finite targets."""
        is_complex, table = np.iscomplexobj(y), y.reshape(len(y), -1)
        centre, scale = np.zeros((2, table.shape[1]))
        if rescale:
            # Zero has a meaning for a complex response, so that is not centred.
            centre = centre if is_complex else np.median(table, axis=0)
            sizes = np.abs(table - centre)
            scale = np.array([_typical(column) for column in sizes.T])
        parts = 2 if is_complex else 1
        scale = np.where(scale > 0, scale, 1.0)
        return cls(centre.repeat(parts), scale.repeat(parts), is_complex, y.ndim == 1)

    @property
    def zero(self) -> np.ndarray:
        """Where the zero of the user's units lies after scaling."""
        return -self.centre / self.scale

    def columns(self, y: np.ndarray) -> np.ndarray:
        """Return targets as real columns, in their own units."""
        table = np.array(y, complex if self.is_complex else float, order="C")
        return table.reshape(len(y), -1).view(float)

    def dataset(self, inputs: np.ndarray, y: np.ndarray) -> Dataset:
        """Return the rows as methods get them. A row with any infinite target is ⊥."""
        columns = self.columns(y)
        targets = (columns - self.centre) / self.scale
        is_infinite = np.abs(targets) > _INFINITE
        bottom = is_infinite.any(axis=1)
        # An infinity does not say from which side the pole was reached, so its sign is not used.
        direction = np.where(is_infinite, np.sign(targets), 0.0)
        return Dataset(inputs, targets, 1.0 - bottom, bottom=bottom, direction=direction)

    def decode(self, values: np.ndarray) -> np.ndarray:
        """Return a method's answers in the units and the form of the user's targets."""
        columns = np.ascontiguousarray(values * self.scale + self.centre)
        table = columns.view(complex) if self.is_complex else columns
        return table[:, 0] if self.is_vector else table


def checked_targets(y: ArrayLike | None) -> np.ndarray:
    """Return the targets as an array. scikit-learn's check refuses complex and infinite ones."""
    if y is None:
        raise InputError("PoleRegressor requires y to be passed, but the target y is None")
    given = np.asarray(y)
    targets = given.astype(complex if np.iscomplexobj(given) else float)
    if targets.ndim not in (1, 2) or not targets.size:
        raise InputError(f"y must have the shape (rows,) or (rows, targets), not {targets.shape}")
    if len(missing := np.argwhere(np.isnan(targets) & ~np.isinf(targets))):
        raise InputError(
            f"y is NaN in row {missing[0][0]}; drop that row, or write inf if it diverges there"
        )
    return targets


def may_diverge(data: Dataset) -> bool:
    """Tell whether a few rows would rule a squared error, as they do near a pole."""
    finite = data.targets[~data.bottom]
    sizes = np.linalg.norm(finite - np.median(finite, axis=0), axis=1)
    return bool(data.bottom.any() or sizes.max() > _LARGE * _typical(sizes))


def _typical(sizes: np.ndarray) -> float:
    """Return the median of the sizes that are not zero."""
    return float(np.median(sizes[sizes > 0])) if sizes.any() else 0.0
