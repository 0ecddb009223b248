"""The trainable rational activation of type (3, 2).

Boullé, Nakatsukasa and Townsend 2020, "Rational neural networks"; Molina, Schramowski and Kersting
2020, "Padé activation units".
"""

import torch
from torch import Tensor, nn

RELU_LIKE = (0.0218, 0.5, 1.5957, 1.1915, 1.0, 0.0, 2.383)
"""The coefficients of the best approximation to ReLU on [−1, 1], from Boullé et al."""


def rational(x: Tensor, coefficients: Tensor) -> Tensor:
    """Return (a₀ + a₁x + a₂x² + a₃x³)/(b₀ + b₁x + b₂x²), from coefficients along the last axis."""
    a0, a1, a2, a3, b0, b1, b2 = coefficients.unbind(-1)
    return (a0 + x * (a1 + x * (a2 + x * a3))) / (b0 + x * (b1 + x * b2))


class RationalActivation(nn.Module):
    """The shared trunk's activation in a study with `activation = "rational"`.

    It is a cubic over a quadratic, applied to each element. Its seven coefficients are trained, and
    are initialised so that it is close to ReLU. Give each layer its own instance.
    """

    def __init__(self) -> None:
        super().__init__()
        self.coefficients = nn.Parameter(torch.tensor(RELU_LIKE))

    def forward(self, x: Tensor) -> Tensor:
        return rational(x, self.coefficients)
