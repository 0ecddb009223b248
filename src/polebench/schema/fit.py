"""The predictions that a cell stores for plotting its fit, so that a report needs no model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from polebench.schema.arrays import Arrays, Prediction, nest, unnest

SHOWN_ROWS = 1000
_PREFIX = "fit"


def shown_rows(count: int) -> np.ndarray:
    """Return the positions of the rows to plot, evenly spaced among `count` rows.

    Positions count the training rows first, then the validation rows and then the test rows.
    """
    return np.linspace(0, count - 1, min(count, SHOWN_ROWS)).round().astype(np.int64)


@dataclass(frozen=True)
class Curve:
    """A model's answers over the range of its one input."""

    inputs: np.ndarray
    """The input values, of shape (N,), in ascending order."""
    values: np.ndarray
    """The answers, of shape (N, O). They are NaN where the model refuses."""
    poles: np.ndarray
    """The inputs at which the answer diverges."""


@dataclass(frozen=True)
class Fit:
    """The predictions that are stored only for plots.

    Both fields are None in older folders, and for a model that needs side information.
    """

    shown: np.ndarray | None = None
    """The answers to the `shown_rows`, of shape (N, O). They are NaN where the model refuses."""
    curve: Curve | None = None

    def arrays(self) -> Arrays:
        """Return the arrays, with a prefix so that they can share the cell's predictions file."""
        arrays = {} if self.shown is None else {"shown": self.shown}
        return nest(_PREFIX, arrays | (nest("curve", vars(self.curve)) if self.curve else {}))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], rows: int, outputs: int) -> Self:
        """Read a cell's predictions. Raise `ValueError` if an array's name or shape is wrong."""
        own = unnest(_PREFIX, arrays)
        shapes: dict[str, tuple[int, ...]] = {}
        if "shown" in own:
            shapes["shown"] = (len(shown_rows(rows)), outputs)
        if curve := unnest("curve", own):
            points, poles = (np.size(curve.get(name, ())) for name in ("inputs", "poles"))
            shapes |= {
                "curve.inputs": (max(points, 2),),
                "curve.values": (points, outputs),
                "curve.poles": (poles,),
            }
        found = {name: array.shape for name, array in own.items() if array.dtype.kind == "f"}
        if found != shapes or len(own) != len(shapes):
            raise ValueError("the arrays do not fit the dataset")
        return cls(own.get("shown"), Curve(**curve) if curve else None)


def answered_values(prediction: Prediction) -> np.ndarray:
    """Return the answers in float64, with NaN for those that are invalid."""
    return np.where(prediction.answered[:, None], prediction.value, np.nan).astype(np.float64)


def refusals(values: np.ndarray) -> np.ndarray:
    """Return the rows in which `answered_values` has no answer."""
    return np.asarray(np.isnan(values).any(axis=1))


def runs(mask: np.ndarray) -> list[tuple[int, int]]:
    """Return the first and the last index of each stretch in which `mask` is true."""
    changes = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return list(zip(changes[0::2].tolist(), (changes[1::2] - 1).tolist(), strict=True))
