"""Analytic references: damped least squares, dq = Jᵀ(JJᵀ + λ²I)⁻¹dx."""

from collections.abc import Mapping

import numpy as np

from polebench.methods import Formula, Settings

_PROTOCOL_DAMPING = 0.01


class Dls(Formula):
    """The damping λ is fixed (Wampler 1986; Nakamura and Hanafusa 1986).

    Unless `damping` is set, λ is that of the task's labels.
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
    """The damping is λ = λ₀ + (λ_max − λ₀) exp(−(σ_min/σ₀)²)."""

    name = "DLS-Adaptive"
    constants = {**Dls.constants, "most_damping": 0.1, "zone": 0.05}

    def damping(self, sigma_min: np.ndarray, settings: Settings) -> np.ndarray:
        nearness = np.exp(-np.square(sigma_min / settings["zone"]))
        least = super().damping(sigma_min, settings)
        return least + np.maximum(settings["most_damping"] - least, 0) * nearness
