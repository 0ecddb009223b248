"""The training rows on the device, and the seeded stream of batches that all methods see."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from polebench import scm
from polebench.methods.batch import SIDE, Batch, Span
from polebench.methods.contract import Problem
from polebench.methods.encoding import Encoder
from polebench.schema.arrays import Dataset

POLE_SIDE = "pole_distance"
"""The name of the side information that d is trained to match if `distance_weight` is set."""
_GATHERED_ROWS = 32_768
_ENCODED_ROWS = 65_536


@dataclass(frozen=True)
class Batches:
    """The batches of consecutive steps. All of them use the same loss, relative or not."""

    steps: range
    packed: Tensor
    """(steps, columns, B): each step's `Batch.packed`."""
    columns: Mapping[str, Span]
    relative: bool

    @property
    def first(self) -> Batch:
        return Batch(self.packed[0], self.columns, self.relative)

    def at(self, steps: range) -> "Batches":
        """Return the batches of a subrange of this block's steps."""
        packed = self.packed.narrow(0, steps.start - self.steps.start, len(steps))
        return Batches(steps, packed, self.columns, self.relative)


class TrainingRows:
    """All training rows, encoded once into one table from which batches are gathered."""

    def __init__(self, problem: Problem, encoder: Encoder, dtype: torch.dtype) -> None:
        train, self.training = problem.train, problem.training
        self.count = len(train)
        self.batch_size = min(self.training.batch_size, len(train))

        parts = (encoder(part) for part in torch.tensor(train.inputs).split(_ENCODED_ROWS))
        features, drive = zip(*((x.to(dtype), v.to(dtype)) for x, v in parts), strict=True)
        bottom = torch.tensor(train.bottom)
        targets = (torch.tensor(train.targets) - encoder.target_shift) / encoder.target_scale
        targets[bottom] = 0.0
        lifted = scm.lift(targets, bottom, torch.tensor(train.direction))
        wanted = {name: train.all_side()[name] for name in problem.spec.side}
        if self.training.distance_weight:
            wanted[POLE_SIDE] = _pole_distance(train)
        typical_size = problem.relative_scale / encoder.target_scale
        floor = targets.norm(dim=1) + typical_size
        quantities = {
            "features": torch.cat(features),
            "drive": torch.cat(drive),
            "targets": targets,
            "lifted": lifted.p,
            "finite": lifted.q,
            "signed": torch.tensor(train.signed),
            "near": torch.tensor(problem.near),
            "typical_size": typical_size.clamp_min(1e-6).expand(self.count),
            "progress": torch.zeros(self.count),
            "floor": floor.clamp_min(1e-6),
            **{SIDE + name: torch.tensor(values) for name, values in wanted.items()},
        }
        self.columns: dict[str, Span] = {}
        start = 0
        for name, values in quantities.items():
            rows = range(start, start + values[0].numel())
            self.columns[name], start = Span(rows, tuple(values.shape[1:])), rows.stop
        flat = [values.reshape(self.count, -1).T.to(dtype) for values in quantities.values()]
        self.table = torch.cat(flat).contiguous().to(problem.device)
        """(columns, rows), so that gathering gives the layout of a `Batch`."""

    def blocks(self, steps: int, rng: np.random.Generator) -> Iterator[Batches]:
        """Yield exactly `steps` full batches, cut from one shuffled epoch after another.

        The batches come in blocks, because the cost of gathering a single batch is mostly overhead.
        """
        share = 1 if self.training.is_relative else self.training.bounded_start
        relative_steps = min(steps, math.ceil(share * steps))
        per_block = max(1, _GATHERED_ROWS // self.batch_size)
        waiting, done = np.empty(0, np.int64), 0
        while done < steps:
            stop = min(done + per_block, relative_steps if done < relative_steps else steps)
            wanted = (stop - done) * self.batch_size
            while len(waiting) < wanted:
                waiting = np.concatenate([waiting, rng.permutation(self.count)])
            packed = self._gathered(waiting[:wanted])
            progress = torch.arange(done, stop, device=packed.device) / steps
            packed[:, self.columns["progress"].rows.start] = progress.unsqueeze(1)
            yield Batches(range(done, stop), packed, self.columns, done < relative_steps)
            waiting, done = waiting[wanted:], stop

    def batches(self, steps: int, rng: np.random.Generator) -> Iterator[Batch]:
        """Yield the batches of `blocks` one by one."""
        for block in self.blocks(steps, rng):
            yield from (Batch(packed, self.columns, block.relative) for packed in block.packed)

    def probes(self) -> list[Batch]:
        """Return batches for checking the engines: two for each loss that training uses.

        There are two losses if a study begins on the relative error and goes on to the MSE.
        """
        relative = self.training.is_relative
        forms = [relative] if relative or not self.training.bounded_start else [True, False]
        two = list(self.batches(2, np.random.default_rng(0)))
        return [Batch(batch.packed, self.columns, form) for form in forms for batch in two]

    def _gathered(self, rows: np.ndarray) -> Tensor:
        index = torch.from_numpy(rows).to(self.table.device, non_blocking=True)
        index = index.view(-1, 1, self.batch_size).expand(-1, len(self.table), -1)
        return self.table.expand(len(index), -1, -1).gather(2, index)


def _pole_distance(train: Dataset) -> np.ndarray:
    """Return the distance to the singularity, scaled to a mean absolute value of 1.

    The distance is signed if the task provides a signed one.
    """
    distance = train.side.get("signed_distance", train.distance)
    return (distance / (np.abs(distance).mean() or 1.0))[:, None]
