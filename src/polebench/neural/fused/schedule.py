"""Putting a graph's nodes in order, and fusing them into as few loops as possible.

A step runs in numbered *stages*. A *tile* is a group of as many samples as four vector registers
hold. An odd stage runs all its statements on one tile before it starts the next tile, so that the
tile stays in cache. An even stage computes values that are the same for all samples. A sum over
samples, such as the loss, is available only in the stage after the one that computes its terms.
"""

import collections
from dataclasses import dataclass, field

from polebench.neural.fused.graph import Node, Operand

GIVEN = ("weights", "state", "constant")
"""The kinds of node that are in memory before the step begins."""
_ALONE = ("batch", "sum", "linear", "outer")
"""The kinds of node that have code of their own, and so never share a loop."""
_GATHERING = ("join", "total")
"""The kinds of node that several loops may write into."""
_COSTLY = (
    *("reciprocal", "square_root", "exponential", "exp_minus_one", "decay", "logarithm"),
    *("small_angle", "sine", "cosine", "sigmoid", "tanh_of", "keep"),
)
_WIDE = 16
"""A cheap node with at least this many elements is recomputed where it is needed, not stored."""


@dataclass(eq=False)
class Statement:
    """One loop over elements, or one node that has code of its own."""

    stage: int
    place: int
    size: int = 0
    alone: Node | None = None
    stores: list[Node] = field(default_factory=list)
    """The elementwise nodes that the loop writes to memory."""
    gathers: list[tuple[Node, int]] = field(default_factory=list)
    """The joins and totals that the loop writes to, each with the index of the operand."""

    @property
    def time(self) -> tuple[int, int]:
        return self.stage, self.place


def is_elementwise(node: Node) -> bool:
    return node.op not in (*GIVEN, *_ALONE, *_GATHERING)


class Schedule:
    """The statements that compute `result`, by stage.

    Attributes:
        writers: the statements that write each node that is kept in memory.
        reads: what each statement reads from memory.
    """

    def __init__(self, nodes: list[Node], result: Node) -> None:
        self.stages: dict[int, list[Statement]] = collections.defaultdict(list)
        self.writers: dict[Node, list[Statement]] = {}
        self.reads: dict[Statement, list[Operand]] = collections.defaultdict(list)
        self._home: dict[Node, Statement] = {}
        self._visited: set[tuple[Statement, Node]] = set()
        self.nodes = _needed(nodes, result)
        for node in self.nodes:
            self._place(node)
        self._stored_anyway = {
            operand.node
            for node in self.nodes
            for operand in node.operands
            if not operand.is_whole or node.op in _ALONE
        }
        self._find_reads()

    def is_computed_in(self, statement: Statement, operand: Operand) -> bool:
        """Return whether a loop computes an operand itself, instead of loading it from memory."""
        node = operand.node
        in_tiles = statement.stage % 2 == 1
        if not (is_elementwise(node) and operand.is_whole and node.per_sample == in_tiles):
            return False
        is_cheap = node.op not in _COSTLY and node.size >= _WIDE
        return self._home[node] is statement or (is_cheap and node not in self._stored_anyway)

    def _place(self, node: Node) -> None:
        if node.op in GIVEN:
            return
        in_tiles = node.per_sample or node.op == "total"
        if node.op in _ALONE:
            stage, _ = self._earliest(node.operands, in_tiles, fusing=False)
            self._home[node] = statement = self._new_statement(stage)
            statement.alone, self.writers[node] = node, [statement]
        elif node.op in _GATHERING:
            self.writers[node] = []
            for number, operand in enumerate(node.operands):
                loop = self._loop((operand,), in_tiles)
                loop.gathers.append((node, number))
                self.writers[node].append(loop)
            self._home[node] = max(self.writers[node], key=lambda statement: statement.time)
        else:
            self._home[node] = self._loop(node.operands, in_tiles)

    def _loop(self, operands: tuple[Operand, ...], in_tiles: bool) -> Statement:
        """Return the first loop of the right size in which all the operands are ready."""
        stage, place = self._earliest(operands, in_tiles, fusing=True)
        size = operands[0].index.size
        for statement in self.stages[stage][place:]:
            if statement.size == size:
                return statement
        return self._new_statement(stage, size)

    def _earliest(
        self, operands: tuple[Operand, ...], in_tiles: bool, fusing: bool
    ) -> tuple[int, int]:
        times = [(0, 0)]
        for operand in operands:
            if home := self._home.get(operand.node):
                fuses = fusing and operand.is_whole and is_elementwise(operand.node)
                if operand.node.op == "total":
                    times.append((home.stage + 1, 0))
                else:
                    times.append((home.stage, home.place + (not fuses)))
        stage, place = max(times)
        return (stage, place) if stage % 2 == in_tiles else (stage + 1, 0)

    def _new_statement(self, stage: int, size: int = 0) -> Statement:
        self.stages[stage].append(Statement(stage, len(self.stages[stage]), size))
        return self.stages[stage][-1]

    def _find_reads(self) -> None:
        waiting: list[tuple[Statement, Operand]] = []
        for node, statements in self.writers.items():
            takers = statements if node.op in _GATHERING else statements * len(node.operands)
            waiting += zip(takers, node.operands, strict=True)
        while waiting:
            statement, operand = waiting.pop()
            node = operand.node
            if statement.alone or not self.is_computed_in(statement, operand):
                self.reads[statement].append(operand)
                if not is_elementwise(node) or node in self.writers:
                    continue
                statement = self._home[node]
                statement.stores.append(node)
                self.writers[node] = [statement]
            if (statement, node) not in self._visited:
                self._visited.add((statement, node))
                waiting += [(statement, each) for each in node.operands]


def _needed(nodes: list[Node], result: Node) -> list[Node]:
    needed = {result}
    for node in reversed(nodes):
        if node in needed:
            needed.update(operand.node for operand in node.operands)
    return [node for node in nodes if node in needed]
