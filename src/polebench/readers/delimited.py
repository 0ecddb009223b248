"""CSV and TSV files."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from polebench.errors import InputError
from polebench.readers.columns import Column, Table, check_size
from polebench.readers.layout import Layout, Row, find_layout, split_rows
from polebench.readers.numerals import infer_mark
from polebench.text import decode_text

_CHUNK_CELLS = 200_000
"""Cells are converted in chunks, because a string takes eight times the memory of its number."""


def read_delimited(content: bytes, file: str, decimal: str | None) -> Table:
    text = decode_text(content, file)
    # Counting lines, blank or not, lets a refusal come before any parsing.
    lines_below_first = text.count("\n", 0, -1)
    check_size(file, lines_below_first)
    layout = find_layout(text, file)
    check_size(file, lines_below_first, len(layout.names))
    names = [name or f"column {index}" for index, name in enumerate(layout.names, start=1)]
    if decimal is None:
        commas_in_cells = ('"' if layout.separator == "," else ",") in text
        decimal = infer_mark(_rows(text, layout, file, []), names, file) if commas_in_cells else "."

    comments: list[int] = []
    row_numbers: list[int] = []
    chunks = []
    rows = _rows(text, layout, file, comments)
    while chunk := list(islice(rows, _CHUNK_CELLS // len(names))):
        row_numbers += [number for number, _ in chunk]
        by_column = zip(names, zip(*(cells for _, cells in chunk), strict=True), strict=True)
        chunks.append([Column.parse(name, cells, decimal) for name, cells in by_column])
    columns = [Column.join(parts) for parts in zip(*chunks, strict=True)]
    kept = [c for i, c in enumerate(columns) if layout.names[i] or not _is_filler(c, first=i == 0)]
    notes = list(layout.notes)
    if comments:
        notes.append(f"Comment rows were left out: {len(comments)}, from row {comments[0]} on.")
    return Table(file, kept, np.array(row_numbers), notes, decimal)


def _rows(text: str, layout: Layout, file: str, comments: list[int]) -> Iterator[Row]:
    """The data rows, each as wide as the header. Comment rows are listed in `comments`."""
    width = len(layout.names)
    for number, cells in split_rows(text, layout.separator, file, layout.last_line, strict=True):
        if len(cells) == width:
            yield number, cells
        elif cells[0].startswith("#") and len(cells) < layout.least_cells:
            comments.append(number)
        elif len(cells) < layout.least_cells or "".join(cells[width:]).strip():
            raise InputError(
                f"{file}, row {number} has {len(cells)} cells where the header has {width}; "
                f"complete or remove it, and quote any cell that holds {layout.separator!r}"
            )
        else:
            yield number, (cells + [""] * width)[:width]


def _is_filler(unnamed: Column, first: bool) -> bool:
    """Whether a column is only a trailing separator, or the row numbers of pandas or R."""
    if unnamed.words is not None:
        return bool((unnamed.words == "").all())
    values = unnamed.values
    return first and bool((values == values.round()).all()) and len(set(values)) == len(values)
