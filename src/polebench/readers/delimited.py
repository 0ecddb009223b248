"""Text files whose cells are separated by commas, semicolons, tabs, bars or spaces."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from polebench import limits
from polebench.errors import InputError
from polebench.readers.body import Body
from polebench.readers.columns import DataTable, check_size
from polebench.readers.heading import HEAD_LINES, NumberedRow, find_heading
from polebench.readers.numerals import is_number
from polebench.schema.table_options import ReadingOptions
from polebench.text import decode_text

_MARKED = "\t;,|"
_SPACES = " "
"""As a separator, this stands for any run of spaces and tabs."""
_LONGEST_LINE = 64 * limits.TABLE_COLUMNS


def read_delimited(content: bytes, file: str, options: ReadingOptions) -> DataTable:
    """Read a table from the bytes of a text file. `file` is its name in error messages."""
    cure = "name its encoding with --encoding, or export it as CSV, XLSX, NPZ or Parquet"
    text = decode_text(content, file, options.encoding, cure=cure)
    # Counting lines, blank or not, lets a refusal come before any parsing.
    lines_below_first = text.count("\n", 0, -1)
    check_size(file, lines_below_first)
    split = partial(_split, text, file)
    heads = {
        separator: list(islice(split(separator, options.skip_rows or 0, strict=False), HEAD_LINES))
        for separator in _MARKED + _SPACES
    }
    separator = _choose_separator(heads)
    spaced = separator == _SPACES
    heading = find_heading(heads[separator], file, options.listed_names(), spaced)
    check_size(file, lines_below_first, len(heading.names))
    lines = partial(split, separator, heading.last_line, strict=True)
    has_commas = ('"' if separator == "," else ",") in text
    # Where commas separate the cells, a point can only be the decimal mark.
    has_doubtful_points = separator != "," and "." in text
    return Body(file, heading, lines, has_commas, has_doubtful_points, spaced).table(options)


def _split(text: str, file: str, separator: str, after: int, strict: bool) -> Iterator[NumberedRow]:
    """Yield the rows below line `after` that are not blank. `strict` refuses a stray quote."""
    lines: Iterator[str] = islice(_text_lines(text, file), after, None)
    if separator == _SPACES:
        # A quote in a title must not swallow the lines below it.
        lines = (" ".join(line.split()) + '"' * (line.count('"') % 2) for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = after
    try:
        for cells in reader:
            line = after + reader.line_num
            if (joined := "".join(cells).strip()) and not joined.startswith("```"):
                yield line, cells
    except csv.Error as error:
        raise InputError(f"{file}, row {line + 1}: {error}; check its quotes") from None


def _text_lines(text: str, file: str) -> Iterator[str]:
    for number, line in enumerate(re.finditer(r".*\n|.+", text), start=1):
        if line.end() - line.start() > _LONGEST_LINE:
            raise InputError(
                f"{file}, row {number} is past the limit of {_LONGEST_LINE:,} characters for "
                f"{limits.TABLE_COLUMNS:,} columns; keep fewer columns"
            )
        yield line[0]


def _choose_separator(heads: dict[str, list[NumberedRow]]) -> str:
    """Choose the separator that splits the rows and leaves the largest share of numbers."""
    marked = max(_MARKED, key=lambda separator: _fit(heads[separator]))
    # Spaces also stand inside cells, so they win only where the others fail or they fit exactly.
    by_mark, by_spaces = (_fit(head[len(head) // 2 :]) for head in (heads[marked], heads[_SPACES]))
    if by_spaces == (True, 1.0) and by_spaces > by_mark:
        return _SPACES
    return _SPACES if all(by_spaces) and not all(by_mark) else marked


def _fit(head: list[NumberedRow]) -> tuple[bool, float]:
    """Score a separator on the last rows that it produced.

    Return whether most of these rows have several cells, and the share of their cells that are
    numbers.
    """
    rows = [cells[: limits.TABLE_COLUMNS] for _, cells in head[-10:]]
    cells = [cell for row in rows for cell in row if cell.strip()]
    splits = sum(len(row) > 1 for row in rows) > len(rows) / 2
    return splits, sum(map(is_number, cells)) / max(len(cells), 1)
