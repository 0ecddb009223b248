"""Damped least squares, dq = Jᵀ(JJᵀ + λ²I)⁻¹dx: a reference formula for robot arms.

From the true Jacobian J, it computes the joint step dq that moves the tip by about dx.
"""

from collections.abc import Mapping

import numpy as np

from polebench.methods import Formula, Settings

_PROTOCOL_DAMPING = 0.01


class Dls(Formula):
    """Uses one damping λ at every pose (Wampler 1986; Nakamura and Hanafusa 1986).

    Unless `damping` is set, λ is the damping with which the task's labels were computed.
    """

    name = "DLS"
    inference_side = ("jacobian",)
    constants = {"damping": None}

    def answer(
        self, inputs: np.ndarray, side: Mapping[str, np.ndarray], settings: Settings
    ) -> np.ndarray:
        jacobian = side["jacobian"]
        displacement = inputs[:, -jacobian.shape[1] :]
        left, sigma, right = np.linalg.svd(jacobian, full_matrices=False)
        gain = sigma / (sigma**2 + np.square(self.damping(sigma[:, -1:], settings)))
        return np.einsum("nkj,nk->nj", right, gain * np.einsum("nik,ni->nk", left, displacement))

    def damping(self, sigma_min: np.ndarray, settings: Settings) -> np.ndarray | float:
        if settings["damping"] is not None:
            return settings["damping"]
        return self.signature.details.get("label_damping", _PROTOCOL_DAMPING)


class AdaptiveDls(Dls):
    """Damps more near a singularity: λ = λ₀ + (`most_damping` − λ₀) exp(−(σ_min/`zone`)²).

    λ₀ is the damping of `Dls`, and σ_min is the Jacobian's smallest singular value.
    """

    name = "DLS-Adaptive"
    constants = {**Dls.constants, "most_damping": 0.1, "zone": 0.05}

    def damping(self, sigma_min: np.ndarray, settings: Settings) -> np.ndarray:
        nearness = np.exp(-np.square(sigma_min / settings["zone"]))
        least = super().damping(sigma_min, settings)
        return least + np.maximum(settings["most_damping"] - least, 0) * nearness
