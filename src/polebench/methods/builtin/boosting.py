"""Gradient-boosted trees, y = Σ shrinkage · treeⱼ(x), by scikit-learn.

Friedman 2001, "Greedy function approximation: a gradient boosting machine".
"""

import numpy as np

from polebench.methods import Integer, Log

TREES = 200


class Boosting:
    """Fits one boosted model for each output, with a fixed number of trees."""

    name = "Boosting"
    space = {
        "leaves": Integer(31, 4, 128, log=True),
        "shrinkage": Log(0.1, 0.03, 0.3),
        "least_rows": Integer(3, 1, 20, log=True),
    }

    def __init__(
        self, leaves: int, shrinkage: float, least_rows: int, random_state: int = 0
    ) -> None:
        self.options = {
            "max_iter": TREES,
            "max_leaf_nodes": leaves,
            "learning_rate": shrinkage,
            "min_samples_leaf": least_rows,
            "early_stopping": False,  # It would hold back training rows of its own.
            "random_state": random_state,
        }

    def fit(self, inputs: np.ndarray, targets: np.ndarray) -> None:
        from sklearn.ensemble import HistGradientBoostingRegressor  # Late, as it is slow.

        columns = targets.reshape(len(inputs), -1).T
        self.models = [
            HistGradientBoostingRegressor(**self.options).fit(inputs, y) for y in columns
        ]

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return np.column_stack([model.predict(inputs) for model in self.models])
