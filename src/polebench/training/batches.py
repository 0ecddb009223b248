"""The training rows on the device, and the seeded stream of batches that all methods see."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor

from polebench import scm
from polebench.methods.batch import Batch
from polebench.schema.arrays import Dataset
from polebench.schema.plan import Plan
from polebench.scoring.buckets import slices
from polebench.training.encoding import Encoder

POLE_SIDE = "pole_distance"
"""The side information that `distance_weight` ties d to."""
_GATHERED_ROWS = 16_384
_ENCODED_ROWS = 65_536


class TrainingRows:
    """Everything that a `Batch` holds, for all training rows."""

    def __init__(
        self,
        plan: Plan,
        train: Dataset,
        encoder: Encoder,
        relative_scale: float,
        side: Iterable[str],
        device: torch.device,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        self.training = plan.training
        self.count = len(train)
        self.batch_size = min(plan.training.batch_size, len(train))
        self.device = device

        def stored(values: Tensor | np.ndarray) -> Tensor:
            tensor = torch.as_tensor(values)
            return tensor.to(device, dtype if tensor.is_floating_point() else None)

        parts = (encoder(part) for part in torch.tensor(train.inputs).split(_ENCODED_ROWS))
        features, drive = zip(*((stored(x), stored(v)) for x, v in parts), strict=True)
        bottom = torch.tensor(train.bottom)
        targets = (torch.tensor(train.targets) - encoder.target_shift) / encoder.target_scale
        targets[bottom] = 0.0
        lifted = scm.lift(targets, bottom, torch.tensor(train.direction))
        floor = (targets.norm(dim=1) + relative_scale / encoder.target_scale).clamp_min(1e-6)
        self.columns = {
            "features": torch.cat(features),
            "drive": torch.cat(drive),
            "targets": stored(targets),
            "finite": stored(lifted.q[:, 0]),
            "lifted": stored(lifted.p),
            "signed": stored(train.signed),
            "near": stored(slices(train.distance, plan.task.edges)["near"].astype(float)),
            "floor": stored(floor),
        }
        offered = train.all_side() | {POLE_SIDE: _pole_distance(train)}
        self.side = {name: stored(offered[name]) for name in side}

    def batches(self, steps: int, rng: np.random.Generator) -> Iterator[Batch]:
        """Exactly `steps` full batches, cut from one shuffled epoch after another."""
        relative_steps = self.training.bounded_start * steps
        if self.training.claim_metric == "relative_error":
            relative_steps = steps
        step = 0
        for rows in self._row_blocks(steps, rng):
            block = {name: _gather(column, rows) for name, column in self.columns.items()}
            finite = block["finite"]
            block["weights"] = finite / finite.sum(1, keepdim=True).clamp_min(1)
            block["finite"] = finite.unsqueeze(-1)
            each = {name: column.unbind() for name, column in block.items()}
            side = {name: column[rows].unbind() for name, column in self.side.items()}
            for index in range(len(rows)):
                yield Batch(
                    features=each["features"][index],
                    drive=each["drive"][index],
                    targets=each["targets"][index],
                    weights=each["weights"][index],
                    lifted=scm.Pair(each["lifted"][index], each["finite"][index]),
                    signed=each["signed"][index],
                    near=each["near"][index],
                    side={name: column[index] for name, column in side.items()},
                    relative_floor=each["floor"][index] if step < relative_steps else None,
                )
                step += 1

    def _row_blocks(self, steps: int, rng: np.random.Generator) -> Iterator[Tensor]:
        """The row indices of many batches at once: gathering is mostly overhead."""
        per_block = max(1, _GATHERED_ROWS // self.batch_size)
        waiting = np.empty(0, np.int64)
        for start in range(0, steps, per_block):
            wanted = min(per_block, steps - start) * self.batch_size
            while len(waiting) < wanted:
                waiting = np.concatenate([waiting, rng.permutation(self.count)])
            rows, waiting = waiting[:wanted], waiting[wanted:]
            yield torch.from_numpy(rows).view(-1, self.batch_size).to(self.device)


def _gather(column: Tensor, rows: Tensor) -> Tensor:
    """column[rows], with samples adjacent in memory: there are too few components to vectorise."""
    gathered = column.index_select(0, rows.flatten()).unflatten(0, rows.shape)
    return gathered.mT.contiguous().mT if gathered.ndim == 3 else gathered


def _pole_distance(train: Dataset) -> np.ndarray:
    """The distance, with its sign where the task knows one, scaled to a mean size of 1."""
    distance = train.side.get("signed_distance", train.distance)
    return (distance / (np.abs(distance).mean() or 1.0))[:, None]
