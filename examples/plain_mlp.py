"""The built-in MLP as a newcomer would write it. `studies/equal-terms.toml` shows that they tie."""

from torch import nn


class PlainMlp(nn.Sequential):
    def __init__(self, inputs, outputs, width):
        super().__init__(
            nn.Linear(inputs, width),
            nn.SiLU(),
            nn.Linear(width, width),
            nn.SiLU(),
            nn.Linear(width, outputs),
        )
