"""An estimator of your own: polebench run --method examples/my_estimator.py:MyEstimator"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist

from polebench.methods import Log


class MyEstimator:
    """The mean of a Gaussian process with a squared-exponential kernel."""

    space = {"length": Log(1.0, 0.1, 10.0), "noise": Log(1e-3, 1e-6, 1.0)}
    max_rows = 2000

    def __init__(self, length, noise):
        self.length, self.noise = length, noise

    def kernel(self, x):
        return np.exp(-cdist(x, self.x, "sqeuclidean") / (2 * self.length**2))

    def fit(self, x, y):
        self.x = x
        self.weights = cho_solve(cho_factor(self.kernel(x) + self.noise * np.eye(len(x))), y)

    def predict(self, x):
        return self.kernel(x) @ self.weights
