"""Straight-line programs over rows of samples, which `kernel.c` runs."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

Op = IntEnum(
    "Op",
    "CONSTANT SETTING WEIGHT COLUMN HEAD ADD MULTIPLY DIVIDE SQRT COPYSIGN LESS EQUAL SELECT "
    "SOFTPLUS SIGMOID SUM RESULT",
    start=0,
)
_INSTRUCTION = np.dtype([("op", "i4"), ("out", "i4"), ("operands", "i4", 3), ("number", "f4")])


@dataclass(frozen=True, eq=False)
class Value:
    """One number per sample. Truth is 1 or 0."""

    op: Op
    operands: tuple["Value", ...] = ()
    number: float = 0
    """The constant; or which setting, scalar weight, column of the batch or row of the head."""

    def __add__(self, other: "Value | float") -> "Value":
        return apply(Op.ADD, self, other)

    def __mul__(self, other: "Value | float") -> "Value":
        return self if other == 1 else apply(Op.MULTIPLY, self, other)

    def __truediv__(self, other: "Value | float") -> "Value":
        return apply(Op.DIVIDE, self, other)


def as_value(given: Value | float) -> Value:
    return given if isinstance(given, Value) else Value(Op.CONSTANT, (), float(given))


def apply(op: Op, *operands: Value | float) -> Value:
    return Value(op, tuple(map(as_value, operands)))


def assemble(results: list[Value]) -> tuple[np.ndarray, int]:
    """The instructions that compute `results`, and how many slots they use.

    Equal expressions are computed once, and a slot is reused as soon as its value is dead, so
    that the slots stay in the first-level cache.
    """
    steps: dict[tuple[Op, tuple[int, ...], float], int] = {}
    visited: dict[Value, int] = {}

    def visit(value: Value) -> int:
        if value not in visited:
            step = (value.op, tuple(map(visit, value.operands)), value.number)
            visited[value] = steps.setdefault(step, len(steps))
        return visited[value]

    for row, value in enumerate(results):
        visit(Value(Op.RESULT, (value,), row))
    last_use = {operand: at for (_, operands, _), at in steps.items() for operand in operands}
    slot: dict[int, int] = {}
    free: list[int] = []
    slots = 0
    tape = np.zeros(len(steps), _INSTRUCTION)
    for (op, operands, number), at in steps.items():
        if op != Op.RESULT:
            slot[at] = free.pop() if free else slots
            slots = max(slots, slot[at] + 1)
        reads = [int(number)] if op in (Op.COLUMN, Op.HEAD) else [slot[k] for k in operands]
        tape[at] = (op, slot.get(at, int(number)), [*reads, 0, 0, 0][:3], number)
        free += [slot[k] for k in dict.fromkeys(operands) if last_use[k] == at]
    return tape, slots
