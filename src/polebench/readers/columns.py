"""A table in memory, whatever file it came from."""

import math
import sys
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from polebench import limits
from polebench.errors import InputError, choices
from polebench.readers.numerals import parse_numbers


@dataclass(frozen=True)
class Column:
    """One column. Text is no error until someone asks the column for numbers."""

    name: str
    values: np.ndarray
    """float64, and NaN where the cell is not a number."""
    words: np.ndarray | None = None
    """The cells as strings, where `values` is NaN. None if the file stores numbers."""
    array: str | None = None
    """The two-dimensional array that this is a column of."""

    @classmethod
    def parse(cls, name: str, cells: Sequence[str], mark: str = ".") -> Self:
        """The column of these cells, whose decimal mark is `mark`."""
        values = parse_numbers(cells, mark)
        if not len(rows := np.flatnonzero(np.isnan(values))):
            return cls(name, values)
        words = np.empty(len(cells), object)
        words[rows] = [sys.intern(cells[row].strip()) for row in rows.tolist()]
        return cls(name, values, words)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Consecutive parts of one column."""
        name, values = parts[0].name, np.concatenate([part.values for part in parts])
        if all(part.words is None for part in parts):
            return cls(name, values)
        words = [np.empty(len(p.values), object) if p.words is None else p.words for p in parts]
        return cls(name, values, np.concatenate(words))

    def spelling(self, row: int) -> str:
        """The cell as a message should quote it."""
        if self.words is not None and math.isnan(self.values[row]):
            return self.words[row]
        return f"{self.values[row]:g}"


@dataclass(frozen=True)
class Table:
    """Named columns of equal length."""

    file: str
    """What errors call the file."""
    content: list[Column]
    row_numbers: np.ndarray
    """Where each row is in the file, counting from 1."""
    notes: list[str] = field(default_factory=list)
    """What was left out."""
    decimal: str = "."

    def __post_init__(self) -> None:
        if not self.content or not self.rows:
            raise InputError(f"{self.file} has no rows of data; export it again")
        name, count = Counter(self.columns).most_common(1)[0]
        if count > 1:
            raise InputError(f"{self.file} has {count} columns named {name!r}; rename them")

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self.content]

    @property
    def rows(self) -> int:
        return len(self.row_numbers)

    def select(self, entries: Sequence[str], option: str) -> list[Column]:
        """The columns that `entries` name: each a column, an array, or a list with commas."""
        chosen: dict[str, Column] = {}
        for entry in entries:
            names = [entry] if self._named(entry, option) else entry.split(",")
            for name in names:
                if not (found := self._named(name, option)):
                    valid = choices(name, self.columns, most=40)
                    raise InputError(f"{self.file} has no column {name!r} for {option}. {valid}")
                chosen |= {column.name: column for column in found}
        return list(chosen.values())

    def cell_error(self, column: Column, row: int, problem: str) -> InputError:
        """An error that says where a cell is and what it holds, and then `problem`."""
        cell = f"{spelling!r:.40}" if (spelling := column.spelling(row)) else "an empty cell"
        place = f"{self.file}, row {self.row_numbers[row]}, column {column.name!r}"
        return InputError(f"{place}: {cell} {problem}")

    def _named(self, name: str, option: str) -> list[Column]:
        """An exact match wins, so that `q` and `Q` can be two columns."""
        for fold in (str, str.casefold):
            wanted = fold(tidy_name(name))
            found = [c for c in self.content if wanted in (fold(c.name), fold(c.array or c.name))]
            if len(matches := sorted({column.array or column.name for column in found})) > 1:
                raise InputError(
                    f"{self.file}: {option} {name!r} could be any of {matches}; match its case"
                )
            if found:
                return found
        return []


def tidy_name(name: str) -> str:
    """A name without the differences that nobody sees: stray spaces, and how accents are coded."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def check_size(file: str, rows: int = 0, columns: int = 0, unpacked_bytes: int = 0) -> None:
    """Refuse a table that is past a limit, before memory is spent on it."""
    unpacked_bytes = max(unpacked_bytes, rows * columns * np.dtype(np.float64).itemsize)
    for count, limit, unit in (
        (rows, limits.TABLE_ROWS, "rows"),
        (columns, limits.TABLE_COLUMNS, "columns"),
        (unpacked_bytes, limits.TABLE_BYTES, "bytes once unpacked"),
    ):
        if count > limit:
            raise InputError(
                f"{file} has {count:,} {unit}, past the limit of {limit:,}; use a part of it"
            )
