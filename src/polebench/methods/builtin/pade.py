"""A network with trainable rational activations of type (3, 2).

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


class Rational(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.coefficients = nn.Parameter(torch.tensor(RELU_LIKE))

    def forward(self, x: Tensor) -> Tensor:
        return rational(x, self.coefficients)


class Pade(nn.Sequential):
    """It is the MLP with one rational function for each hidden layer."""

    name = "Padé"
    from_ground = ("depth",)
    learning_rate = 2e-2

    def __init__(self, inputs: int, outputs: int, width: int, depth: int) -> None:
        super().__init__()
        for size in [inputs] + [width] * (depth - 1):
            self.extend([nn.Linear(size, width), Rational()])
        self.append(nn.Linear(width, outputs))
