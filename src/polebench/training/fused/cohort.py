"""A cohort that steps in the kernel."""

import ctypes
import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from polebench.methods.base import Head
from polebench.methods.batch import Batch
from polebench.training.adam import BETAS, CLIP_EPSILON, EPSILON, StackedAdam
from polebench.training.cohort import Cohort
from polebench.training.fused.kernel import Kernel
from polebench.training.fused.tape import Op, Value, assemble
from polebench.training.fused.tracing import Tracer, UntraceableError
from polebench.training.trunk import TrunkCohort


class _Trunk(ctypes.Structure):
    """`Trunk` of kernel.c. It holds only addresses: its owner keeps the arrays alive."""

    COUNTS = (
        "networks parameters settings layers samples outputs drives extra scalars widest "
        "instructions"
    )
    ARRAYS = "sizes weights setting_values gradient losses saved scratch head results slots tape"
    _fields_ = (
        *((name, ctypes.c_int64) for name in COUNTS.split()),
        *((name, ctypes.c_void_p) for name in ARRAYS.split()),
    )


class FusedAdam(StackedAdam):
    def __init__(self, kernel: Kernel, weights: Tensor, rates: Tensor, clip: float) -> None:
        super().__init__(weights, rates, clip)
        self.kernel = kernel

    def update(self, gradient: Tensor, factor: float, root_bias: float) -> None:
        arrays = (self.weights, gradient, self.mean, self.square, self.rates)
        numbers = (factor, root_bias, 1 - BETAS[0], 1 - BETAS[1], EPSILON, self.clip, CLIP_EPSILON)
        self.kernel.library.adam(*self.weights.shape, *(a.data_ptr() for a in arrays), *numbers)


class FusedCohort(Cohort):
    """Trains the float32 CPU weights of a `TrunkCohort`, on batches of the probe's shape."""

    engine = "fused"

    def __init__(self, plain: TrunkCohort, kernel: Kernel, probe: Batch) -> None:
        self.plain, self.kernel = plain, kernel
        self.trials, self.weights, self.rates = plain.trials, plain.weights, plain.rates
        self._shape = probe.packed.shape
        self._gradient = torch.zeros_like(self.weights)
        self._losses = self.weights.new_zeros(len(self.weights))
        self._kept: list[Tensor] = []
        self._trunks = {
            relative: self._prepare(replace(probe, relative=relative)) for relative in (False, True)
        }

    def gradient(self, batch: Batch) -> tuple[Tensor, Tensor]:
        if batch.packed.shape != self._shape or not batch.packed.is_contiguous():
            raise ValueError(f"the kernel was set up for dense batches of shape {self._shape}")
        trunk = ctypes.byref(self._trunks[batch.relative])
        self.kernel.library.differentiate(trunk, batch.packed.data_ptr())
        return self._losses, self._gradient

    def network(self, trial: int) -> nn.Module:
        return self.plain.network(trial)

    def optimizer(self, clip: float) -> StackedAdam:
        return FusedAdam(self.kernel, self.weights, self.rates, clip)

    def _prepare(self, probe: Batch) -> _Trunk:
        layout, zeros = self.plain.layout, self.weights.new_zeros
        samples, outputs = probe.targets.shape
        drives, widest = probe.drive.shape[1], max(layout.sizes)
        results = _trace(self.plain, replace(probe))
        tape, slots = assemble(results)
        tile = self.kernel.library.tile_samples()
        padded = math.ceil(samples / tile) * tile
        settings = torch.cat(list(self.plain.settings.values()), dim=1)
        counts = (*self.weights.shape, settings.shape[1], len(layout.shapes), samples, outputs)
        counts += (drives, layout.extra, layout.scalars, widest, len(tape))
        arrays = [torch.tensor(layout.sizes), self.weights, settings, self._gradient, self._losses]
        arrays += [
            zeros(sum(2 * size + 1 for size in layout.sizes), padded),
            zeros(2, widest, padded),
        ]
        arrays += [zeros(rows, samples) for rows in (outputs + layout.extra, len(results), slots)]
        arrays.append(torch.tensor(tape.view(np.int32)))
        self._kept += arrays
        return _Trunk(*counts, *(array.data_ptr() for array in arrays))


def _trace(plain: TrunkCohort, batch: Batch) -> list[Value]:
    """One network's gradients by p, d and its scalars, and then its loss."""
    layout = plain.layout
    columns, samples = batch.packed.shape
    outputs = len(batch.columns["targets"].rows)
    if samples in (1, outputs):
        raise UntraceableError(f"batches of {samples} cannot be told from the other axes")
    tracer = Tracer(samples)

    def sources(op: Op, start: int, count: int) -> np.ndarray:
        return np.array([Value(op, (), start + index) for index in range(count)], object)

    def leaf(rows: int, values: np.ndarray) -> Tensor:
        tensor = torch.ones(1, rows, len(values), requires_grad=True)
        tracer.bind(tensor, values)
        return tensor

    tracer.bind(batch.packed, sources(Op.COLUMN, 0, columns)[:, None])
    p = leaf(samples, sources(Op.HEAD, 0, outputs))
    d = leaf(samples, sources(Op.HEAD, outputs, layout.extra))
    scalars = leaf(1, sources(Op.WEIGHT, 0, layout.scalars))
    settings = {
        name: leaf(1, sources(Op.SETTING, index, 1)).detach()
        for index, name in enumerate(plain.settings)
    }
    with tracer:
        loss = plain.losses(Head(p, d, scalars, plain.squared), batch, settings)
        by_leaf = torch.autograd.grad(loss, [each for each in (p, d, scalars) if each.numel()])
    return [value for tensor in (*by_leaf, loss) for value in tracer.values(tensor).flat]
