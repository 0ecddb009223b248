"""J-PARSE (Guptasarma, Strong, Zhen and Kennedy 2025)."""

from collections.abc import Mapping

import numpy as np

from polebench.methods import Formula, Settings


class JParse(Formula):
    """The pseudoinverse of a safety Jacobian, applied to a command that is shrunk where it is weak.

    The safety Jacobian raises each singular value to at least `gamma` · σ_max. Along a direction
    that was raised, the command is multiplied by `singular_gain` · σ/(`gamma` · σ_max).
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
