"""Selectively damped least squares (Buss and Kim 2005)."""

from collections.abc import Mapping

import numpy as np

from polebench.methods import Formula, Settings

_SINGULAR = 1e-10
"""A direction with a smaller singular value is left out."""


class Sdls(Formula):
    """The pseudoinverse's step along each singular vector, clamped by how much of it cancels.

    Direction i may move no joint by more than `largest_step` · min(1, Nᵢ/Mᵢ). Nᵢ is how far uᵢ
    moves the tip, and Mᵢ how far the joints of vᵢ/σᵢ would move it one at a time. The sum is
    clamped to `largest_step`. Position and rotation count as two end effectors.
    """

    name = "SDLS"
    inference_side = ("jacobian",)
    constants = {"largest_step": np.pi / 4}

    def answer(
        self, inputs: np.ndarray, side: Mapping[str, np.ndarray], settings: Settings
    ) -> np.ndarray:
        jacobian, largest = side["jacobian"], settings["largest_step"]
        displacement = inputs[:, -jacobian.shape[1] :]
        left, sigma, right = np.linalg.svd(jacobian, full_matrices=False)
        inverse = 1 / np.where(sigma > _SINGULAR, sigma, np.inf)
        along = inverse * np.einsum("nik,ni->nk", left, displacement)

        together = self._tip_motion(left)
        apart = inverse * np.einsum("nkj,nj->nk", np.abs(right), self._tip_motion(jacobian))
        bounds = largest * together / np.maximum(together, apart)
        parts = _clamp(along[..., None] * right, bounds[..., None])
        return _clamp(parts.sum(axis=1), largest)

    def _tip_motion(self, columns: np.ndarray) -> np.ndarray:
        """Return, for each column, the norm of its position rows plus that of its rotation rows."""
        turns = np.array([row.startswith("r") for row in self.signature.details["rows"]])
        position, rotation = (np.linalg.norm(columns[:, rows], axis=1) for rows in (~turns, turns))
        return position + rotation


def _clamp(steps: np.ndarray, bound: np.ndarray | float) -> np.ndarray:
    """Shorten each step until no joint moves by more than the bound."""
    return steps * bound / np.maximum(np.abs(steps).max(axis=-1, keepdims=True), bound)
