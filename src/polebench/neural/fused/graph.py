"""What one training step computes, as a graph of a few kinds of node.

A node is a block of *elements*. An element is either one number, or one number per sample. All
elements of a graph are numbered in one sequence, so any array of elements can be represented as an
array of integers, however it was sliced, joined or transposed.
"""

from dataclasses import dataclass, field

import numpy as np

ZERO, ONE = 0, 1
"""The numbers of the elements that hold the constants 0 and 1."""
WIDEST_TILE = 64
"""The most samples in a tile, the group of samples that is processed together, on any CPU."""


class UntraceableError(Exception):
    """The fused engine cannot run a network. The message follows "because" in a notice."""


@dataclass(frozen=True, eq=False)
class Operand:
    """Some elements of one node, by their index in it."""

    node: "Node"
    index: np.ndarray

    @property
    def is_whole(self) -> bool:
        """Whether the operand covers all of the node's elements, in order."""
        return self.index.shape == (self.node.size,) and is_run(self.index)


@dataclass(frozen=True, eq=False)
class Node:
    """A block of elements, and how they are computed.

    | `op` | Its elements |
    |---|---|
    | `weights`, `state`, `batch` | are given at each step |
    | `constant` | are `values` |
    | a function of `vectors.h` | apply it to the operands, element by element |
    | `join` | copy each operand to its `targets` |
    | `sum` | add up each row of the operand's index |
    | `total` | add up the operand over all samples, each element into its target |
    | `linear` | are a matrix times a vector per sample |
    | `outer` | are the outer product of two vectors per sample, added up over all samples |
    """

    op: str
    start: int
    size: int
    per_sample: bool
    operands: tuple[Operand, ...] = ()
    targets: tuple[np.ndarray, ...] = ()
    values: np.ndarray | None = field(default=None, repr=False)

    @property
    def elements(self) -> np.ndarray:
        return np.arange(self.start, self.start + self.size)


def is_run(index: np.ndarray) -> bool:
    """Return whether each entry is one more than the one before."""
    return bool((index[1:] - index[:-1] == 1).all())


def strides(index: np.ndarray) -> tuple[int, ...] | None:
    """Return the step along each axis, if the index is evenly spaced along all of them."""
    first = index.flat[0]
    steps = [
        int(index.take(1, axis).flat[0] - first) if length > 1 else 0
        for axis, length in enumerate(index.shape)
    ]
    axes: list[np.ndarray] = list(np.indices(index.shape, sparse=True))
    even = first + sum(axis * step for axis, step in zip(axes, steps, strict=True))
    return tuple(steps) if (index == even).all() else None


class Graph:
    """Makes nodes from arrays of elements. Identical nodes are shared, not made twice."""

    def __init__(self, samples: int, columns: int) -> None:
        self.samples = samples
        self.nodes: list[Node] = []
        self._starts = np.zeros(0, np.int64)
        self._per_sample = np.zeros(0, bool)
        self._known: dict[object, Node] = {}
        for value in (0.0, 1.0):
            self.constant(np.array(value))
        # One more column tells real samples from the copies that fill the last tile.
        self.batch = self.source("batch", columns + 1, per_sample=True)

    def source(self, op: str, size: int, per_sample: bool = False) -> Node:
        return self._add(op, size, per_sample)

    def constant(self, values: np.ndarray) -> np.ndarray:
        flat = values.astype(np.float32).ravel()
        return self._add("constant", flat.size, False, values=flat).elements.reshape(values.shape)

    def is_per_sample(self, elements: np.ndarray) -> np.ndarray:
        return self._per_sample[self._owners(elements)]

    def apply(self, op: str, *operands: np.ndarray) -> np.ndarray:
        """Apply a function element by element.

        One node is made for each combination of nodes that the operands' elements belong to.
        """
        owners = np.stack([self._owners(each) for each in operands], axis=1)
        if (owners == owners[0]).all():
            return self._apply(op, operands)
        result = np.empty_like(operands[0])
        mixes = np.unique(owners, axis=0, return_inverse=True)[1].ravel()
        for mix in range(mixes.max() + 1):
            result[mixes == mix] = self._apply(op, tuple(each[mixes == mix] for each in operands))
        return result

    def sum(self, rows: np.ndarray) -> np.ndarray:
        operand = self.operand(rows)
        return self._add("sum", len(rows), operand.node.per_sample, (operand,)).elements

    def total(self, rows: np.ndarray) -> np.ndarray:
        """Sum each row of elements, and then sum the results over all samples."""
        operand = self.operand(self._real_samples(rows.ravel()), per_sample=True)
        order = np.argsort(operand.index, kind="stable")
        targets = (order // rows.shape[1],)
        in_order = (Operand(operand.node, operand.index[order]),)
        return self._add("total", len(rows), False, in_order, targets).elements

    def linear(self, matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
        weights = self.operand(matrix)
        if strides(weights.index) is None:
            weights = self._joined(matrix, False)
        return self._add("linear", len(matrix), True, (weights, self._run(vector))).elements

    def outer(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        operands = (self._run(self._real_samples(left)), self._run(right))
        node = self._add("outer", len(left) * len(right), False, operands)
        return node.elements.reshape(len(left), len(right))

    def operand(self, elements: np.ndarray, per_sample: bool = False) -> Operand:
        """Return the elements as an operand of one node, joining them into a node if needed."""
        owners = self._owners(elements)
        node = self.nodes[owners.flat[0]]
        if (owners == owners.flat[0]).all() and node.per_sample >= per_sample:
            return Operand(node, elements - node.start)
        return self._joined(elements, per_sample or bool(self._per_sample[owners].any()))

    def join(self, elements: np.ndarray, per_sample: bool) -> Node:
        owners, operands, targets = self._owners(elements), [], []
        for owner in np.unique(owners):
            node, places = self.nodes[owner], np.flatnonzero(owners == owner)
            places = places[np.argsort(elements[places], kind="stable")]
            operands.append(Operand(node, elements[places] - node.start))
            targets.append(places)
        return self._add("join", len(elements), per_sample, tuple(operands), tuple(targets))

    def _joined(self, elements: np.ndarray, per_sample: bool) -> Operand:
        node = self.join(elements.ravel(), per_sample)
        return Operand(node, np.arange(node.size).reshape(elements.shape))

    def _run(self, vector: np.ndarray) -> Operand:
        """Return a per-sample vector as a contiguous operand, which matrix products need."""
        operand = self.operand(vector, per_sample=True)
        return operand if is_run(operand.index) else self._joined(vector, True)

    def _real_samples(self, elements: np.ndarray) -> np.ndarray:
        if self.samples % WIDEST_TILE == 0:
            return elements
        is_real = np.full_like(elements, self.batch.elements[-1])
        return self.apply("choose", is_real, elements, np.full_like(elements, ZERO))

    def _apply(self, op: str, operands: tuple[np.ndarray, ...]) -> np.ndarray:
        if op in ("add", "multiply"):
            neutral = ZERO if op == "add" else ONE
            for one, other in (operands, operands[::-1]):
                if one[0] == neutral:
                    return other
            operands = tuple(sorted(operands, key=lambda each: each[0]))
        taken = tuple(map(self.operand, operands))
        per_sample = any(each.node.per_sample for each in taken)
        return self._add(op, len(operands[0]), per_sample, taken).elements

    def _owners(self, elements: np.ndarray) -> np.ndarray:
        return self._starts.searchsorted(elements, side="right") - 1

    def _add(
        self,
        op: str,
        size: int,
        per_sample: bool,
        operands: tuple[Operand, ...] = (),
        targets: tuple[np.ndarray, ...] = (),
        values: np.ndarray | None = None,
    ) -> Node:
        arrays = [*(each.index for each in operands), *targets, values]
        contents = tuple(array.tobytes() for array in arrays if array is not None)
        key = (op, size, per_sample, tuple(each.node for each in operands), contents)
        if key not in self._known:
            start = self.nodes[-1].start + self.nodes[-1].size if self.nodes else 0
            self.nodes.append(Node(op, start, size, per_sample, operands, targets, values))
            self._known[key] = self.nodes[-1]
            self._starts = np.append(self._starts, start)
            self._per_sample = np.append(self._per_sample, per_sample)
        return self._known[key]
