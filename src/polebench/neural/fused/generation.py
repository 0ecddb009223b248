"""Writing a traced step as C. Weights and constants are passed in, so trials share their code."""

from collections.abc import Iterator

import numpy as np

from polebench.neural.fused.graph import Graph, Node, Operand, strides
from polebench.neural.fused.schedule import Schedule, Statement
from polebench.neural.fused.storage import Storage


class Program:
    """The code that computes the node `result` of a traced step.

    Attributes:
        source: the C source. It defines the function `step` that `vectors.h` declares.
        storage: the program's constants, and the sizes of the arrays that a `Call` points to.
    """

    def __init__(self, graph: Graph, result: Node) -> None:
        self.schedule = Schedule(graph.nodes, result)
        self.storage = Storage(self.schedule, result)
        self.tables: dict[str, str] = {}
        self.direct = dict(self._products_to_write_in_place(result))
        lines = [line for stage in sorted(self.schedule.stages) for line in self._stage(stage)]
        self.source = "\n".join(
            [
                '#include "vectors.h"',
                f"enum {{ SAMPLES = {graph.samples} }};",
                f"enum {{ ROWS = {self.storage.sizes['tile']} }};",
                *(f"static const int {name}[] = {{{text}}};" for text, name in self.tables.items()),
                "EXPORTED void step(const Call *call, const float *batch) {",
                "UNPACK(call);",
                *lines,
                "}\n",
            ]
        )

    def _stage(self, stage: int) -> Iterator[str]:
        statements = self.schedule.stages[stage]
        body = [line for statement in statements for line in self._statement(statement)]
        if stage % 2 == 0:
            yield from body
            return
        totals = [
            node for statement in statements for node, _ in statement.gathers if node.op == "total"
        ]
        sums = {node: f"partial + {self.storage.partial_sums[node]}" for node in totals}
        yield from (f"kernel->clear({sums[node]}, {node.size});" for node in totals)
        yield from ("EACH(t, TILES) {", "Row *const tile = tiles + t * ROWS;", *body, "}")
        for node in totals:
            yield f"kernel->add_lanes({self._address(node)}, {sums[node]}, {node.size});"

    def _statement(self, statement: Statement) -> Iterator[str]:
        if (node := statement.alone) is None:
            yield from _Loop(self, statement).lines()
        elif node.op == "batch":
            yield f"kernel->load({self._address(node)}, batch, {node.size - 1}, SAMPLES, t);"
        elif node.op == "linear":
            matrix, vector = node.operands
            shape = ", ".join(map(str, (*matrix.index.shape, *(strides(matrix.index) or ()))))
            addresses = f"{self._address(node)}, {self._first(vector)}, {self._first(matrix)}"
            yield f"kernel->transform({addresses}, {shape});"
        elif node.op == "outer":
            left, right = node.operands
            out = self.direct.get(node, f"{self._address(node)}, {right.index.size}, 1")
            sides = ", ".join(
                self._first(each).replace("tile ", "tiles ") for each in (left, right)
            )
            counts = f"{left.index.size}, {right.index.size}, TILES, ROWS"
            yield f"kernel->correlate({out}, {sides}, {counts});"
        else:
            (terms,) = node.operands
            term, out = self.entry(terms.node, terms.index), self.entry(node, np.arange(node.size))
            kind = "SUM_ROWS" if node.per_sample else "SUM_NUMBERS"
            yield f"EACH(i, {node.size}) {kind}({out}, j, {terms.index.shape[1]}, {term});"

    def entry(self, node: Node, index: np.ndarray) -> str:
        """Return the C expression for a node's entry at `index[i]`, or at `index[i, j]`."""
        place = self.storage.places[node]
        return f"{place.memory}[{self.position(index + place.offset)}]"

    def position(self, index: np.ndarray) -> str:
        if (steps := strides(index)) is not None:
            terms = [f"{step} * {axis}" for step, axis in zip(steps, "ij", strict=False) if step]
            return " + ".join([str(index.flat[0]), *terms])
        text = ", ".join(map(str, index.ravel().tolist()))
        name = self.tables.setdefault(text, f"table{len(self.tables)}")
        return f"{name}[i]" if index.ndim == 1 else f"{name}[{index.shape[1]} * i + j]"

    def _address(self, node: Node, index: int = 0) -> str:
        place = self.storage.places[node]
        return f"{place.memory} + {place.offset + index}"

    def _first(self, operand: Operand) -> str:
        return self._address(operand.node, int(operand.index.flat[0]))

    def _products_to_write_in_place(self, result: Node) -> Iterator[tuple[Node, str]]:
        """Yield each weight gradient that can be written directly into the result.

        Each comes with its address and strides in the result.
        """
        others = [node for node in self.schedule.nodes if node is not result]
        used = {operand.node for node in others for operand in node.operands}
        for operand, targets in zip(result.operands, result.targets, strict=True):
            node = operand.node
            if node.op == "outer" and operand.is_whole and node not in used:
                steps = strides(targets.reshape(node.operands[0].index.size, -1))
                if steps is not None:
                    yield node, f"result + {targets[0]}, {steps[0]}, {steps[1]}"


class _Loop:
    """The C code of one loop over elements `i`.

    Within a tile of samples, an inner loop runs over each element's vectors `v`.
    """

    def __init__(self, program: Program, statement: Statement) -> None:
        self.program, self.statement = program, statement
        self.in_tiles = statement.stage % 2 == 1
        self.names: dict[object, str] = {}
        self.before: list[str] = []
        self.inside: list[str] = []
        self.after: list[str] = []

    def lines(self) -> list[str]:
        program, writes = self.program, []
        for node in self.statement.stores:
            entry = program.entry(node, np.arange(node.size))
            writes.append(self._write(entry, self._computed(node)))
        for node, number in self.statement.gathers:
            operand, targets = node.operands[number], node.targets[number]
            if operand.node in program.direct:
                continue
            value = self._value(operand)
            if node.op == "join":
                writes.append(self._write(program.entry(node, targets), value))
                continue
            total = f"total{len(self.after)}"
            self.before.append(f"Vector {total} = {{0}};")
            writes.append(f"{total} += {value};")
            target = program.position(targets + program.storage.partial_sums[node])
            self.after.append(f"partial[{target}] += {total};")
        if not writes:
            return []
        body = [*self.inside, *writes]
        body = ["EACH_VECTOR(v) {", *body, "}"] if self.in_tiles else body
        return [f"EACH(i, {self.statement.size}) {{", *self.before, *body, *self.after, "}"]

    def _write(self, entry: str, value: str) -> str:
        return f"{entry}.v[v] = {value};" if self.in_tiles else f"{entry} = {value}[0];"

    def _value(self, operand: Operand) -> str:
        if self.program.schedule.is_computed_in(self.statement, operand):
            return self._computed(operand.node)
        entry = self.program.entry(operand.node, operand.index)
        if entry not in self.names:
            if operand.node.per_sample:
                self._define(entry, f"{entry}.v[v]", self.inside)
            else:
                self._define(entry, f"splat({entry})", self.before)
        return self.names[entry]

    def _computed(self, node: Node) -> str:
        if node not in self.names:
            arguments = ", ".join([self._value(operand) for operand in node.operands])
            self._define(node, f"{node.op}({arguments})", self.inside)
        return self.names[node]

    def _define(self, key: object, expression: str, lines: list[str]) -> None:
        self.names[key] = f"x{len(self.names)}"
        lines.append(f"const Vector {self.names[key]} = {expression};")
