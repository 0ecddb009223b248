"""From a table's cells to the numbers, groups and ⊥ marks of a dataset."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polebench.readers.columns import Column, Table, tidy_name
from polebench.readers.numerals import is_number, parse_number

EMPTY = "empty"
"""How `--bottom` spells an empty cell."""
_LARGEST = float(np.finfo(np.float32).max)
_CENSORED_SIGNS = {">": 1.0, "≥": 1.0, "<": -1.0, "≤": -1.0}


@dataclass(frozen=True)
class Targets:
    values: np.ndarray
    bottom: np.ndarray
    direction: np.ndarray
    """Unit rows where ⊥ has a sign, else zero."""


def read_numbers(table: Table, column: Column, cure: str) -> np.ndarray:
    """A column of finite numbers. `cure` says how to do without it."""
    if (row := _first_unusable(table, column, column.values)) is not None:
        raise table.cell_error(column, row, f"is not a finite number; correct it, or {cure}")
    return column.values


def read_groups(table: Table, column: Column) -> np.ndarray:
    """Each row's group, numbered in order of appearance. Labels are numbers or any text."""
    numbers: dict[float | str, int] = {}
    groups = []
    for row, value in enumerate(column.values.tolist()):
        label = tidy_name(column.spelling(row)).casefold() if math.isnan(value) else value
        if label in ("", "nan"):
            raise table.cell_error(column, row, "names no group; give every row one")
        groups.append(numbers.setdefault(label, len(numbers)))
    return np.array(groups)


def read_targets(table: Table, columns: Sequence[Column], bottom: Sequence[str]) -> Targets:
    """A row is ⊥ where any of its targets is one of the spellings or values in `bottom`."""
    entries = [part for entry in bottom for part in _parts(entry, table.decimal)]
    marks, signs = zip(*(_marks(column, entries, table.decimal) for column in columns), strict=True)
    for column, marked in zip(columns, marks, strict=True):
        row = _first_unusable(table, column, np.where(marked, 0.0, column.values))
        if row is not None:
            cure = f"if it means ⊥ (no finite answer), add {_bottom_option(column, row)}"
            raise table.cell_error(column, row, f"is not a finite number; correct it, or {cure}")
    direction = np.column_stack(signs)
    direction /= np.maximum(np.linalg.norm(direction, axis=1, keepdims=True), 1.0)
    values = np.column_stack([column.values for column in columns])
    return Targets(values, np.any(marks, axis=0), direction)


def _bottom_option(column: Column, row: int) -> str:
    """The option that declares this cell, ready to paste into a shell."""
    spelling = "inf" if np.isinf(column.values[row]) else tidy_name(column.spelling(row)) or EMPTY
    return "--bottom" + ("=" if spelling.startswith("-") else " ") + shlex.quote(spelling[:40])


def _parts(entry: str, mark: str) -> list[str]:
    """An entry as it is and as a list. With decimal commas, -999,5 is one value only."""
    if mark == "," and is_number(entry.lstrip("".join(_CENSORED_SIGNS))):
        return [entry]
    return [entry, *entry.split(",")]


def _marks(column: Column, entries: Sequence[str], mark: str) -> tuple[np.ndarray, np.ndarray]:
    """Which cells mean ⊥, and the sign of those that have one."""
    values = [parse_number(entry, mark) for entry in entries]
    marked = np.isin(column.values, [*values, -math.inf] if math.inf in values else values)
    sign = np.where(np.isinf(column.values), np.sign(column.values), 0.0)
    spellings = {_folded(entry) for entry in entries}
    for row in np.flatnonzero(np.isnan(column.values)).tolist():
        spelling = _folded(column.spelling(row))
        marked[row] = spelling in spellings
        sign[row] = _CENSORED_SIGNS.get(spelling[0], 0.0)
    return marked, sign


def _folded(spelling: str) -> str:
    return "".join(spelling.split()).casefold() or EMPTY


def _first_unusable(table: Table, column: Column, values: np.ndarray) -> int | None:
    """The first row that holds no finite number. A number that cannot be used is an error."""
    if not (finite := np.isfinite(values)).all():
        row = int(finite.argmin())
        if math.isnan(values[row]) and is_number(column.spelling(row)):
            problem = f"does not fit the decimal mark {table.decimal!r}; correct it, or --decimal"
            raise table.cell_error(column, row, problem)
        return row
    if abs(values[row := int(np.abs(values).argmax())]) > _LARGEST:
        raise table.cell_error(column, row, "is too large for float32; rescale the column")
    return None
