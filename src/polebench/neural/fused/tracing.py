"""Recording what PyTorch does, autograd included, as `Value`s.

Each tensor's memory has a shadow that holds a `Value` per element, the same along the axis of
samples. A view of a tensor is the same view of its shadow, so only arithmetic needs rules.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from polebench.neural.fused.tape import Op, Value, apply, as_value

_less = functools.partial(apply, Op.LESS)
_equal = functools.partial(apply, Op.EQUAL)
_select = functools.partial(apply, Op.SELECT)


def _maximum(a: Value, b: Value | float) -> Value:
    return _select(_less(a, b), b, a)


def _sign(a: Value) -> Value:
    return _less(0, a) + _less(a, 0) * -1


def _power(a: Value, exponent: int) -> Value:
    if exponent not in (1, 2, 3):
        raise UntraceableError(f"its loss takes a power of {exponent}")
    return functools.reduce(Value.__mul__, [a] * int(exponent))


_ELEMENTWISE: dict[str, Callable[..., Value | float]] = {
    "_to_copy": lambda a, **_: a,
    "abs": lambda a: apply(Op.COPYSIGN, a, 1),
    "add": lambda a, b, alpha=1: a + b * alpha,
    "addcmul": lambda a, b, c, value=1: a + b * c * value,
    "bitwise_and": lambda a, b: a * b,
    "clamp_min": _maximum,
    "clone": lambda a, **_: a,
    "copysign": lambda a, b: apply(Op.COPYSIGN, a, b),
    "div": lambda a, b: a / b,
    "eq": _equal,
    "ge": lambda a, b: _less(b, a) + _equal(a, b),
    "gt": lambda a, b: _less(b, a),
    "lt": _less,
    "masked_fill": lambda a, mask, b: _select(mask, b, a),
    "maximum": _maximum,
    "mul": lambda a, b: a * b,
    "ne": lambda a, b: _equal(_equal(a, b), 0),
    "neg": lambda a: a * -1,
    "ones_like": lambda a, **_: 1,
    "pow": _power,
    "reciprocal": lambda a: as_value(1) / a,
    "relu": lambda a: _maximum(a, 0),
    "rsqrt": lambda a: as_value(1) / apply(Op.SQRT, a),
    "scalar_tensor": lambda a, **_: a,
    "sgn": _sign,
    "sign": _sign,
    "softplus": lambda a: apply(Op.SOFTPLUS, a),
    "softplus_backward": lambda by, a, beta, threshold: by * apply(Op.SIGMOID, a),
    "sqrt": lambda a: apply(Op.SQRT, a),
    "sub": lambda a, b, alpha=1: a + b * -alpha,
    "threshold_backward": lambda by, a, threshold: _select(_less(threshold, a), by, 0),
    "where": _select,
}


class UntraceableError(Exception):
    """The loss does something that the kernel cannot."""


class Tracer(TorchDispatchMode):
    """While active, follows tensors whose only axis of length `samples` is that of the samples."""

    def __init__(self, samples: int) -> None:
        super().__init__()
        self.samples = samples
        # Holding the tensor keeps its address from being given to another.
        self._shadows: dict[int, tuple[Tensor, np.ndarray]] = {}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Else torch imports its compiler, which takes seconds.

    def bind(self, tensor: Tensor, values: Any) -> None:
        """Say what a tensor holds. `values` must broadcast to its shape."""
        storage = tensor.untyped_storage()
        shadow = np.empty(storage.nbytes() // tensor.element_size(), object)
        self._shadows[storage.data_ptr()] = (tensor, shadow)
        shadow[self._positions(tensor)] = values

    def values(self, tensor: Tensor) -> np.ndarray:
        """What a tensor holds, with the axis of samples cut to length 1."""
        if (known := self._shadows.get(tensor.untyped_storage().data_ptr())) is None:
            raise UntraceableError("its loss reads a tensor of its own")
        first = tuple(slice(1 if size == self.samples else None) for size in tensor.shape)
        return np.asarray(known[1][self._positions(tensor)[first]], object)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        name = func.overloadpacket.__name__
        if func.is_view:
            return result
        if name in ("sum", "mean", "amax"):
            self.bind(result, self._reduce(name, *args[:2]).reshape(self._cut(result)))
        elif name in _ELEMENTWISE:
            rule = functools.partial(_ELEMENTWISE[name], **(kwargs or {}))
            given = [self.values(a) if isinstance(a, Tensor) else np.array(a, object) for a in args]
            self.bind(result, np.frompyfunc(lambda *a: as_value(rule(*a)), len(args), 1)(*given))
        else:
            raise UntraceableError(f"its loss uses {name}")
        return result

    def _reduce(self, name: str, tensor: Tensor, axes: list[int] | None = None) -> np.ndarray:
        values = self.values(tensor)
        combine = np.frompyfunc(_maximum if name == "amax" else Value.__add__, 2, 1)
        for axis in axes or range(tensor.ndim):
            values = combine.reduce(values, axis, keepdims=True)
            if tensor.shape[axis] == self.samples:
                if name == "amax":
                    raise UntraceableError("its loss takes a maximum over samples")
                values = np.vectorize(functools.partial(apply, Op.SUM), [object])(values)
            if name == "mean":
                values = values * (1 / tensor.shape[axis])
        return values

    def _cut(self, tensor: Tensor) -> list[int]:
        return [1 if size == self.samples else size for size in tensor.shape]

    def _positions(self, tensor: Tensor) -> np.ndarray:
        """Where each element is in the tensor's memory."""
        axes = zip(np.indices(tensor.shape, sparse=True), tensor.stride(), strict=True)
        return np.asarray(sum((at * stride for at, stride in axes), tensor.storage_offset()))
