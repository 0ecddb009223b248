"""Finding false spikes: poles between two neighbouring rows that those rows do not show.

A ratio whose degree is higher than needed puts a zero next to a pole. The pair fits the noise of
one row, and makes a spike where nothing was measured, so the error on the rows cannot reveal it.
"""

import numpy as np

from polebench.methods.builtin.rational_basis import Basis
from polebench.methods.builtin.rational_solver import Ratio, Targets, norms

_FELT = 4.0
"""A row shows a pole if the pole changes that row's answer by this many times the mean error."""
_NARROW = 0.7
"""A complex pole makes a spike if its width is below this share of the gap between two rows."""
_QUADRATIC = np.array([[0.0, 1.0, 0.0], [-0.5, 0.0, 0.5], [0.5, -1.0, 0.5]])
"""Turns values at t = −1, 0 and 1 into the coefficients of 1, t and t²."""


class Gaps:
    """The gaps between neighbouring rows: the edges of the rows' minimum spanning tree.

    With one input, these are all the intervals between consecutive rows.
    """

    def __init__(self, x: np.ndarray, drive: np.ndarray) -> None:
        ends = _nearest_in_tree(x)
        self._points = np.concatenate([x, (x + x[ends]) / 2, x[ends]])
        self._drive = drive
        self._values, self._degree = np.ones((len(self._points), 1)), 0

    def false_share(
        self, basis: Basis, ratio: Ratio, power: int, noise: float, targets: Targets
    ) -> float:
        """Return the share of the ratio's spikes in these gaps that are false."""
        if len(basis.blocks) > self._degree:
            self._values, self._degree = basis.at(self._points), len(basis.blocks)
        gaps, drives = self._drive.shape
        q = (self._values[:, : len(ratio.denominator)] @ ratio.denominator).reshape(3, gaps)
        level, slope, bend = _QUADRATIC @ q
        # The root of the quadratic that is nearest to the middle; `rate` is |q′| there.
        rate = np.sqrt(slope**2 - 4 * level * bend + 0j)
        root = -2 * level / (slope + np.where(slope < 0, -rate, rate))
        spikes = np.flatnonzero((np.abs(root.real) < 1) & (np.abs(root.imag) < _NARROW))
        if not len(spikes):
            return 0.0

        root, q, rate = root[spikes], q[:, spikes], rate[spikes]
        numerator = ratio.numerator.reshape(-1, drives, ratio.numerator.shape[1])
        values = self._values.reshape(3, gaps, -1)[:, spikes, : len(numerator)]
        p = (np.tensordot(values, numerator, 1) * self._drive[spikes, :, None]).sum(axis=2)
        powers = root[:, None] ** np.arange(3)
        at_root = np.einsum("st,tso->so", powers @ _QUADRATIC, p)
        # The farther of the two rows decides, as one row alone may be an outlier.
        far, each = np.where(root.real < 0, 2, 0), np.arange(len(spikes))
        felt = norms(np.abs(at_root)) / np.abs(rate * (root - (far - 1))) ** power
        answer = p[far, each] / q[far, each, None] ** power
        return float(np.mean(felt < _FELT * noise * targets.size_of(answer)))


def _nearest_in_tree(x: np.ndarray) -> np.ndarray:
    """Return each row's parent in the minimum spanning tree, by Prim's algorithm."""
    from scipy.spatial.distance import cdist  # Late, as it is slow to import.

    distances = cdist(x, x, "sqeuclidean")
    parents, nearest, row = np.zeros(len(x), int), np.full(len(x), np.inf), 0
    is_outside = np.ones(len(x), bool)
    for _ in range(len(x) - 1):
        is_outside[row], nearest[row] = False, np.inf
        is_nearer = is_outside & (distances[row] < nearest)
        parents[is_nearer], nearest[is_nearer] = row, distances[row, is_nearer]
        row = int(nearest.argmin())
    return parents
