"""An output layer that returns a numerator and a denominator."""

import torch
from torch import Tensor, nn

from polebench.scm._pair import Pair


class PairHead(nn.Module):
    """A linear layer that returns a `Pair`: P with `outputs` components, and one denominator Q.

    Q is initialised near 1 and can cross zero, as a true pole needs. With `squared`, it is the
    square of the layer's last output and cannot be negative, which suits finite peaks.
    """

    def __init__(self, inputs: int, outputs: int, *, squared: bool = False) -> None:
        super().__init__()
        self.squared = squared
        self.linear = nn.Linear(inputs, outputs + 1)
        with torch.no_grad():
            self.linear.weight[-1] *= 0.1
            self.linear.bias[-1] = 1.0

    def forward(self, features: Tensor) -> Pair:
        emitted = self.linear(features)
        p, d = emitted[..., :-1], emitted[..., -1:]
        return Pair(p, d * d if self.squared else d)
