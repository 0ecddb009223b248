"""The shared SiLU trunk, with each network's weights in one flat row."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from polebench.methods.base import LEARNING_RATE, Head, HeadMethod, Settings, StackedSettings
from polebench.methods.batch import Batch, apply_drive
from polebench.schema.plan import Training
from polebench.scm import Decoded
from polebench.training.batches import POLE_SIDE
from polebench.training.cohort import Cohort
from polebench.training.encoding import Encoder

_HIDDEN_GAIN = 6**0.5
"""Between hidden layers, so that a deep trunk's signal does not fade (He et al. 2015)."""


@dataclass(frozen=True)
class Layout:
    """One network's row: each layer as an (out, in + 1) matrix, bias last; then the scalars."""

    sizes: tuple[int, ...]
    """The features, the hidden widths, and the last layer: P's matrix, then d if there is one."""
    extra: int
    scalars: int

    @classmethod
    def of(
        cls, method: HeadMethod, settings: Settings, encoder: Encoder, widths: Sequence[int]
    ) -> "Layout":
        extra = int(method.has_denominator or method.has_logit)
        last = encoder.outputs * encoder.drive_count + extra
        scalars = len(method.initial_scalars(settings))
        return cls((encoder.feature_count, *widths, last), extra, scalars)

    @property
    def shapes(self) -> list[tuple[int, int]]:
        return [(after, before + 1) for before, after in itertools.pairwise(self.sizes)]

    @property
    def count(self) -> int:
        return sum(rows * columns for rows, columns in self.shapes) + self.scalars

    def initial(self, method: HeadMethod, settings: Settings, rng: np.random.Generator) -> Tensor:
        """Uniform in ±1/√fan-in, as `nn.Linear` starts, with a gain inside; d starts near 1."""
        layers = [rng.uniform(-1, 1, shape) / np.sqrt(shape[1] - 1) for shape in self.shapes]
        for layer in layers[1:-1]:
            layer *= _HIDDEN_GAIN
        if method.has_denominator:
            layers[-1][-1, :-1] *= 0.1
            layers[-1][-1, -1] = 1.0
        flat = [layer.ravel() for layer in layers]
        return torch.tensor(np.concatenate([*flat, method.initial_scalars(settings)]))

    def forward(self, weights: Tensor, features: Tensor, drive: Tensor, squared: bool) -> Head:
        lengths = [rows * columns for rows, columns in self.shapes]
        *layers, scalars = weights.split([*lengths, self.scalars], dim=1)
        hidden = features.T.expand(len(weights), -1, -1)
        for index, (layer, shape) in enumerate(zip(layers, self.shapes, strict=True)):
            matrix, bias = layer.unflatten(1, shape).split([shape[1] - 1, 1], dim=2)
            hidden = torch.baddbmm(bias, matrix, silu(hidden) if index else hidden)
        matrix, d = hidden.split([self.sizes[-1] - self.extra, self.extra], dim=1)
        return Head(apply_drive(matrix.mT, drive), d.mT, scalars.unsqueeze(1), squared)


class TrunkNetwork(nn.Module):
    """One trained trial, with all its members."""

    def __init__(self, cohort: "TrunkCohort", rows: slice) -> None:
        super().__init__()
        self.method, self.layout, self.squared = cohort.method, cohort.layout, cohort.squared
        self.weights = nn.Parameter(cohort.weights[rows].clone())
        self.setting_names = list(cohort.settings)
        stacked = torch.stack([values[rows] for values in cohort.settings.values()])
        self.settings: Tensor
        self.register_buffer("settings", stacked, persistent=False)

    def forward(self, features: Tensor, drive: Tensor, side: Mapping[str, Tensor]) -> Decoded:
        head = self.layout.forward(self.weights, features, drive, self.squared)
        settings = dict(zip(self.setting_names, self.settings.unbind(), strict=True))
        return self.method.decode(head, settings)


class TrunkCohort(Cohort):
    """Trials of a built-in method, by batched matrix products and autograd."""

    engine = "torch"

    def __init__(
        self,
        method: HeadMethod,
        layout: Layout,
        training: Training,
        trials: Sequence[tuple[Settings, np.random.Generator]],
        device: torch.device,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        self.method, self.layout, self.trials = method, layout, len(trials)
        self.squared = training.denominator == "squared"
        self.distance_weight = training.distance_weight if method.has_denominator else 0.0
        members = [(member, rng) for settings, rng in trials for member in method.members(settings)]
        rows = [layout.initial(method, member, rng) for member, rng in members]
        self.weights = torch.stack(rows).to(device, dtype)
        self.settings = {
            name: self.weights.new_tensor([member[name] for member, _ in members]).view(-1, 1, 1)
            for name in members[0][0]
        }
        self.rates = self.settings[LEARNING_RATE]

    def gradient(self, batch: Batch) -> tuple[Tensor, Tensor]:
        weights = self.weights.detach().requires_grad_()
        head = self.layout.forward(weights, batch.features, batch.drive, self.squared)
        losses = self.losses(head, batch, self.settings)
        (gradient,) = torch.autograd.grad(losses, weights, torch.ones_like(losses))
        return losses.detach(), gradient

    def losses(self, head: Head, batch: Batch, settings: StackedSettings) -> Tensor:
        losses = self.method.loss(head, batch, settings)
        if self.distance_weight:
            miss = (head.d - batch.side[POLE_SIDE]).abs().mean((1, 2))
            losses = torch.add(losses, miss, alpha=self.distance_weight)
        return losses

    def network(self, trial: int) -> nn.Module:
        members = len(self.weights) // self.trials
        return TrunkNetwork(self, slice(trial * members, (trial + 1) * members))
