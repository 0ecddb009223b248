"""The engine that steps a cohort in compiled code."""

import ctypes
import functools
import math
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from polebench.errors import InputError, describe
from polebench.methods.batch import Batch
from polebench.neural.cohort import Cohort, untrained_tensors
from polebench.neural.engines import Engine
from polebench.neural.fused.compiler import CompileError, Compiler, find_compiler
from polebench.neural.fused.generation import Program
from polebench.neural.fused.graph import UntraceableError
from polebench.neural.fused.tracing import trace

_VECTORS_PER_ROW = 4
_JITTER = 0.02
"""The check against autograd perturbs the weights by this relative amount.

Otherwise a layer of zeros would hide errors in the gradients of the layers before it.
"""
_LOSS_TOLERANCE = 1e-3
_GRADIENT_TOLERANCE = 1e-2
"""The tolerance of the check against autograd, relative to each parameter's gradient.

It is loose because rounding may put a row on the other side of a kink, such as ReLU's.
"""


class _Call(ctypes.Structure):
    """Mirrors `Call` in vectors.h. It holds raw pointers, so the engine must keep the arrays."""

    _fields_ = [
        (name, ctypes.c_void_p)
        for name in (
            *("step", "kernel", "weights", "state", "constants"),
            *("result", "numbers", "partial", "scratch", "tiles"),
        )
    ]


@functools.cache
def _kernel(compiler: Compiler) -> ctypes.CDLL:
    library = compiler.build('#include "kernel.c"\n', optimised=True)
    library.vector_lanes.restype = ctypes.c_int64
    library.step_all.argtypes = [ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p]
    return library


@functools.cache
def _built(compiler: Compiler, source: str) -> ctypes.CDLL:
    return compiler.build(source)


class FusedEngine(Engine):
    """Runs each network's step as compiled code, on a CPU, for batches shaped like `probes`.

    Args:
        probes: two batches for each loss that training uses: one to trace, and one to check on.

    Raises:
        UntraceableError: if the networks cannot be compiled, or their code fails its check.
    """

    name = "fused"

    def __init__(self, cohort: Cohort, probes: Sequence[Batch]) -> None:
        super().__init__(cohort)
        if isinstance(compiler := find_compiler(), CompileError):
            raise InputError(
                f"the fused engine cannot be built here: {compiler}; or use --engine torch"
            )
        self.compiler, self._shape = compiler, probes[0].packed.shape
        self._results = cohort.weights.new_zeros(len(cohort.weights), cohort.weights.shape[1] + 1)
        self._losses, self._gradient = self._results[:, -1], self._results[:, :-1]
        self._arrays: list[Tensor] = []
        self._workspaces: dict[str, dict[str, int]] = {}
        try:
            self.kernel = _kernel(compiler)
            self._calls = {probe.relative: self._compile(probe) for probe in probes[::2]}
        except CompileError as error:
            raise UntraceableError(str(error)) from error
        self._check(probes[1::2])

    def gradient(self, batch: Batch) -> tuple[Tensor, Tensor]:
        calls = self.calls_for(batch)
        self.kernel.step_all(calls, len(calls), batch.packed.data_ptr())
        return self._losses, self._gradient

    def calls_for(self, batch: Batch) -> ctypes.Array[_Call]:
        """Return each network's compiled step, for the loss that this batch uses."""
        if batch.packed.shape != self._shape or not batch.packed.is_contiguous():
            raise ValueError(f"the step was compiled for dense batches of shape {self._shape}")
        return self._calls[batch.relative]

    def _compile(self, probe: Batch) -> ctypes.Array[_Call]:
        cohort, calls = self.cohort, []
        for index, network in enumerate(cohort.networks):
            if index == 0 or not cohort.is_alike:
                program = self._program(index, probe)
            state = [tensor.detach().flatten() for tensor in _state(network)]
            call = _Call(
                step=ctypes.cast(_built(self.compiler, program.source).step, ctypes.c_void_p),
                kernel=ctypes.addressof(ctypes.c_char.in_dll(self.kernel, "routines")),
                weights=cohort.weights[index].data_ptr(),
                state=self._kept(torch.cat([*state, torch.zeros(1)])),
                constants=self._kept(torch.tensor(program.storage.constants)),
                result=self._results[index].data_ptr(),
                **self._workspace(program),
            )
            calls.append(call)
        return (_Call * len(calls))(*calls)

    def _program(self, index: int, probe: Batch) -> Program:
        network, weights = self.cohort.networks[index], self.cohort.views[index].parameters
        step = functools.partial(self.cohort.loss_and_gradient, index)
        try:
            return Program(*trace(step, probe, weights, _state(network)))
        except (UntraceableError, InputError):
            raise
        except Exception as error:  # Another engine either works, or raises it again.
            raise UntraceableError(f"it cannot be traced ({describe(error):.100})") from error

    def _workspace(self, program: Program) -> dict[str, int]:
        """Return a program's working memory. Networks share that memory, to keep it in cache."""
        if program.source not in self._workspaces:
            sizes, lanes = program.storage.sizes, self.kernel.vector_lanes()
            row = lanes * _VECTORS_PER_ROW
            floats = {
                "numbers": sizes["numbers"],
                "partial": sizes["partial"] * lanes,
                "scratch": sizes["scratch"] * row,
                "tiles": sizes["tile"] * row * math.ceil(self._shape[1] / row),
            }
            memories = {name: self._kept(torch.zeros(count)) for name, count in floats.items()}
            self._workspaces[program.source] = memories
        return self._workspaces[program.source]

    def _kept(self, tensor: Tensor) -> int:
        self._arrays.append(tensor)  # Torch aligns memory to 64 bytes, as vectors need.
        return tensor.data_ptr()

    def _check(self, probes: Sequence[Batch]) -> None:
        """Check each compiled step against autograd, on rows and weights that were not traced."""
        cohort, initial = self.cohort, self.cohort.weights.clone()
        jitter = torch.randn(initial.shape, generator=torch.Generator().manual_seed(0))
        cohort.weights += _JITTER * jitter * (initial.abs() + (initial == 0))
        cohort.update_modules()
        for probe in probes:
            for index, (loss, gradient) in enumerate(zip(*self.gradient(probe), strict=True)):
                true_loss, true_gradient = cohort.loss_and_gradient(index, replace(probe))
                misses, norms = (
                    torch.stack([part.norm() for part in each.split(cohort.views[index].sizes)])
                    for each in (gradient - true_gradient, true_gradient)
                )
                allowed = _GRADIENT_TOLERANCE * (norms + _GRADIENT_TOLERANCE * norms.max())
                loss_agrees = loss.isclose(true_loss, _LOSS_TOLERANCE, 1e-6)
                if not (loss_agrees and (misses <= allowed).all()):
                    raise UntraceableError("its compiled step does not agree with autograd")
        cohort.weights.copy_(initial)
        cohort.update_modules()


def _state(network: nn.Module) -> list[Tensor]:
    """Return the tensors that a step reads beside the weights, such as its hyperparameters."""
    return [each for each in untrained_tensors(network).values() if each.is_floating_point()]
