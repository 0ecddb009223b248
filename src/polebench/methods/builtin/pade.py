"""A network with trainable rational activations (Boullé, Nakatsukasa and Townsend 2020)."""

from torch import nn

from polebench.methods import RationalActivation


class Pade(nn.Sequential):
    """An MLP whose activation is a trainable rational function, one for each hidden layer."""

    name = "Padé"
    from_ground = ("depth",)
    learning_rate = 2e-2

    def __init__(self, inputs: int, outputs: int, width: int, depth: int) -> None:
        super().__init__()
        for size in [inputs] + [width] * (depth - 1):
            self.extend([nn.Linear(size, width), RationalActivation()])
        self.append(nn.Linear(width, outputs))
