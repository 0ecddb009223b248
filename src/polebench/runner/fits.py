"""What is stored at training time for the picture of a fit, since a report runs no model."""

from collections.abc import Callable

import numpy as np

from polebench.schema.arrays import Arrays, Prediction, nest

GRID_POINTS = 1000


def fit_arrays(answer: Callable[[np.ndarray], Prediction], inputs: np.ndarray) -> Arrays:
    """Return a model's answers on an even grid over the data, if the task has one input."""
    if inputs.shape[1] != 1:
        return {}
    grid = np.linspace(inputs.min(), inputs.max(), GRID_POINTS)[:, None]
    return nest("grid", {"inputs": grid, **answer(grid).arrays()})
