"""Selectively damped least squares (Buss and Kim 2005): a reference formula for robot arms."""

from collections.abc import Mapping

import numpy as np

from polebench.methods import Formula, Settings

_SINGULAR = 1e-10
"""A direction whose singular value is below this is left out of the step."""


class Sdls(Formula):
    """Takes the pseudoinverse's step, but limits each part in which the joints' motions cancel.

    The step has one part for each singular value σᵢ of the Jacobian, with singular vectors uᵢ and
    vᵢ. That part may move no joint by more than `largest_step` · min(1, Nᵢ/Mᵢ). Nᵢ is how far the
    joint step vᵢ/σᵢ moves the tip, and Mᵢ is the sum of the distances that the tip would move if
    each joint made its part of that step alone. The whole step is then limited to `largest_step`.
    The tip's position and rotation count as two end effectors.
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
        """Return, for each column, the norm of its position part plus that of its rotation part."""
        turns = np.array([row.startswith("r") for row in self.signature.details["rows"]])
        position, rotation = (np.linalg.norm(columns[:, rows], axis=1) for rows in (~turns, turns))
        return position + rotation


def _clamp(steps: np.ndarray, bound: np.ndarray | float) -> np.ndarray:
    """Shorten each step until no joint moves by more than the bound."""
    return steps * bound / np.maximum(np.abs(steps).max(axis=-1, keepdims=True), bound)
