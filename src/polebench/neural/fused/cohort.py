"""A cohort that steps in the kernel."""

import ctypes
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from polebench.errors import InputError, describe
from polebench.methods.batch import Batch
from polebench.methods.head import Emitted
from polebench.neural.engines import Engine
from polebench.neural.fused.kernel import Kernel, load_kernel
from polebench.neural.fused.tape import Op, Value, assemble
from polebench.neural.fused.tracing import Tracer, UntraceableError
from polebench.neural.optimizers import BETAS, CLIP_EPSILON, EPSILON, Adam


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


class FusedAdam(Adam):
    def update(self, gradient: Tensor, factor: float, root_bias: float) -> None:
        arrays = (self.weights, gradient, self.mean, self.square, self.rates)
        numbers = (factor, root_bias, 1 - BETAS[0], 1 - BETAS[1], EPSILON, self.clip, CLIP_EPSILON)
        _kernel().library.adam(*self.weights.shape, *(a.data_ptr() for a in arrays), *numbers)


def _kernel() -> Kernel:
    if (kernel := load_kernel()) is None:
        raise InputError("the fused engine needs GCC 12 or Clang; or use --engine torch")
    return kernel


class FusedEngine(Engine):
    """Trains the float32 CPU weights of heads, on batches of the probes' shape."""

    name = "fused"

    def __init__(self, cohort: Any, probes: Sequence[Batch]) -> None:
        super().__init__(cohort)
        if cohort.stacked_engine != "torch":
            raise UntraceableError("it is a module")
        self.kernel, self.weights, self.first = _kernel(), cohort.weights, cohort.networks[0]
        self._settings = torch.stack([network.numbers.values for network in cohort.networks])
        self._shape = probes[0].packed.shape
        self._gradient = torch.zeros_like(self.weights)
        self._losses = self.weights.new_zeros(len(self.weights))
        self._kept: list[Tensor] = []
        self._trunks = {probe.relative: self._prepare(probe) for probe in probes[::2]}
        for probe in probes[1::2]:
            _, expected = cohort.loss_and_gradient(0, replace(probe))
            if (self.gradient(probe)[1][0] - expected).norm() > 1e-2 * expected.norm():
                raise UntraceableError("its traced loss disagrees with autograd")

    def gradient(self, batch: Batch) -> tuple[Tensor, Tensor]:
        if batch.packed.shape != self._shape or not batch.packed.is_contiguous():
            raise ValueError(f"the kernel was set up for dense batches of shape {self._shape}")
        trunk = ctypes.byref(self._trunks[batch.relative])
        self.kernel.library.differentiate(trunk, batch.packed.data_ptr())
        return self._losses, self._gradient

    def _prepare(self, probe: Batch) -> _Trunk:
        layout, zeros = self.first.mounted.trunk, self.weights.new_zeros
        samples, outputs = probe.targets.shape
        drives, widest = probe.drive.shape[1], max(layout.sizes)
        results = _trace(self.first, replace(probe))
        tape, slots = assemble(results)
        tile = self.kernel.library.tile_samples()
        padded = math.ceil(samples / tile) * tile
        settings = self._settings
        extra = layout.sizes[-1] - outputs * drives
        counts = (*self.weights.shape, settings.shape[1], len(layout.layers), samples, outputs)
        counts += (drives, extra, layout.scalars, widest, len(tape))
        arrays = [torch.tensor(layout.sizes), self.weights, settings, self._gradient, self._losses]
        arrays += [
            zeros(sum(2 * size + 1 for size in layout.sizes), padded),
            zeros(2, widest, padded),
        ]
        arrays += [zeros(rows, samples) for rows in (outputs + extra, len(results), slots)]
        arrays.append(torch.tensor(tape.view(np.int32)))
        self._kept += arrays
        return _Trunk(*counts, *(array.data_ptr() for array in arrays))


def _trace(member: Any, batch: Batch) -> list[Value]:
    """One network's gradients by p, d and its scalars, and then its loss."""
    mounted, layout = member.mounted, member.mounted.trunk
    columns, samples = batch.packed.shape
    outputs = len(batch.columns["targets"].rows)
    if samples in (1, outputs):
        raise UntraceableError(f"batches of {samples} cannot be told from the other axes")
    tracer = Tracer(samples)

    def sources(op: Op, start: int, count: int) -> np.ndarray:
        return np.array([Value(op, (), start + index) for index in range(count)], object)

    def leaf(rows: tuple[int, ...], values: np.ndarray) -> Tensor:
        tensor = torch.ones(*rows, len(values), requires_grad=True)
        tracer.bind(tensor, values)
        return tensor

    tracer.bind(batch.packed, sources(Op.COLUMN, 0, columns)[:, None])
    p = leaf((samples,), sources(Op.HEAD, 0, outputs))
    d = leaf((samples,), sources(Op.HEAD, outputs, int(mounted.head.extra is not None)))
    scalars = leaf((), sources(Op.WEIGHT, 0, layout.scalars))
    numbers = leaf((), sources(Op.SETTING, 0, len(member.numbers.names))).detach()
    squared = mounted.training.denominator == "squared"
    emitted = Emitted(p, d, scalars, torch.ones(samples, outputs, 1), batch.drive, squared)
    try:
        with tracer:
            loss = mounted.loss(emitted, batch, member.numbers.settings(numbers))
            by_leaf = torch.autograd.grad(loss, [each for each in (p, d, scalars) if each.numel()])
    except (TypeError, RuntimeError) as error:
        raise UntraceableError(describe(error)) from error
    return [value for tensor in (*by_leaf, loss) for value in tracer.values(tensor).flat]
