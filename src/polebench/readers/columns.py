"""A table in memory, whatever file it came from, and the guards that every reader shares."""

import math
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from polebench import limits
from polebench.errors import InputError, choices
from polebench.readers.numerals import parse_numbers

MISSING = re.compile(r"|#?n/?a|<na>|na[nt]|null|none|\?", re.IGNORECASE)
"""The spellings of a missing value."""
_LISTED_ROWS = 5


@dataclass(frozen=True)
class DataColumn:
    """One column of a user's table. Text in it is an error only when its numbers are needed."""

    name: str
    values: np.ndarray
    """float64, and NaN where the cell is not a number."""
    words: np.ndarray | None = None
    """The text of the cells whose value is NaN, or None if there is no such text to keep."""
    array: str | None = None
    """The name of the matrix or complex array that this column is part of, if any."""

    @classmethod
    def parse(cls, name: str, cells: Sequence[str], mark: str = ".") -> Self:
        """Return the column of these cells, whose decimal mark is `mark`."""
        values = parse_numbers(cells, mark)
        if not len(rows := np.flatnonzero(np.isnan(values))):
            return cls(name, values)
        words = np.empty(len(cells), object)
        words[rows] = [sys.intern(cells[row].strip()) for row in rows.tolist()]
        return cls(name, values, words)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Join consecutive parts of one column."""
        name, values = parts[0].name, np.concatenate([part.values for part in parts])
        if all(part.words is None for part in parts):
            return cls(name, values)
        words = [np.empty(len(p.values), object) if p.words is None else p.words for p in parts]
        return cls(name, values, np.concatenate(words))

    def spelling(self, row: int) -> str:
        """Return the cell as a message should quote it."""
        if self.words is not None and math.isnan(self.values[row]):
            return self.words[row]
        return f"{self.values[row]:g}"

    def numbers_rows(self) -> bool:
        """Tell whether the values could be row numbers: whole numbers that never repeat."""
        whole = (self.values == self.values.round()).all()
        return bool(whole) and len(np.unique(self.values)) == len(self.values)

    def take(self, rows: np.ndarray) -> Self:
        words = None if self.words is None else self.words[rows]
        return replace(self, values=self.values[rows], words=words)


@dataclass(frozen=True)
class DataTable:
    """Named columns of equal length."""

    file: str
    """The file's name in error messages."""
    content: list[DataColumn]
    row_numbers: np.ndarray
    """Where each row is in the file, counting from 1."""
    notes: list[str] = field(default_factory=list)
    """What to tell the user, such as the rows that were left out."""
    decimal: str = "."
    units: dict[str, str] = field(default_factory=dict)
    """Each column's cell in the row of units, if the file has one."""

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

    def without(self, dropped: np.ndarray, note: str) -> Self:
        """Return the table without the rows where `dropped` is true, and with a note on them."""
        return replace(
            self,
            content=[column.take(~dropped) for column in self.content],
            row_numbers=self.row_numbers[~dropped],
            notes=[*self.notes, note],
        )

    def select(self, entries: Sequence[str], option: str) -> list[DataColumn]:
        """Find the columns that `entries` name. Errors cite `option` as the source of the names."""
        chosen: dict[str, DataColumn] = {}
        for entry in entries:
            names = [entry] if self._named(entry, option) else entry.split(",")
            for name in names:
                if not (found := self._named(name, option)):
                    valid = choices(name, self.columns, most=40)
                    raise InputError(f"{self.file} has no column {name!r} for {option}. {valid}")
                chosen |= {column.name: column for column in found}
        return list(chosen.values())

    def one_column(self, name: str, option: str) -> DataColumn:
        if len(columns := self.select([name], option)) > 1:
            raise InputError(f"{self.file}: {option} takes one column, such as {columns[0].name!r}")
        return columns[0]

    def cell_error(self, column: DataColumn, row: int, problem: str) -> InputError:
        """Return an error that says where a cell is and what it holds, and then `problem`."""
        cell = f"{spelling!r:.40}" if (spelling := column.spelling(row)) else "an empty cell"
        place = f"{self.file}, row {self.row_numbers[row]}, column {column.name!r}"
        return InputError(f"{place}: {cell} {problem}")

    def _named(self, name: str, option: str) -> list[DataColumn]:
        """Find the columns with this name. An exact match wins, so `q` and `Q` can differ."""
        for fold in (str, fold_name):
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
    """Normalise a name's whitespace, and the Unicode encoding of its accents."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def fold_name(name: str) -> str:
    """Return a name in lower case and without a leading apostrophe, for comparison.

    Such an apostrophe keeps a spreadsheet from running text as a formula.
    """
    return name.casefold().removeprefix("'")


def listed_rows(numbers: Sequence[int]) -> str:
    """Name rows in a note, as in "rows 3, 8"."""
    listed = ", ".join(map(str, numbers[:_LISTED_ROWS]))
    if len(numbers) > _LISTED_ROWS:
        listed += f" and {len(numbers) - _LISTED_ROWS:,} more"
    return f"row {listed}" if len(numbers) == 1 else f"rows {listed}"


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


@contextmanager
def reading(file: str, kind: str) -> Iterator[None]:
    """Report any failure as bad input: libraries raise a dozen kinds of error on a damaged file."""
    try:
        yield
    except InputError:
        raise
    except MemoryError as error:
        raise InputError(f"{file} does not fit in memory; use a part of it") from error
    except Exception as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        raise InputError(
            f"{file} cannot be read as {kind} ({cause:.120}); check its suffix, or export it again"
        ) from error
