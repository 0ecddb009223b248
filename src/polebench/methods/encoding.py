"""Turning raw inputs into features, and scaling targets for networks."""

import math
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from polebench.methods.contract import Problem, Setup
from polebench.schema.plan import Features


class Encoder(nn.Module):
    """Computes a task's features, and holds the scalers of inputs and targets.

    It works in float64, so that inputs with a large offset keep their precision.
    """

    plain: Tensor
    is_log: Tensor
    plain_mean: Tensor
    plain_scale: Tensor
    angles: Tensor
    phases: Tensor
    drive: Tensor
    drive_scale: Tensor
    turn: Tensor
    target_shift: Tensor
    target_scale: Tensor

    def __init__(self, features: Features, inputs: int, outputs: int) -> None:
        super().__init__()
        self.features = features
        self.inputs = inputs
        self.outputs = outputs
        self.feature_count = len(features.plain) + 2 * len(features.angles)
        self.drive_count = len(features.drive) or 1
        self.has_drive = bool(features.drive)
        turn = features.turn
        self.turn_column = turn.column if turn else None
        # cos x = sin(x + π/2), so that one sine gives both features.
        structure = {
            "plain": np.array(features.plain, np.int64),
            "is_log": np.isin(features.plain, features.log),
            "angles": np.array(2 * features.angles, float).reshape(-1, inputs).T,
            "phases": np.repeat([0.0, math.pi / 2], len(features.angles)),
            "drive": np.array(features.drive, np.int64),
            "turn": np.array([turn.fixed, turn.cosine, turn.sine] if turn else [], float),
        }
        scalers = {
            "plain_mean": np.zeros(len(features.plain)),
            "plain_scale": np.ones(len(features.plain)),
            "drive_scale": np.ones(1),
            "target_shift": np.zeros(outputs),
            "target_scale": np.ones(1),
        }
        for name, array in (structure | scalers).items():
            self.register_buffer(name, torch.tensor(array), persistent=name in scalers)

    def fit(self, problem: Problem) -> Self:
        """Set the scalers from training rows.

        All outputs share one scale, so that the loss stays proportional to the claim metric.
        Targets are not centred if the task has linear inputs or the claim metric is the relative
        error, because both depend on where zero is.
        """
        train, relative_scale = problem.train, problem.relative_scale
        finite, relative = train.targets[~train.bottom], problem.training.is_relative
        shift = np.zeros(self.outputs) if relative or self.has_drive else finite.mean(axis=0)
        spread = relative_scale if relative and relative_scale else _rms(finite - shift)
        self.drive_scale.fill_(_rms(train.inputs[:, self.features.drive]))
        self.target_shift = torch.tensor(shift)
        self.target_scale.fill_(spread)
        if not problem.spec.raw_inputs:
            plain = self._plain(torch.tensor(train.inputs)).numpy()
            varies = np.ptp(plain, axis=0) > 0
            self.plain_mean = torch.tensor(plain.mean(axis=0))
            self.plain_scale = torch.tensor(np.where(varies, plain.std(axis=0), 1))
        return self

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Return the features (B, F) and the linear inputs (B, K) of float64 inputs."""
        features = []
        if len(self.plain):
            features.append((self._plain(inputs) - self.plain_mean) / self.plain_scale)
        if len(self.phases):
            features.append(torch.sin(inputs @ self.angles + self.phases))
        return torch.cat(features, dim=1), self._drive(inputs)

    def _plain(self, inputs: Tensor) -> Tensor:
        plain = inputs[:, self.plain]
        return torch.where(self.is_log, plain.log(), plain) if self.features.log else plain

    def _drive(self, inputs: Tensor) -> Tensor:
        if not self.has_drive:
            return torch.ones_like(inputs[:, :1])
        drive = inputs[:, self.drive] / self.drive_scale
        if self.turn_column is None:
            return drive
        angle = inputs[:, self.turn_column, None]
        fixed, cosine, sine = (drive @ part.T for part in self.turn.unbind())
        return fixed + torch.sin(angle + math.pi / 2) * cosine + torch.sin(angle) * sine


def blank_encoder(setup: Setup) -> Encoder:
    """Return a method's encoder before it is fitted, with scalers that are the identity."""
    inputs, outputs = len(setup.signature.inputs), len(setup.signature.outputs)
    raw = Features(plain=list(range(inputs)))
    return Encoder(raw if setup.spec.raw_inputs else setup.training.features, inputs, outputs)


def fitted_encoder(problem: Problem) -> Encoder:
    return blank_encoder(problem).fit(problem)


def _rms(values: np.ndarray) -> float:
    """Return the root mean square, or 1 if all values are zero."""
    return float(np.sqrt(np.square(values).mean())) if values.any() else 1.0
