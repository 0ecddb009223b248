"""Where the table lies in a text file: its separator, its header, and what is not data."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from polebench import limits
from polebench.errors import InputError
from polebench.readers.columns import check_size, tidy_name
from polebench.readers.numerals import is_number

Row = tuple[int, list[str]]
"""The number of the line on which a row ends, and its cells."""

_HEAD_ROWS = 200
"""The layout is judged on this many rows."""
_SEPARATORS = "\t;,|"
_LONGEST_LINE = 64 * limits.TABLE_COLUMNS
_MISSING = re.compile(r"|#?n/?a|nan|null|none|\?", re.IGNORECASE)
_UNIT = r"[pnuµμmckMG]?(?:[smgAVWNKJFHTLlMΩ]|Hz|Pa|Nm|[Oo]hm|mol|rad|bar)(?:\^?[23²³])?"
_UNITS = re.compile(
    rf"|[-–—%]|\[.*\]|\(.*\)|°[CF]?|deg|dBm?|sec|min|h|rpm|a\.u\.|(?:1/)?{_UNIT}(?:[/·*]{_UNIT})*"
)


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    """Empty for a column that the header does not name."""
    least_cells: int
    """A row may stop after the last column of numbers."""
    last_line: int
    """The data begins below this line."""
    notes: list[str]


def split_rows(text: str, separator: str, file: str, after: int, strict: bool) -> Iterator[Row]:
    """The rows below line `after` that are not blank. `strict` refuses a stray quote."""
    lines = islice(_lines(text, file), after, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = after
    try:
        for cells in reader:
            line = after + reader.line_num
            if (joined := "".join(cells).strip()) and not joined.startswith("```"):
                yield line, cells
    except csv.Error as error:
        raise InputError(f"{file}, row {line + 1}: {error}; check its quotes") from None


def find_layout(text: str, file: str) -> Layout:
    heads = {
        separator: list(islice(split_rows(text, separator, file, 0, strict=False), _HEAD_ROWS))
        for separator in _SEPARATORS
    }
    separator = max(heads, key=lambda separator: _fit(heads[separator]))
    head = heads[separator]
    check_size(file, columns=max((len(cells) for _, cells in head), default=0))
    if not (numeric := _numeric_columns(head)):
        raise InputError(
            f"{file} has no rows of numbers; it needs a row of column names and then the data, "
            "separated by commas, semicolons or tabs"
        )
    index = _header_index(head, numeric, file)
    last_line, header = head[index]
    notes = [
        f"Row {line} is above the header and was left out."
        for line, cells in head[:index]
        if any(map(is_number, cells))
    ]
    if index + 1 < len(head) and _all_match(_UNITS, head[index + 1][1]):
        last_line = head[index + 1][0]
        notes.append(f"Row {last_line} was read as units and left out.")
    # numpy.savetxt writes its header as a comment.
    names = [tidy_name(name) for name in (header[0].removeprefix("# "), *header[1:])]
    return Layout(separator, names, min(max(numeric) + 1, len(names)), last_line, notes)


def _lines(text: str, file: str) -> Iterator[str]:
    for number, line in enumerate(re.finditer(r".*\n|.+", text), start=1):
        if line.end() - line.start() > _LONGEST_LINE:
            raise InputError(
                f"{file}, row {number} is past the limit of {_LONGEST_LINE:,} characters for "
                f"{limits.TABLE_COLUMNS:,} columns; keep fewer columns"
            )
        yield line[0]


def _fit(head: list[Row]) -> tuple[bool, float]:
    """The right separator splits the rows, and leaves the largest share of numbers."""
    rows = [cells[: limits.TABLE_COLUMNS] for _, cells in head[-10:]]
    cells = [cell for row in rows for cell in row if cell.strip()]
    splits = sum(len(row) > 1 for row in rows) > len(rows) / 2
    return splits, sum(map(is_number, cells)) / max(len(cells), 1)


def _numeric_columns(head: list[Row]) -> list[int]:
    """The columns that mostly hold numbers, well below any title."""
    rows = head[len(head) // 2 :]
    counts = Counter(i for _, cells in rows for i, cell in enumerate(cells) if is_number(cell))
    return sorted(index for index, count in counts.items() if count >= len(rows) / 2)


def _header_index(head: list[Row], numeric: list[int], file: str) -> int:
    """The last row above the numbers that names their columns, and is not a row of units."""
    worded: list[int] = []
    partly_worded: list[int] = []
    for index, (_, cells) in enumerate(head):
        above_numbers = [cells[column].strip() for column in numeric if column < len(cells)]
        if len(above_numbers) < len(numeric):
            continue
        if all(map(is_number, above_numbers)):
            break
        # pandas and R leave a first column of row labels unnamed.
        if all(above_numbers[numeric[0] == 0 :]) and not _all_match(_MISSING, above_numbers):
            (partly_worded if any(map(is_number, above_numbers)) else worded).append(index)
    named = [index for index in worded if not _all_match(_UNITS, head[index][1])]
    if named:
        # A word that recurs is a value, such as "failed"; names are distinct.
        distinct = [i for i in named if len({head[i][1][c] for c in numeric}) == len(numeric)]
        return (distinct or named)[-1]
    if worded or partly_worded:
        return (worded or partly_worded)[0]
    raise InputError(
        f"{file}, row {head[0][0]}: no row of names covers the columns of numbers; add one, "
        "and if the numbers have decimal commas, separate the columns with semicolons"
    )


def _all_match(pattern: re.Pattern[str], cells: Iterable[str]) -> bool:
    return all(pattern.fullmatch(cell.strip()) for cell in cells)
