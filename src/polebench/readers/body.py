"""Turn the rows of a text file or a sheet into a table, without comments and footer rows."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from polebench.errors import InputError
from polebench.readers.columns import DataColumn, DataTable, check_size, listed_rows
from polebench.readers.heading import Heading, NumberedRow
from polebench.readers.numerals import decimal_point_notes, infer_mark, is_number
from polebench.schema.table_options import ReadingOptions

_LONGEST_FOOTER = 20
_TOTAL = re.compile(r"(?:grand |sub)?totals?|sum|summe|gesamt", re.IGNORECASE)
_STATISTIC = re.compile(r"mean|average|avg|median|min|max|count|std|st\.? ?dev|sd", re.IGNORECASE)
_SUM_TOLERANCE = 1e-5
_CHUNK_CELLS = 200_000
"""Cells are converted in chunks, because a string takes eight times the memory of its number."""


@dataclass(frozen=True)
class Body:
    """The rows below the heading of a table, with their cells still as strings."""

    file: str
    heading: Heading
    lines: Callable[[], Iterator[NumberedRow]]
    """Returns a fresh iterator over the rows that are not blank."""
    has_commas: bool
    """Whether a cell may hold a comma, in which case the decimal mark has to be inferred."""
    has_doubtful_points: bool = False
    """Whether a cell may hold a point that separates thousands, which deserves a note."""
    spaced: bool = False
    """Whether spaces separate the cells."""

    def table(self, options: ReadingOptions) -> DataTable:
        given = self.heading.names
        names = [name or f"column {index}" for index, name in enumerate(given, start=1)]
        decimal: str = options.decimal or "."
        if self.has_commas and not options.decimal:
            decimal = infer_mark(self._data(options, notes=[]), names, self.file)
        notes = list(self.heading.notes)
        if self.has_doubtful_points and decimal == "." and not options.decimal:
            notes += decimal_point_notes(self._data(options, notes=[]))

        row_numbers: list[int] = []
        chunks = []
        lines = self._data(options, notes)
        while chunk := list(islice(lines, _CHUNK_CELLS // len(names))):
            row_numbers += [number for number, _ in chunk]
            check_size(self.file, len(row_numbers), len(names))
            by_column = zip(names, zip(*(cells for _, cells in chunk), strict=True), strict=True)
            chunks.append([DataColumn.parse(name, cells, decimal) for name, cells in by_column])
        columns = [DataColumn.join(parts) for parts in zip(*chunks, strict=True)]
        kept = [c for i, c in enumerate(columns) if given[i] or not _is_filler(c, first=i == 0)]
        units = dict(zip(names, self.heading.units, strict=False))
        return DataTable(self.file, kept, np.array(row_numbers), notes, decimal, units)

    def _data(self, options: ReadingOptions, notes: list[str]) -> Iterator[NumberedRow]:
        """Yield the data rows at the header's width. Skipped rows are reported in `notes`."""
        width = len(self.heading.names)
        # A row may stop after the last column of numbers.
        least = min(max(self.heading.numeric) + 1, width)
        comments: list[int] = []
        footer: list[int] = []
        lines = self._without_comments(least, comments)
        for number, cells in self._above_footer(lines, options.skip_footer, footer):
            if len(cells) == width:
                yield number, cells
            elif len(cells) < least or "".join(cells[width:]).strip():
                raise InputError(
                    f"{self.file}, row {number} has {len(cells)} cells where the header has "
                    f"{width}; complete it, and quote any cell that holds the separator. To leave "
                    "out rows that are not data, use --skip-rows with --names, or --skip-footer"
                )
            else:
                yield number, (cells + [""] * width)[:width]
        if comments:
            notes.append(f"Comment rows were left out: {len(comments)}, from row {comments[0]} on.")
        if footer:
            notes.append(
                f"Totals or closing words were left out: {listed_rows(footer)}. "
                "If that is data, add --skip-footer 0."
            )

    def _without_comments(self, least_cells: int, comments: list[int]) -> Iterator[NumberedRow]:
        for number, cells in self.lines():
            # Between spaces, a comment may have as many words as a row has cells.
            if (self.spaced or len(cells) < least_cells) and cells[0].startswith("#"):
                comments.append(number)
            else:
                yield number, cells

    def _above_footer(
        self, lines: Iterator[NumberedRow], count: int | None, footer: list[int]
    ) -> Iterator[NumberedRow]:
        """Yield all but the last `count` rows.

        If `count` is None, detect the footer rows, and put their row numbers in `footer`.
        """
        tail = deque(islice(lines, _LONGEST_FOOTER if count is None else count))
        for line in lines:
            tail.append(line)
            yield tail.popleft()
        if count is None:
            while tail and _ends_in_footer(tail, self.heading.numeric):
                footer.insert(0, tail.pop()[0])
            yield from tail


def sum_notes(table: DataTable) -> list[str]:
    """Point out a last row that holds the sums of the rows above it. It stays in the table."""
    filled = [column.values for column in table.content if np.isfinite(column.values[-1])]
    last = np.array([values[-1] for values in filled])
    with np.errstate(all="ignore"):
        sums = np.array([np.nansum(values[:-1]) for values in filled])
    could_be_chance = table.rows < 5 or len(table.content) < 2 or not last.any()
    if could_be_chance or not np.allclose(sums, last, _SUM_TOLERANCE, atol=0):
        return []
    return [
        f"Row {table.row_numbers[-1]} equals the sum of the rows above it, and was kept as data. "
        "If it is a row of totals, remove it."
    ]


def _ends_in_footer(tail: deque[NumberedRow], numeric: Sequence[int]) -> bool:
    """Tell whether the last row holds no number, or has a label such as "Total" or "Mean"."""
    *earlier, (_, cells) = tail
    if not any(is_number(cells[column]) for column in numeric if column < len(cells)):
        return True
    label = next(cell for cell in cells if cell.strip())
    word = label.strip(" :.")
    # "max" may also be a category, but then it recurs.
    recurs = any(label in others for _, others in earlier)
    return bool(_TOTAL.fullmatch(word) or (_STATISTIC.fullmatch(word) and not recurs))


def _is_filler(unnamed: DataColumn, first: bool) -> bool:
    """Tell whether an unnamed column holds no data.

    Such a column comes from a trailing separator, or holds the row numbers that pandas or R wrote.
    """
    if unnamed.words is not None:
        return bool((unnamed.words == "").all())
    return first and unnamed.numbers_rows()
