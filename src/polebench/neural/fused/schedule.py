"""Putting a graph's nodes in order, fused into as few loops as they allow.

A step runs in *stages*. An odd stage takes one tile of samples after another through all its tasks,
so that the tile stays in cache. An even stage works on what is the same for all samples. A sum over
samples, such as the loss, is ready only in the stage after its terms.
"""

import collections
from dataclasses import dataclass, field

from polebench.neural.fused.graph import Node, Operand

GIVEN = ("weights", "state", "constant")
"""These are in memory before the step begins."""
_ALONE = ("batch", "sum", "linear", "outer")
_GATHERING = ("join", "total")
_COSTLY = (
    *("reciprocal", "square_root", "exponential", "exp_minus_one", "decay", "logarithm"),
    *("small_angle", "sine", "cosine", "sigmoid", "tanh_of", "keep"),
)
_WIDE = 16
"""From this size on, a cheap node is computed again where it is needed, rather than stored."""


@dataclass(eq=False)
class Task:
    """One loop over elements, or one node that has code of its own."""

    stage: int
    place: int
    size: int = 0
    alone: Node | None = None
    stores: list[Node] = field(default_factory=list)
    """The elementwise nodes that the loop writes to memory."""
    gathers: list[tuple[Node, int]] = field(default_factory=list)
    """The joins and totals that the loop feeds, each with the number of its operand."""

    @property
    def time(self) -> tuple[int, int]:
        return self.stage, self.place


def is_elementwise(node: Node) -> bool:
    return node.op not in (*GIVEN, *_ALONE, *_GATHERING)


class Schedule:
    """The tasks that compute `result`, by stage.

    Attributes:
        writers: the tasks that write each node that is kept in memory.
        reads: what each task reads from memory.
    """

    def __init__(self, nodes: list[Node], result: Node) -> None:
        self.stages: dict[int, list[Task]] = collections.defaultdict(list)
        self.writers: dict[Node, list[Task]] = {}
        self.reads: dict[Task, list[Operand]] = collections.defaultdict(list)
        self._home: dict[Node, Task] = {}
        self._visited: set[tuple[Task, Node]] = set()
        self.nodes = _needed(nodes, result)
        for node in self.nodes:
            self._place(node)
        alone = {node for node in self.nodes if node.op in _ALONE}
        self._stored_anyway = {
            operand.node
            for node in self.nodes
            for operand in node.operands
            if not operand.is_whole or node in alone
        }
        self._find_reads()

    def is_computed_in(self, task: Task, operand: Operand) -> bool:
        """Return whether a loop works an operand out by itself, and does not load it."""
        node = operand.node
        if not (is_elementwise(node) and operand.is_whole and node.per_sample == task.stage % 2):
            return False
        is_cheap = node.op not in _COSTLY and node.size >= _WIDE
        return self._home[node] is task or (is_cheap and node not in self._stored_anyway)

    def _place(self, node: Node) -> None:
        if node.op in GIVEN:
            return
        in_tiles = node.per_sample or node.op == "total"
        if node.op in _ALONE:
            stage, _ = self._earliest(node.operands, in_tiles, fusing=False)
            self._home[node] = task = self._new_task(stage)
            task.alone, self.writers[node] = node, [task]
        elif node.op in _GATHERING:
            self.writers[node] = []
            for number, operand in enumerate(node.operands):
                loop = self._loop((operand,), in_tiles)
                loop.gathers.append((node, number))
                self.writers[node].append(loop)
            self._home[node] = max(self.writers[node], key=lambda task: task.time)
        else:
            self._home[node] = self._loop(node.operands, in_tiles)

    def _loop(self, operands: tuple[Operand, ...], in_tiles: bool) -> Task:
        """Return the first loop of the right size in which all the operands are ready."""
        stage, place = self._earliest(operands, in_tiles, fusing=True)
        size = operands[0].index.size
        for task in self.stages[stage][place:]:
            if task.size == size:
                return task
        return self._new_task(stage, size)

    def _earliest(
        self, operands: tuple[Operand, ...], in_tiles: bool, fusing: bool
    ) -> tuple[int, int]:
        times = [(0, 0)]
        for operand in operands:
            if home := self._home.get(operand.node):
                fuses = fusing and operand.is_whole and is_elementwise(operand.node)
                is_total = operand.node.op == "total"
                times.append(
                    (home.stage + 1, 0) if is_total else (home.stage, home.place + (not fuses))
                )
        stage, place = max(times)
        return (stage, place) if stage % 2 == in_tiles else (stage + 1, 0)

    def _new_task(self, stage: int, size: int = 0) -> Task:
        self.stages[stage].append(Task(stage, len(self.stages[stage]), size))
        return self.stages[stage][-1]

    def _find_reads(self) -> None:
        waiting: list[tuple[Task, Operand]] = []
        for node, tasks in self.writers.items():
            takers = tasks if node.op in _GATHERING else tasks * len(node.operands)
            waiting += zip(takers, node.operands, strict=True)
        while waiting:
            task, operand = waiting.pop()
            node = operand.node
            if task.alone or not self.is_computed_in(task, operand):
                self.reads[task].append(operand)
                if not is_elementwise(node) or node in self.writers:
                    continue
                task = self._home[node]
                task.stores.append(node)
                self.writers[node] = [task]
            if (task, node) not in self._visited:
                self._visited.add((task, node))
                waiting += [(task, each) for each in node.operands]


def _needed(nodes: list[Node], result: Node) -> list[Node]:
    needed = {result}
    for node in reversed(nodes):
        if node in needed:
            needed.update(operand.node for operand in node.operands)
    return [node for node in nodes if node in needed]
