"""The training loop that one would write without polebench, with Adam or with SOAP."""

import networks
import torch
from torch import nn

from polebench.neural.soap import REFRESH_STEPS


class PlainSoap(torch.optim.Optimizer):
    """SOAP for each weight matrix and Adam for the biases, on polebench's schedule of refreshes."""

    def __init__(self, parameters, lr):
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for parameter in group["params"]:
                if self.state[parameter]:
                    parameter.sub_(
                        self._move(parameter.grad, self.state[parameter]), alpha=group["lr"]
                    )
                else:
                    self._begin(parameter.grad, self.state[parameter])

    def _begin(self, g, state):
        state |= {"moves": 0, "mean": torch.zeros_like(g), "square": torch.zeros_like(g)}
        if g.ndim == 2:
            state["covariances"] = [0.01 * side @ side.T for side in (g, g.T)]
            state["bases"] = [torch.linalg.eigh(each)[1].flip(1) for each in state["covariances"]]

    def _move(self, g, state):
        moves = state["moves"] = state["moves"] + 1
        bases = state.get("bases")
        rotated = bases[0].T @ g @ bases[1] if bases else g
        mean, square = state["mean"].lerp_(rotated, 0.1), state["square"].lerp_(rotated**2, 0.01)
        move = mean / (1 - 0.9**moves) / (square / (1 - 0.99**moves)).sqrt().add_(1e-8)
        if not bases:
            return move
        move = bases[0] @ move @ bases[1].T
        for covariance, side in zip(state["covariances"], (g, g.T), strict=True):
            covariance.lerp_(side @ side.T, 0.01)
        if moves % REFRESH_STEPS == 0:
            self._refresh(state)
        return move

    def _refresh(self, state):
        bases = state["bases"]
        mean = bases[0] @ state["mean"] @ bases[1].T
        for side, covariance in enumerate(state["covariances"]):
            pushed = covariance @ bases[side]
            order = (bases[side] * pushed).sum(0).argsort(descending=True)
            bases[side] = torch.linalg.qr(pushed[:, order])[0]
            state["square"] = state["square"].index_select(side, order)
        state["mean"] = bases[0].T @ mean @ bases[1]


def plain_steps(optimizer_class, count):
    """Return a function that trains an MLP of about 5,000 parameters for `count` steps."""
    model, inputs, targets = networks.Mlp(2, 4, 67), torch.randn(256, 2), torch.randn(256, 4)
    optimizer = optimizer_class(model.parameters(), lr=1e-3)

    def steps():
        for _ in range(count):
            optimizer.zero_grad()
            nn.functional.mse_loss(model(inputs), targets).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
        return count

    return steps
