"""A method of your own: polebench run --method examples/my_net.py:MyNet"""

from torch import nn


class MyNet(nn.Module):
    """A gated network. polebench chooses `width` to match the other methods' size."""

    def __init__(self, inputs, outputs, width):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(inputs, 2 * width),
            nn.GLU(),
            nn.Linear(width, 2 * width),
            nn.GLU(),
            nn.Linear(width, outputs),
        )

    def forward(self, x):
        return self.layers(x)
