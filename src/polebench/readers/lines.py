"""From the rows of a text file or a sheet, as strings, to a table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from polebench.errors import InputError
from polebench.readers.columns import DataColumn, DataTable, check_size
from polebench.readers.footer import above_footer, footer_note
from polebench.readers.heading import Heading, NumberedRow
from polebench.readers.numerals import decimal_point_notes, infer_mark
from polebench.schema.table_options import ReadingOptions

_CHUNK_CELLS = 200_000
"""Cells are converted in chunks, because a string takes eight times the memory of its number."""


@dataclass(frozen=True)
class Body:
    """The rows below a heading."""

    file: str
    heading: Heading
    lines: Callable[[], Iterator[NumberedRow]]
    """Gives the rows that are not blank, anew on each call."""
    has_commas: bool
    """Whether a cell may hold a comma, so that the decimal mark is in question."""
    separator: str | None = None
    """What separates the cells of a text file; None for a sheet."""

    def table(self, options: ReadingOptions) -> DataTable:
        given = self.heading.names
        names = [name or f"column {index}" for index, name in enumerate(given, start=1)]
        decimal: str = options.decimal or "."
        if self.has_commas and not options.decimal:
            decimal = infer_mark(self._data(options, notes=[]), names, self.file)

        notes = list(self.heading.notes)
        # Where commas separate the cells, or a sheet stores numbers, a point leaves no doubt.
        if decimal == "." and not options.decimal and self.separator not in (",", None):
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
        return DataTable(self.file, kept, np.array(row_numbers), notes, decimal)

    def _data(self, options: ReadingOptions, notes: list[str]) -> Iterator[NumberedRow]:
        """Yield the rows of data, each as wide as the header, and then note what was left out."""
        width = len(self.heading.names)
        # A row may stop after the last column of numbers.
        least = min(max(self.heading.numeric) + 1, width)
        comments: list[int] = []
        footer: list[int] = []
        lines = self._without_comments(least, comments)
        for number, cells in above_footer(lines, self.heading.numeric, options.skip_footer, footer):
            if len(cells) == width:
                yield number, cells
            elif len(cells) < least or "".join(cells[width:]).strip():
                raise InputError(
                    f"{self.file}, row {number} has {len(cells)} cells where the header has "
                    f"{width}; complete it, and quote any cell that holds the separator. Rows "
                    "that are not data go with --skip-rows and --names, or with --skip-footer"
                )
            else:
                yield number, (cells + [""] * width)[:width]
        if comments:
            notes.append(f"Comment rows were left out: {len(comments)}, from row {comments[0]} on.")
        if footer:
            notes.append(footer_note(footer))

    def _without_comments(self, least_cells: int, comments: list[int]) -> Iterator[NumberedRow]:
        for number, cells in self.lines():
            # Between spaces, a comment may have as many words as a row has cells.
            if (self.separator == " " or len(cells) < least_cells) and cells[0].startswith("#"):
                comments.append(number)
            else:
                yield number, cells


def _is_filler(unnamed: DataColumn, first: bool) -> bool:
    """Tell whether a column is only a trailing separator, or the row numbers of pandas or R."""
    if unnamed.words is not None:
        return bool((unnamed.words == "").all())
    return first and unnamed.numbers_rows()
