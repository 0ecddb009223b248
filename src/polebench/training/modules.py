"""Cohorts of a user's module: stacked through `vmap` where it can be, else one by one."""

import copy
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

from polebench.errors import describe
from polebench.methods.base import LEARNING_RATE, Settings
from polebench.methods.batch import Batch
from polebench.methods.custom import ModuleMethod, UserNetwork
from polebench.training.cohort import Cohort


def trained_parameters(module: nn.Module) -> dict[str, nn.Parameter]:
    return {name: tensor for name, tensor in module.named_parameters() if tensor.requires_grad}


class _Objective(nn.Module):
    """Makes the loss a `forward`, which is all that `functional_call` can call."""

    def __init__(self, network: UserNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Batch, settings: Mapping[str, Tensor]) -> Tensor:
        return self.network.loss(batch, settings)


class ModuleCohort(Cohort):
    """Each trial has its own weights, running statistics and dropout masks."""

    def __init__(
        self, method: ModuleMethod, trials: Sequence[tuple[Settings, UserNetwork]], probe: Batch
    ) -> None:
        self.trials = len(trials)
        self.objectives = [_Objective(network).train() for _, network in trials]
        parameters = [trained_parameters(objective) for objective in self.objectives]
        self.shapes = {name: tensor.shape for name, tensor in parameters[0].items()}
        self.weights = torch.stack([_flat(each) for each in parameters])

        def stacked(name: str) -> Tensor:
            return self.weights.new_tensor([settings[name] for settings, _ in trials])

        self.rates = stacked(LEARNING_RATE)
        self.settings = {name: stacked(name) for name in method.loss_settings}
        self._stacked_state: dict[str, Tensor] = {}
        obstacle: str | None
        if method.built_with:
            obstacle = f"its search changes how it is built ({', '.join(method.built_with)})"
        else:
            obstacle = self._try_stacking(probe)
        self.engine = "loop" if obstacle else "vmap"
        if obstacle:
            self.notice = f"{method.id} trains one trial at a time, because {obstacle}."

    def gradient(self, batch: Batch) -> tuple[Tensor, Tensor]:
        weights = self.weights.detach().requires_grad_()
        if self.engine == "vmap":
            losses = self._stacked_losses(weights, self._stacked_state, batch)
        else:
            each = []
            for trial, row in enumerate(weights.unbind()):
                settings = {name: values[trial] for name, values in self.settings.items()}
                each.append(self._loss(trial, row, {}, settings, batch))
            losses = torch.stack(each)
        if not losses.requires_grad:  # Its answer does not depend on its weights.
            return losses, torch.zeros_like(self.weights)
        (gradient,) = torch.autograd.grad(losses.sum(), weights)
        return losses.detach(), gradient

    def network(self, trial: int) -> nn.Module:
        objective = self.objectives[trial]
        state = {name: stack[trial] for name, stack in self._stacked_state.items()}
        state |= self._unflatten(self.weights[trial])
        own = dict(objective.named_parameters()) | dict(objective.named_buffers())
        with torch.no_grad():
            for name, tensor in state.items():
                own[name].copy_(tensor)
        # A module may keep an activation for its loss, and a graph cannot be copied.
        kept = [v for part in objective.modules() for v in vars(part).values()]
        memo = {id(v): None for v in kept if isinstance(v, Tensor) and v.requires_grad}
        return copy.deepcopy(objective.network, memo).eval()

    def _try_stacking(self, probe: Batch) -> str | None:
        """Stack the trials' untrained state if a probe step works under vmap; else say why not."""
        states = [
            dict(objective.named_buffers())
            | {k: v for k, v in objective.named_parameters() if k not in self.shapes}
            for objective in self.objectives
        ]
        stacked = {name: torch.stack([state[name] for state in states]) for name in states[0]}
        scratch = {name: tensor.clone() for name, tensor in stacked.items()}
        weights = self.weights.clone().requires_grad_()
        pristine = copy.deepcopy(self.objectives[0])
        try:
            torch.autograd.grad(self._stacked_losses(weights, scratch, probe).sum(), weights)
            problem = _kept_tensor(self.objectives[0], pristine)
        except Exception as error:  # Whatever it is, the loop either copes or meets it again.
            problem = f"vmap cannot stack it ({describe(error):.100})"
        self.objectives[0] = pristine
        if not problem:
            self._stacked_state = stacked
        return problem

    def _stacked_losses(self, weights: Tensor, state: dict[str, Tensor], batch: Batch) -> Tensor:
        def loss(row: Tensor, own: dict[str, Tensor], settings: dict[str, Tensor]) -> Tensor:
            return self._loss(0, row, own, settings, batch)

        return vmap(loss, randomness="different")(weights, state, self.settings)

    def _loss(
        self,
        trial: int,
        row: Tensor,
        state: dict[str, Tensor],
        settings: dict[str, Tensor],
        batch: Batch,
    ) -> Tensor:
        tensors = state | self._unflatten(row)
        return functional_call(self.objectives[trial], tensors, (batch, settings))

    def _unflatten(self, row: Tensor) -> dict[str, Tensor]:
        parts = row.split([shape.numel() for shape in self.shapes.values()])
        return {k: part.view(s) for (k, s), part in zip(self.shapes.items(), parts, strict=True)}


def _flat(parameters: Mapping[str, nn.Parameter]) -> Tensor:
    return torch.cat([tensor.detach().flatten() for tensor in parameters.values()])


def _kept_tensor(used: nn.Module, pristine: nn.Module) -> str | None:
    """A tensor in a plain attribute would be shared by all trials of a stack."""
    for part in (*used.modules(), *pristine.modules()):
        for name, value in vars(part).items():
            if isinstance(value, Tensor):
                return f"it keeps the tensor {name!r} outside its parameters and buffers"
    return None
