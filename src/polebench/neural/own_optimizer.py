"""Training with the `torch.optim` optimiser that a method declares, in place of the study's."""

import contextlib
import math
from collections.abc import Callable

import torch
from torch import Tensor

from polebench.errors import InputError
from polebench.neural.cohort import Cohort
from polebench.neural.optimizers import Evaluate, Optimizer, clipped


class _BudgetSpentError(Exception):
    """The optimiser asked for a gradient after the budget of steps was used up."""


class OwnOptimizer(Optimizer):
    """Steps a cohort of one trial, on the study's schedule.

    Args:
        make: called as `make(parameters, lr=rate)`, like a class of `torch.optim`.
        budget: how many gradients it may ask for in all.
    """

    def __init__(
        self, cohort: Cohort, clip: float, make: Callable[..., object], budget: int
    ) -> None:
        super().__init__(cohort, clip)
        self.cohort, self.budget = cohort, budget
        parameters = [parameter for view in cohort.views for parameter in view.parameters]
        optimizer = make(parameters, lr=cohort.rates[0].item())
        if not isinstance(optimizer, torch.optim.Optimizer):
            found = type(optimizer).__name__
            raise InputError(f"optimizer(parameters, lr) must give a torch.optim one, not {found}")
        self.optimizer, self.name = optimizer, type(optimizer).__name__
        self._full_rates = [group["lr"] for group in optimizer.param_groups]
        if isinstance(optimizer, torch.optim.LBFGS):  # Its line search needs true gradients.
            self.clip = math.inf

    def step(self, evaluate: Evaluate, factor: float) -> Tensor:
        for group, rate in zip(self.optimizer.param_groups, self._full_rates, strict=True):
            group["lr"] = rate * factor
        losses = self._evaluate(evaluate)
        seen = [(losses.sum(), self.weights.clone())]
        calls = 0

        def closure() -> Tensor:
            nonlocal calls
            calls += 1
            if calls > 1:  # The first gradient is there already.
                self.weights.copy_(self.cohort.read_modules())
                seen.append((self._evaluate(evaluate).sum(), self.weights.clone()))
            return seen[-1][0]

        with contextlib.suppress(_BudgetSpentError):
            self.optimizer.step(closure)  # type: ignore[arg-type]
            self.weights.copy_(self.cohort.read_modules())
            return losses
        # The budget ran out in the middle of a line search, so go back to the best point it saw.
        self.weights.copy_(min(seen, key=lambda each: each[0].nan_to_num(math.inf).item())[1])
        return losses

    def _evaluate(self, evaluate: Evaluate) -> Tensor:
        if self.steps == self.budget:
            raise _BudgetSpentError
        self.steps += 1
        with torch.enable_grad():
            losses, gradient = evaluate()
        for view, row in zip(self.cohort.views, clipped(gradient, self.clip), strict=True):
            for parameter, part in zip(view.parameters, view.unflatten(row), strict=True):
                parameter.grad = part
        return losses.clone()
