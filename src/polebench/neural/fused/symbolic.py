"""Arrays whose entries stand for elements of a graph. Arithmetic on them adds nodes to it.

An entry is a *code*: an integer that packs the number of an element with the number of a sample,
counted from 1. An element that is the same for all samples has the sample number 0. So the batch
axis can be read from the codes and is never guessed from its length, and the codes reveal a step
that mixes samples in any way but a sum.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polebench.neural.fused.graph import Graph, UntraceableError

_SAMPLE_BITS = 20
_SAMPLE_MASK = (1 << _SAMPLE_BITS) - 1
_SHORT_SUM = 4
"""Sums up to this length become single additions, which fuse with the loops around them."""
_LARGEST = 2**22
"""The most entries that one array may have. On larger arrays PyTorch's overhead is negligible."""
_MIXES = "it mixes the rows of a batch in another way than by a sum"


@dataclass(frozen=True, eq=False)
class Symbolic:
    graph: Graph
    codes: np.ndarray

    @classmethod
    def of(cls, graph: Graph, elements: np.ndarray, sample_axis: int | None = None) -> "Symbolic":
        """Return the array of these elements, with an axis of samples put in at `sample_axis`."""
        if sample_axis is None:
            return cls(graph, np.asarray(elements << _SAMPLE_BITS))
        shape = [1] * (elements.ndim + 1)
        shape[sample_axis] = graph.samples
        numbers = np.arange(1, graph.samples + 1).reshape(shape)
        elements = np.expand_dims(elements, sample_axis)
        return cls(graph, elements << _SAMPLE_BITS | numbers * graph.is_per_sample(elements))

    @classmethod
    def constant(cls, graph: Graph, values: Any) -> "Symbolic":
        values = np.asarray(values)
        (few,) = _without_repeats([values])
        return cls.of(graph, graph.constant(few)).broadcast(values.shape)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.codes.shape

    @property
    def T(self) -> "Symbolic":
        return self.like(self.codes.T)

    def like(self, codes: np.ndarray) -> "Symbolic":
        return Symbolic(self.graph, np.asarray(codes))

    def broadcast(self, shape: Sequence[int]) -> "Symbolic":
        return self.like(np.broadcast_to(self.codes, shape))

    def reshape(self, shape: Sequence[int]) -> "Symbolic":
        return self.like(self.codes.reshape(shape))

    def uniform_elements(self) -> np.ndarray:
        """Return the elements of an array that must be the same for all samples."""
        if (self.codes & _SAMPLE_MASK).any():
            raise UntraceableError(_MIXES)
        return self.codes >> _SAMPLE_BITS

    def sum(self, axes: Sequence[int] | None = None, keepdim: bool = False) -> "Symbolic":
        rows, shape = self.rows(axes, keepdim)
        count, length = rows.shape
        graph, inner = self.graph, _entries_per_sample(rows.codes)
        if inner is not None and inner % length:  # The samples are among what is added up.
            if length % (graph.samples * inner):
                raise UntraceableError(_MIXES)
            elements = _elements(rows.codes, graph.samples, inner).reshape(count, -1)
            return Symbolic.of(graph, graph.total(elements)).reshape(shape)
        if length <= _SHORT_SUM:
            return functools.reduce(Symbolic.__add__, rows.columns()).reshape(shape)
        if inner is None:
            return Symbolic.of(graph, graph.sum(rows.uniform_elements())).reshape(shape)
        elements = _elements(rows.codes, graph.samples, inner)
        sums = graph.sum(elements.reshape(-1, length)).reshape(len(elements), -1)
        return Symbolic.of(graph, sums, 1).reshape(shape)

    def rows(self, axes: Sequence[int] | None, keepdim: bool) -> tuple["Symbolic", list[int]]:
        """Return a matrix with one row for each result of a reduction, and the result's shape."""
        rank = len(self.shape)
        reduced = sorted({axis % rank for axis in axes or range(rank)}) if rank else []
        kept = [axis for axis in range(rank) if axis not in reduced]
        shape = [self.shape[axis] if axis in kept else 1 for axis in range(rank)]
        shape = shape if keepdim else [self.shape[axis] for axis in kept]
        return self.like(self.codes.transpose(kept + reduced).reshape(math.prod(shape), -1)), shape

    def columns(self) -> list["Symbolic"]:
        return [self.like(column) for column in self.codes.T]

    def __matmul__(self, other: "Symbolic") -> "Symbolic":
        graph = self.graph
        if len(self.shape) == len(other.shape) == 2:
            left, right = self._along(1), other._along(0)
            if left is not None and right is not None:
                return Symbolic.of(graph, graph.outer(left, right))
            for vectors, matrix, axis in ((self, other.T, 0), (other, self, 1)):
                vector = vectors._along(axis)
                if vector is not None and not (matrix.codes & _SAMPLE_MASK).any():
                    return Symbolic.of(graph, graph.linear(matrix.uniform_elements(), vector), axis)
        return (self[..., None] * other[..., None, :, :]).sum([-2])

    def __getitem__(self, key: Any) -> "Symbolic":
        return self.like(self.codes[key])

    def __add__(self, other: "Symbolic | float") -> "Symbolic":
        return apply("add", self, other)

    def __mul__(self, other: "Symbolic | float") -> "Symbolic":
        # Most rules have a factor that is usually 1, and tracing it would be wasted time.
        return self if other == 1 else apply("multiply", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: "Symbolic | float") -> "Symbolic":
        return apply("subtract", self, other)

    def __rsub__(self, other: float) -> "Symbolic":
        return apply("subtract", other, self)

    def __neg__(self) -> "Symbolic":
        return apply("negate", self)

    def __truediv__(self, other: "Symbolic | float") -> "Symbolic":
        # A division's gradient divides twice more by the same number. They share one reciprocal.
        if isinstance(other, Symbolic):
            return self * apply("reciprocal", other)
        return self * (1 / other if other else math.inf)

    def __rtruediv__(self, other: float) -> "Symbolic":
        return apply("reciprocal", self) * other

    def __lt__(self, other: "Symbolic | float") -> "Symbolic":
        return apply("less", self, other)

    def __gt__(self, other: "Symbolic | float") -> "Symbolic":
        return apply("less", other, self)

    def __le__(self, other: "Symbolic | float") -> "Symbolic":
        return apply("at_most", self, other)

    def __ge__(self, other: "Symbolic | float") -> "Symbolic":
        return apply("at_most", other, self)

    def _along(self, axis: int) -> np.ndarray | None:
        """Return a matrix's per-sample vector, or None unless `axis` is the batch axis."""
        codes, samples = np.moveaxis(self.codes, axis, -1), self.graph.samples
        if codes.shape[1] != samples or _entries_per_sample(codes) != 1:
            return None
        return _elements(codes, samples, 1).ravel()


def as_symbolic(graph: Graph, given: Symbolic | float) -> Symbolic:
    return given if isinstance(given, Symbolic) else Symbolic.constant(graph, given)


def check_size(entries: int) -> None:
    if entries > _LARGEST:
        raise UntraceableError(f"it works on arrays of more than {_LARGEST:,} numbers")


def apply(op: str, *operands: Symbolic | float) -> Symbolic:
    """Apply a function of `vectors.h` to arrays and numbers, which are broadcast together."""
    graph, *_ = (each.graph for each in operands if isinstance(each, Symbolic))
    full = np.broadcast_arrays(*(as_symbolic(graph, each).codes for each in operands))
    check_size(full[0].size)
    arrays = _without_repeats(full)
    inner = next(filter(None, map(_entries_per_sample, arrays)), None)
    if inner is None:
        result = Symbolic.of(graph, graph.apply(op, *(a.ravel() >> _SAMPLE_BITS for a in arrays)))
    else:
        elements = [_elements(codes, graph.samples, inner) for codes in arrays]
        made = graph.apply(op, *(each.ravel() for each in elements))
        result = Symbolic.of(graph, made.reshape(elements[0].shape), 1)
    return result.reshape(arrays[0].shape).broadcast(full[0].shape)


def _without_repeats(arrays: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
    """Cut to length 1 each axis along which none of the arrays changes."""
    for axis, length in enumerate(arrays[0].shape):
        if length > 1 and all(_repeats(array, axis) for array in arrays):
            arrays = [array.take([0], axis) for array in arrays]
    return arrays


def _repeats(array: np.ndarray, axis: int) -> bool:
    if array.strides[axis] == 0:
        return True
    corner = [0] * array.ndim
    first, corner[axis] = array[tuple(corner)], 1
    return bool(first == array[tuple(corner)] and (array == array.take([0], axis)).all())


def _entries_per_sample(codes: np.ndarray) -> int | None:
    """Return the stride between samples in the flat array, or None if it has no batch axis."""
    numbers = (codes & _SAMPLE_MASK).ravel()
    if not numbers.any():
        return None
    inner = int((numbers == 2).argmax() - (numbers == 1).argmax())
    if inner < 1:
        raise UntraceableError(_MIXES)
    return inner


def _elements(codes: np.ndarray, samples: int, inner: int) -> np.ndarray:
    """Return the (outer, inner) elements of an array that flattens to (outer, samples, inner)."""
    if codes.size % (samples * inner):
        raise UntraceableError(_MIXES)
    codes = codes.reshape(-1, samples, inner)
    first = codes[:, :1]
    has_samples = first & _SAMPLE_MASK
    if has_samples.max() > 1 or (codes[:, 1:] - codes[:, :-1] != has_samples).any():
        raise UntraceableError(_MIXES)
    return first[:, 0] >> _SAMPLE_BITS
