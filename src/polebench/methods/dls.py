"""Analytic references: damped least squares, dq = Jᵀ(JJᵀ + λ²I)⁻¹dx."""

from types import MappingProxyType

import numpy as np

from polebench.methods.base import AnalyticMethod, Settings
from polebench.robots import DAMPING, damped_step, singular_values
from polebench.schema.arrays import Arrays, Prediction


class Dls(AnalyticMethod):
    """A fixed λ (Wampler 1986; Nakamura and Hanafusa 1986)."""

    id = "dls"
    name = "DLS"
    inference_side = ("jacobian",)
    constants = MappingProxyType({"damping": DAMPING})

    def answer(self, inputs: np.ndarray, side: Arrays, settings: Settings) -> Prediction:
        jacobian = side["jacobian"]
        displacement = inputs[:, -jacobian.shape[1] :]
        step = damped_step(jacobian, displacement, self.damping(jacobian, settings))
        return Prediction(step, np.ones(len(step), bool))

    def damping(self, jacobian: np.ndarray, settings: Settings) -> np.ndarray | float:
        return settings["damping"]


class AdaptiveDls(Dls):
    """λ = λ₀ + (λ_max − λ₀) exp(−(σ_min/σ₀)²)."""

    id = "dls-adaptive"
    name = "DLS-Adaptive"
    constants = MappingProxyType({"damping": DAMPING, "most_damping": 0.1, "zone": 0.05})

    def damping(self, jacobian: np.ndarray, settings: Settings) -> np.ndarray:
        nearness = np.exp(-np.square(singular_values(jacobian).min(axis=1) / settings["zone"]))
        return settings["damping"] + (settings["most_damping"] - settings["damping"]) * nearness
