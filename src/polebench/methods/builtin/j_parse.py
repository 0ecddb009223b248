"""J-PARSE (Guptasarma, Strong, Zhen and Kennedy 2025): a reference formula for robot arms."""

from collections.abc import Mapping

import numpy as np

from polebench.methods import Formula, Settings


class JParse(Formula):
    """Inverts a better-conditioned Jacobian, and asks for less motion where the arm is weak.

    Each singular value σ of the Jacobian is raised to at least `gamma` · σ_max before the
    pseudoinverse is taken. Along a direction whose σ was raised, the wanted displacement is
    multiplied by `singular_gain` · σ/(`gamma` · σ_max).
    """

    name = "J-PARSE"
    inference_side = ("jacobian",)
    constants = {"gamma": 0.1, "singular_gain": 1.0}

    def answer(
        self, inputs: np.ndarray, side: Mapping[str, np.ndarray], settings: Settings
    ) -> np.ndarray:
        jacobian = side["jacobian"]
        displacement = inputs[:, -jacobian.shape[1] :]
        left, sigma, right = np.linalg.svd(jacobian, full_matrices=False)
        safe = np.maximum(sigma, settings["gamma"] * sigma[:, :1])
        safe[safe == 0] = np.inf  # No joint moves the tip at all.
        kept = np.where(sigma < safe, settings["singular_gain"] * sigma / safe, 1.0)
        along = kept / safe * np.einsum("nik,ni->nk", left, displacement)
        return np.einsum("nkj,nk->nj", right, along)
