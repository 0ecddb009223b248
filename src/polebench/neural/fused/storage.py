"""Where each node of a scheduled step lies in memory.

A per-sample value that is read only in the stage that computes it lies in `scratch`. All tiles
share that memory, so it stays in the fastest cache. A value that a later stage reads lies in
`tile`, of which each tile has its own. In both memories, a place is reused once its value is not
needed any more.
"""

import collections
from dataclasses import dataclass

import numpy as np

from polebench.neural.fused.graph import Node
from polebench.neural.fused.schedule import Schedule, Statement


@dataclass(frozen=True)
class Place:
    memory: str
    """The name of a pointer in the generated code."""
    offset: int


class Storage:
    """Gives a place to every node that is kept in memory.

    Attributes:
        sizes: how many entries each array of the generated code needs, by its name.
        constants: the contents of the array `constants`.
    """

    def __init__(self, schedule: Schedule, result: Node) -> None:
        self.schedule = schedule
        self.places: dict[Node, Place] = {result: Place("result", 0)}
        self.partial_sums: dict[Node, int] = {}
        self.sizes: collections.Counter[str] = collections.Counter()
        self._free: dict[tuple[str, int], list[int]] = collections.defaultdict(list)
        for node in schedule.nodes:
            if node.op in ("weights", "state"):
                self.places[node] = Place(node.op, 0)
            elif node.op == "constant":
                self.places[node] = self._take("constants", node.size)
            elif node in schedule.writers and not node.per_sample and node is not result:
                self.places[node] = self._take("numbers", node.size)
            if node.op == "total":
                self.partial_sums[node] = self._take("partial", node.size).offset
        values = [node.values for node in schedule.nodes if node.values is not None]
        self.constants = np.concatenate([*values, np.zeros(1, np.float32)])
        self._place_rows()

    def _place_rows(self) -> None:
        schedule = self.schedule
        statements = [
            statement for _, each in sorted(schedule.stages.items()) for statement in each
        ]
        last_reader = {
            each.node: statement for statement in statements for each in schedule.reads[statement]
        }
        born = collections.defaultdict(list)
        for node, writers in schedule.writers.items():
            if node.per_sample:
                born[min(writers, key=lambda statement: statement.time)].append(node)
        for statement in statements:
            read = dict.fromkeys(each.node for each in schedule.reads[statement])
            dying = [node for node in read if node.per_sample and last_reader[node] is statement]
            made = born[statement]
            early = [node for node in dying if self._may_be_overwritten(statement, node, made)]
            self._release(early)
            for node in made:
                is_local = last_reader[node].stage == statement.stage
                self.places[node] = self._take("scratch" if is_local else "tile", node.size)
            self._release([node for node in dying if node not in early])

    def _may_be_overwritten(self, statement: Statement, node: Node, born: list[Node]) -> bool:
        """Tell whether a statement may write its results over a node that it reads.

        A loop reads each element before it writes the same element, so it can work in place.
        """
        in_order = all(
            each.is_whole for each in self.schedule.reads[statement] if each.node is node
        )
        return not statement.alone and in_order and all(each in statement.stores for each in born)

    def _take(self, memory: str, size: int) -> Place:
        if free := self._free[memory, size]:
            return Place(memory, free.pop())
        self.sizes[memory] += size
        return Place(memory, self.sizes[memory] - size)

    def _release(self, nodes: list[Node]) -> None:
        for node in nodes:
            self._free[self.places[node].memory, node.size].append(self.places[node].offset)
