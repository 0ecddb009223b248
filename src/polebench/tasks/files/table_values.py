"""Read a table's cells as numbers, group labels, and targets that may be ⊥ (no finite answer)."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polebench.errors import InputError
from polebench.readers.arrays import IN_MEMORY
from polebench.readers.columns import MISSING, DataColumn, DataTable, listed_rows, tidy_name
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
    """For a ⊥ row with a known sign, the unit vector along which it diverges; else zeros."""


def read_numbers(table: DataTable, column: DataColumn, cure: str) -> np.ndarray:
    """Return a column's finite numbers. An error for a bad cell ends with the advice in `cure`."""
    if (row := _first_unusable(table, column, column.values)) is not None:
        raise _not_finite(table, column, row, cure)
    return column.values


def missing_cells(column: DataColumn) -> np.ndarray:
    """Return a mask of the cells that are empty, or hold a word for a missing value."""
    missing = np.isnan(column.values)
    if column.words is not None:
        words = column.words[missing].tolist()
        absent = {word for word in set(words) if MISSING.fullmatch(word)}
        if missing.all():  # Among other words, "none" is a category, as in "no treatment".
            absent = {word for word in absent if word.casefold() != "none"}
        missing[missing] = [word in absent for word in words]
    return missing


def without_missing(
    table: DataTable,
    needed: Sequence[DataColumn],
    targets: Sequence[DataColumn] = (),
    bottom: Sequence[str] = (),
) -> DataTable:
    """Leave out the rows that lack a value in a `needed` column or in a target.

    A row with a missing target is kept if `bottom` declares that such a cell means ⊥.
    """
    missing = np.any([missing_cells(column) for column in needed], axis=0)
    for column in targets:
        missing |= missing_cells(column) & ~_marks(column, bottom, table.decimal)[0]
    if not missing.any():
        return table
    if missing.all():
        raise InputError(
            f"{table.file}: every row lacks a value; name the columns that are filled with --inputs"
        )
    rows = listed_rows(table.row_numbers[missing].tolist())
    return table.without(missing, f"Left out for a missing value: {rows}.")


def read_groups(table: DataTable, column: DataColumn) -> np.ndarray:
    """Number each row's group in order of appearance. Labels are numbers or any text."""
    numbers: dict[float | str, int] = {}
    groups = []
    for row, value in enumerate(column.values.tolist()):
        label = tidy_name(column.spelling(row)).casefold() if math.isnan(value) else value
        if label in ("", "nan"):
            raise table.cell_error(
                column, row, "names no group; give it one, or add --drop-missing"
            )
        groups.append(numbers.setdefault(label, len(numbers)))
    return np.array(groups)


def read_targets(table: DataTable, columns: Sequence[DataColumn], bottom: Sequence[str]) -> Targets:
    """Read the targets. A row is ⊥ if any of its targets matches a word or a number in `bottom`."""
    marks, signs = zip(*(_marks(column, bottom, table.decimal) for column in columns), strict=True)
    for column, marked in zip(columns, marks, strict=True):
        row = _first_unusable(table, column, np.where(marked, 0.0, column.values))
        if row is not None:
            cure = f"if it means ⊥ (no finite answer), add {_bottom_option(column, row)}"
            raise _not_finite(table, column, row, cure)
    direction = np.column_stack(signs)
    direction /= np.maximum(np.linalg.norm(direction, axis=1, keepdims=True), 1.0)
    values = np.column_stack([column.values for column in columns])
    return Targets(values, np.any(marks, axis=0), direction)


def _not_finite(table: DataTable, column: DataColumn, row: int, cure: str) -> InputError:
    drop = "leave such rows out with --drop-missing, " if missing_cells(column)[row] else ""
    if row == table.rows - 1 and column.words is not None and table.file != IN_MEMORY:
        cure += ". If the last row is not data, add --skip-footer 1"
    return table.cell_error(column, row, f"is not a finite number; correct it, {drop}or {cure}")


def _bottom_option(column: DataColumn, row: int) -> str:
    """Return the `--bottom` option that declares this cell to be ⊥, quoted for a shell."""
    spelling = "inf" if np.isinf(column.values[row]) else tidy_name(column.spelling(row)) or EMPTY
    return "--bottom" + ("=" if spelling.startswith("-") else " ") + shlex.quote(spelling[:40])


def _parts(entry: str, mark: str) -> list[str]:
    """Return a `--bottom` entry, followed by its comma-separated parts.

    If the decimal mark is a comma, a number such as -999,5 is not split.
    """
    if mark == "," and is_number(entry.lstrip("".join(_CENSORED_SIGNS))):
        return [entry]
    return [entry, *entry.split(",")]


def _marks(column: DataColumn, bottom: Sequence[str], mark: str) -> tuple[np.ndarray, np.ndarray]:
    """Return which cells mean ⊥, and their signs where known. `mark` is the decimal mark."""
    entries = [part for entry in bottom for part in _parts(entry, mark)]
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


def _first_unusable(table: DataTable, column: DataColumn, values: np.ndarray) -> int | None:
    """Return the first row that holds no finite number, or None if there is no such row.

    A number that is too large, or has the wrong decimal mark, raises an error.
    """
    if not (finite := np.isfinite(values)).all():
        row = int(finite.argmin())
        if math.isnan(values[row]) and is_number(column.spelling(row)):
            problem = f"does not fit the decimal mark {table.decimal!r}; correct it, or --decimal"
            raise table.cell_error(column, row, problem)
        return row
    if abs(values[row := int(np.abs(values).argmax())]) > _LARGEST:
        raise table.cell_error(column, row, "is too large for float32; rescale the column")
    return None
