"""The training rows on the device, and the seeded stream of batches that all methods see."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from polebench import scm
from polebench.methods.batch import SIDE, Batch, Span
from polebench.methods.contract import Problem
from polebench.methods.encoding import Encoder
from polebench.schema.arrays import Dataset

POLE_SIDE = "pole_distance"
"""The side information that `distance_weight` ties d to."""
_GATHERED_ROWS = 16_384
_ENCODED_ROWS = 65_536


class TrainingRows:
    """Everything that a `Batch` holds, for all training rows."""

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
        flat = [values.reshape(self.count, -1).to(dtype) for values in quantities.values()]
        self.table = torch.cat(flat, dim=1).to(problem.device)

    def batches(self, steps: int, rng: np.random.Generator) -> Iterator[Batch]:
        """Exactly `steps` full batches, cut from one shuffled epoch after another."""
        always = self.training.claim_metric == "relative_error"
        done = 0
        for rows in self._row_blocks(steps, rng):
            block = self.table[rows].mT.contiguous()
            shares = torch.arange(done, done + len(block), device=block.device) / steps
            block[:, self.columns["progress"].rows.start] = shares.unsqueeze(1)
            for packed in block:
                yield Batch(
                    packed, self.columns, always or done < self.training.bounded_start * steps
                )
                done += 1

    def probes(self) -> list[Batch]:
        """Return two batches for each form of the loss that training uses, to try engines on."""
        relative = self.training.claim_metric == "relative_error"
        forms = [relative] if relative or not self.training.bounded_start else [True, False]
        two = list(self.batches(2, np.random.default_rng(0)))
        return [Batch(batch.packed, self.columns, form) for form in forms for batch in two]

    def _row_blocks(self, steps: int, rng: np.random.Generator) -> Iterator[Tensor]:
        """The row indices of many batches at once: gathering is mostly overhead."""
        per_block = max(1, _GATHERED_ROWS // self.batch_size)
        waiting = np.empty(0, np.int64)
        for start in range(0, steps, per_block):
            wanted = min(per_block, steps - start) * self.batch_size
            while len(waiting) < wanted:
                waiting = np.concatenate([waiting, rng.permutation(self.count)])
            rows, waiting = waiting[:wanted], waiting[wanted:]
            yield (
                torch.from_numpy(rows)
                .view(-1, self.batch_size)
                .to(self.table.device, non_blocking=True)
            )


def _pole_distance(train: Dataset) -> np.ndarray:
    """The distance, with its sign where the task knows one, scaled to a mean size of 1."""
    distance = train.side.get("signed_distance", train.distance)
    return (distance / (np.abs(distance).mean() or 1.0))[:, None]
