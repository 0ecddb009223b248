"""Tracing one training step in PyTorch, including the backward pass, to get its graph.

The memory of each traced tensor has a *shadow*: an array of the same layout that holds the tensor's
symbolic codes. A view of a tensor corresponds to the same view of its shadow, so views need no
rules. Tensors without a shadow are constants.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from polebench.methods.batch import Batch
from polebench.neural.fused import functions
from polebench.neural.fused.graph import Graph, Node, UntraceableError
from polebench.neural.fused.rules import FILLS, MOVES, RULES
from polebench.neural.fused.symbolic import Symbolic, as_symbolic, check_size

_TYPES = (torch.float32, torch.bool, torch.int64)
_ON_TRUTH_VALUES = {
    "add": "logical_or",
    "bitwise_and": "logical_and",
    "bitwise_not": "logical_not",
    "bitwise_or": "logical_or",
}
_READS = ("tolist", "numpy", "__array__", "__dlpack__", "data_ptr")
_READS_A_VALUE = "it reads a tensor's value into Python"


def trace(
    step: Callable[[Batch], tuple[Tensor, Tensor]],
    batch: Batch,
    weights: Sequence[Tensor],
    state: Sequence[Tensor],
) -> tuple[Graph, Node]:
    """Return the graph of `step`, which gives a loss and a flat gradient, and its result node.

    The result holds the gradient with respect to each weight, and then the loss.
    `weights` and `state` are the tensors whose values the compiled step will be given.
    """
    batch = replace(batch, packed=batch.packed.clone())
    columns, samples = batch.packed.shape
    if samples < 2:
        raise UntraceableError("its batches have a single row")
    graph = Graph(samples, columns)
    tracer = _Tracer(graph)
    tracer.bind(batch.packed, Symbolic.of(graph, graph.batch.elements[:-1], 1))
    for name, tensors in (("weights", weights), ("state", state)):
        sizes = [tensor.numel() for tensor in tensors]
        elements = graph.source(name, max(1, sum(sizes))).elements
        for tensor, part in zip(tensors, np.split(elements, np.cumsum(sizes)), strict=False):
            tracer.bind(tensor, Symbolic.of(graph, part.reshape(tensor.shape)))
    with _NoReading(tracer), tracer:
        loss, gradient = step(batch)
    if tracer.problem:  # The network's own code caught the exception.
        raise tracer.problem
    results = [tracer.symbolic(each).uniform_elements().ravel() for each in (gradient, loss)]
    return graph, graph.join(np.concatenate(results), per_sample=False)


class _Tracer(TorchDispatchMode):
    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.graph = graph
        self.problem: UntraceableError | None = None
        self._shadows: dict[int, np.ndarray] = {}
        self._made: dict[int, Tensor] = {}
        """The tensors that the step made and may overwrite.

        Keeping them alive prevents their addresses from being reused.
        """

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Else torch imports its compiler, which takes seconds.

    def is_traced(self, given: object) -> bool:
        return isinstance(given, Tensor) and _address(given) in self._shadows

    def bind(self, tensor: Tensor, value: Symbolic) -> None:
        """Record which symbolic values a tensor holds."""
        if tensor.dtype not in _TYPES:
            raise UntraceableError(f"it computes in {tensor.dtype}")
        if not tensor.numel():
            return
        if not self.is_traced(tensor):
            self._shadows[_address(tensor)] = np.zeros(_stored_count(tensor), np.int64)
        self._shadow(tensor)[...] = value.codes

    def symbolic(self, tensor: Tensor) -> Symbolic:
        check_size(tensor.numel())
        if self.is_traced(tensor):
            return Symbolic(self.graph, self._shadow(tensor).copy())
        if tensor.is_complex():
            raise UntraceableError(f"it computes in {tensor.dtype}")
        return Symbolic.constant(self.graph, tensor.numpy(force=True))

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        try:
            return self._follow(func, args, kwargs or {})
        except UntraceableError as problem:
            self.problem = self.problem or problem
            raise

    def _follow(self, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        name = func.overloadpacket.__name__
        given = [each for arg in (*args, *kwargs.values()) for each in _listed(arg)]
        is_traced = any(map(self.is_traced, given))
        if torch.Tag.nondeterministic_seeded in func.tags:
            raise UntraceableError(f"it draws random numbers ({name})")
        if func.is_view or name == "_unsafe_view" or torch.Tag.inplace_view in func.tags:
            result = func(*args, **kwargs)
            if is_traced and any(each.dtype != args[0].dtype for each in _listed(result)):
                raise UntraceableError(f"it uses {name}")
            if name == "lift_fresh":
                self._made[_address(result)] = result
            return result
        if func._schema.is_mutable:
            if "out" in kwargs or (args[0].numel() and _address(args[0]) not in self._made):
                raise UntraceableError(f"it changes its own state as it runs ({name})")
            if is_traced and not self.is_traced(args[0]):
                self._shadow_constant(args[0])
        # The values come first, because an operation in place overwrites its operand.
        values = self._values(func, args, kwargs) if is_traced and name not in FILLS else None
        result = func(*args, **kwargs)
        for index, tensor in enumerate(_listed(result)):
            if isinstance(tensor, Tensor):
                self._made[_address(tensor)] = tensor
                if "empty" in name:
                    tensor.zero_()
                if values:
                    self.bind(tensor, values[index])
        return result

    def _values(self, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Symbolic]:
        full_name = func.overloadpacket.__name__
        name = full_name.removesuffix("_")
        if name == "_local_scalar_dense":
            raise UntraceableError(_READS_A_VALUE)
        if name in MOVES:
            return [self._moved(func, args, kwargs)]
        if name in ("_to_copy", "copy"):
            wanted = args[0].dtype if name == "copy" else kwargs.get("dtype") or args[0].dtype
            return [self._cast(args[name == "copy"], wanted)]
        if name in ("fill", "zero"):
            return [as_symbolic(self.graph, self._converted(args[1] if name == "fill" else 0))]
        if name in _ON_TRUTH_VALUES and torch.result_type(args[0], args[-1]) == torch.bool:
            name, args = _ON_TRUTH_VALUES[name], [torch.as_tensor(each) for each in args]
        if name not in RULES:
            raise UntraceableError(f"it uses {full_name}")
        operands = [self._converted(each) for each in args]
        if name == "pow" and isinstance(args[1], Tensor) and not self.is_traced(args[1]):
            operands[1] = args[1].numpy(force=True)
        try:
            keywords = {key: self._converted(each) for key, each in kwargs.items()}
            return _listed(RULES[name](*operands, **keywords))
        except (TypeError, ValueError, IndexError) as error:
            raise UntraceableError(f"it uses {full_name} in an unusual way") from error

    def _moved(self, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Symbolic:
        if any(self.is_traced(each) for arg in args[1:] for each in _listed(arg)):
            raise UntraceableError("it picks entries by values that change from step to step")
        codes = [torch.tensor(self.symbolic(each).codes) for each in _listed(args[0])]
        moved = func(codes[0] if isinstance(args[0], Tensor) else codes, *args[1:], **kwargs)
        return Symbolic(self.graph, moved.numpy())

    def _cast(self, tensor: Tensor, wanted: torch.dtype) -> Symbolic:
        if wanted == torch.bool:
            return functions.is_true(self.symbolic(tensor))
        if tensor.is_floating_point() and wanted != torch.float32:
            raise UntraceableError(f"it casts numbers to {wanted}")
        return self.symbolic(tensor)

    def _converted(self, given: Any) -> Any:
        return self.symbolic(given) if isinstance(given, Tensor) else given

    def _shadow_constant(self, tensor: Tensor) -> None:
        """Give a constant tensor a shadow, before traced values overwrite a part of it."""
        whole = tensor.as_strided([_stored_count(tensor)], [1], 0)
        self.bind(whole, self.symbolic(whole))

    def _shadow(self, tensor: Tensor) -> np.ndarray:
        shadow = self._shadows[_address(tensor)][tensor.storage_offset() :]
        steps = [step * shadow.itemsize for step in tensor.stride()]
        return np.lib.stride_tricks.as_strided(shadow, tuple(tensor.shape), steps)


class _NoReading(TorchFunctionMode):
    """Refuses calls such as `tolist`, which read values without going through the tracer."""

    def __init__(self, tracer: _Tracer) -> None:
        super().__init__()
        self.tracer = tracer

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") in _READS and self.tracer.is_traced(args[0]):
            self.tracer.problem = UntraceableError(_READS_A_VALUE)
            raise self.tracer.problem
        return func(*args, **(kwargs or {}))


def _address(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def _stored_count(tensor: Tensor) -> int:
    return tensor.untyped_storage().nbytes() // tensor.element_size()


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]
