"""A cohort whose trunk and Adam run in the C kernel. Heads and losses stay in autograd."""

import ctypes
import math

import torch
from torch import Tensor, nn

from polebench.methods.base import Head
from polebench.methods.batch import Batch
from polebench.training.adam import BETAS, CLIP_EPSILON, EPSILON, StackedAdam
from polebench.training.cohort import Cohort
from polebench.training.kernel import Kernel
from polebench.training.trunk import TrunkCohort


class _Trunk(ctypes.Structure):
    """`Trunk` of kernel.c."""

    _COUNTS = ("networks", "parameters", "layers", "samples", "outputs", "drives", "extra", "widest")
    _ARRAYS = ("sizes", "weights", "gradient", "saved", "scratch")
    _fields_ = (
        *((name, ctypes.c_int64) for name in _COUNTS),
        *((name, ctypes.c_void_p) for name in _ARRAYS),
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
    """Trains the float32 CPU weights of a `TrunkCohort`, on batches of one shape."""

    engine = "fused"

    def __init__(self, plain: TrunkCohort, kernel: Kernel, samples: int, drives: int) -> None:
        self.plain, self.kernel = plain, kernel
        self.trials, self.weights, self.rates = plain.trials, plain.weights, plain.rates
        layout = plain.layout
        networks, parameters = self.weights.shape
        outputs = (layout.sizes[-1] - layout.extra) // drives
        tile = kernel.library.tile_samples()
        padded, widest = math.ceil(samples / tile) * tile, max(layout.sizes)

        def zeros(*shape: int) -> Tensor:
            return self.weights.new_zeros(shape)

        self._gradient = zeros(networks, parameters)
        self._shapes = ((samples, layout.sizes[0]), (samples, drives))
        # The kernel holds only addresses, so the tensors are kept here.
        self._arrays = (
            torch.tensor(layout.sizes, dtype=torch.int64),
            self.weights,
            self._gradient,
            zeros(networks, sum(2 * size + 1 for size in layout.sizes[:-1]), padded),
            zeros(2, widest, padded),
        )
        counts = (networks, parameters, len(layout.shapes), samples, outputs, drives, layout.extra)
        self._trunk = _Trunk(*counts, widest, *(array.data_ptr() for array in self._arrays))
        self._scalars = slice(parameters - layout.scalars, parameters)
        emitted = (
            zeros(networks, outputs, samples).mT,
            zeros(networks, layout.extra, samples).mT,
            self.weights[:, None, self._scalars].detach(),
        )
        p, d, scalars = (tensor.requires_grad_() for tensor in emitted)
        self._head = Head(p, d, scalars, plain.squared)
        self._leaves = [tensor for tensor in emitted if tensor.numel()]
        self._ones = self.weights.new_ones(networks)

    def gradient(self, batch: Batch) -> tuple[Tensor, Tensor]:
        if (batch.features.shape, batch.drive.shape) != self._shapes:
            raise ValueError(f"the kernel was set up for batches of shapes {self._shapes}")
        library, trunk, head = self.kernel.library, ctypes.byref(self._trunk), self._head
        features, drive = batch.features.T.contiguous(), batch.drive.T.contiguous()
        library.forward(trunk, *(a.data_ptr() for a in (features, drive, head.p, head.d)))
        losses = self.plain.losses(head, batch)
        by_leaf = list(torch.autograd.grad(losses, self._leaves, self._ones))
        if head.scalars.numel():
            self._gradient[:, self._scalars] = by_leaf.pop()[:, 0]
        by_p, by_d = by_leaf[0].mT.contiguous(), by_leaf[-1].mT.contiguous()
        library.backward(trunk, drive.data_ptr(), by_p.data_ptr(), by_d.data_ptr())
        return losses.detach(), self._gradient

    def network(self, trial: int) -> nn.Module:
        return self.plain.network(trial)

    def optimizer(self, clip: float) -> StackedAdam:
        return FusedAdam(self.kernel, self.weights, self.rates, clip)
