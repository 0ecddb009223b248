"""Find the heading of a table: the titles, column names and units above its data."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from polebench.errors import InputError
from polebench.readers.columns import MISSING, check_size, tidy_name
from polebench.readers.numerals import is_number

NumberedRow = tuple[int, list[str]]
"""The number of a row in its file, and its cells."""

HEAD_LINES = 200
"""The number of leading rows from which the separator and the heading are detected."""
_SYMBOL = r"[pnuµμmckMG]?(?:[smgAVWNKJFHTLlMΩ]|Hz|Pa|Nm|[Oo]hm|mol|rad|bar)(?:\^?[23²³])?"
_UNIT_WORD = re.compile(
    r"(?i:(?:nano|micro|milli|centi|kilo|mega|giga)?(?:second|volt|amp|ampere|watt|ohm|hertz"
    r"|met(?:er|re)|gram|newton|pascal|joule|kelvin|celsius|degree|radian|minute|hour|percent)s?)"
)
_UNIT = re.compile(
    rf"|[-–—=]+|%|\[.*\]|\(.*\)|°[CF]?|deg|dBm?|sec|min|h|rpm|a\.u\.|{_UNIT_WORD.pattern}"
    rf"|(?:1/)?{_SYMBOL}(?:[/·*]{_SYMBOL})*"
)


@dataclass(frozen=True)
class Heading:
    """The names of a table's columns, and where its data begins."""

    names: list[str]
    """The column names. A column that the header does not name has an empty string."""
    numeric: list[int]
    """The columns that mostly hold numbers."""
    last_line: int
    """The data begins below this row."""
    notes: list[str]
    units: Sequence[str] = ()


def find_heading(head: list[NumberedRow], file: str, names: Sequence[str], spaced: bool) -> Heading:
    """Find the heading in the first rows of a file.

    Args:
        head: the first rows that are not blank.
        file: the file's name in error messages.
        names: the user's names for the columns, if the file has no header.
        spaced: whether spaces separate the cells, so that any prose looks like a row of names.
    """
    check_size(file, columns=max((len(cells) for _, cells in head), default=0))
    if not (numeric := _numeric_columns(head)):
        raise _unnamed(head, file)
    if names:
        return _given_heading(head, numeric, file, names)
    width = Counter(len(cells) for _, cells in head[len(head) // 2 :]).most_common(1)[0][0]
    if spaced:
        head = [(line, _uncommented(cells)) for line, cells in head]
    head = _with_cell_above_labels(head, width)
    index = _header_index(head, numeric)
    if index is None or (spaced and len(head[index][1]) != width):
        raise _unnamed(head, file)
    last_line, header = head[index]
    notes = [
        f"Row {line} is above the header and was left out."
        for line, cells in head[:index]
        if any(map(is_number, cells))
    ]
    units: list[str] = []
    if index + 1 < len(head) and _is_units(head[index + 1][1]):
        last_line, units = head[index + 1]
        notes.append(f"Row {last_line} was read as units and left out.")
    # numpy.savetxt writes its header as a comment.
    names = [tidy_name(name) for name in (header[0].removeprefix("# "), *header[1:])]
    return Heading(names, numeric, last_line, notes, units)


def _given_heading(
    head: list[NumberedRow], numeric: list[int], file: str, names: Sequence[str]
) -> Heading:
    line, first = next((row for row in head if not row[1][0].startswith("#")), head[0])
    if not any(map(is_number, first)):
        raise InputError(
            f"{file}, row {line} holds no numbers, but with --names every row is data; "
            f"leave out the rows above the data with --skip-rows {_first_data(head)[0] - 1}"
        )
    if not max(numeric) < len(names) <= len(first):
        raise InputError(
            f"{file}, row {line} has {len(first)} cells and --names has {len(names)}; "
            "name each column once, and leave out rows above the data with --skip-rows"
        )
    return Heading([tidy_name(name) for name in names], numeric, line - 1, [])


def _unnamed(head: list[NumberedRow], file: str) -> InputError:
    """Return the error for a file without a header, with the options that would read it."""
    line, cells = _first_data(head)
    if not cells:
        return InputError(
            f"{file} has no rows of numbers; it needs a row of column names, or --names, and then "
            "the data. --skip-rows leaves out a long description above them"
        )
    return InputError(
        f"{file}, row {line}: no row of names fits the {len(cells)} columns of numbers; name "
        f"them with --names a,b,… and leave out the rows above with --skip-rows {line - 1}. "
        "If the numbers have decimal commas, separate the columns with semicolons"
    )


def _first_data(head: list[NumberedRow]) -> NumberedRow:
    """Return the row at which the data seem to begin.

    It is the first row of the last run of rows in `head` that hold numbers and are equally wide.
    """
    with_numbers = [row for row in head if any(map(is_number, row[1]))]
    run = list(takewhile(lambda row: len(row[1]) == len(with_numbers[-1][1]), with_numbers[::-1]))
    return run[-1] if run else (1, [])


def _numeric_columns(head: list[NumberedRow]) -> list[int]:
    """Return the columns that mostly hold numbers in the second half of `head`, below titles."""
    rows = head[len(head) // 2 :]
    counts = Counter(i for _, cells in rows for i, cell in enumerate(cells) if is_number(cell))
    return sorted(index for index, count in counts.items() if count >= len(rows) / 2)


def _uncommented(cells: list[str]) -> list[str]:
    first = cells[0].lstrip("#%")
    return [first, *cells[1:]] if first else cells[1:] or cells


def _with_cell_above_labels(head: list[NumberedRow], width: int) -> list[NumberedRow]:
    """Add the header cell that R's `write.table` omits above its column of row labels."""
    (line, header), rows = head[0], [cells for _, cells in head[1:]]
    if width < 3 or len(header) != width - 1 or any(len(cells) != width for cells in rows):
        return head
    labels = [cells[0] for cells in rows]
    counted = labels == [str(number) for number in range(1, len(rows) + 1)]
    worded = len(set(labels)) == len(labels) and not any(map(is_number, labels))
    filled = any(cells[-1].strip() for cells in rows)
    if filled and (counted or worded) and any(map(is_number, rows[0])):
        return [(line, ["", *header]), *head[1:]]
    return head


def _header_index(head: list[NumberedRow], numeric: list[int]) -> int | None:
    """Find the header: the last row above the data that has column names rather than units."""
    worded: list[int] = []
    partly_worded: list[int] = []
    for index, (_, cells) in enumerate(head):
        above_numbers = [cells[column].strip() for column in numeric if column < len(cells)]
        if len(above_numbers) < len(numeric):
            continue
        if all(map(is_number, above_numbers)):
            break
        # pandas and R leave a first column of row labels unnamed.
        if all(above_numbers[numeric[0] == 0 :]) and not _all_match(MISSING, above_numbers):
            (partly_worded if any(map(is_number, above_numbers)) else worded).append(index)

    def distinct(index: int) -> bool:
        return len({head[index][1][column] for column in numeric}) == len(numeric)

    if named := [index for index in worded if not _is_units(head[index][1])]:
        # A word that recurs is a value, such as "failed"; names are distinct.
        return ([index for index in named if distinct(index)] or named)[-1]
    if not worded:
        return partly_worded[0] if partly_worded else None
    # "V,A" may be names, but an oscilloscope writes "second,Volt" below its channels' numbers.
    units = worded[0]
    surely_units = not distinct(units) or _all_match(_UNIT_WORD, head[units][1])
    return units - 1 if surely_units and units - 1 in partly_worded else units


def _is_units(cells: list[str]) -> bool:
    """Tell whether a row holds only units, or mostly units after a `#`.

    Instruments write `#` as the unit of a counter, and people write it as the mark of a comment.
    """
    is_data = any(map(is_number, cells)) or _all_match(MISSING, cells)
    if is_data or not "".join(cells).lstrip().startswith("#"):
        return _all_match(_UNIT, cells)
    words = [word for cell in cells if (word := cell.strip("# "))]
    return 2 * sum(bool(_UNIT.fullmatch(word)) for word in words) >= len(words)


def _all_match(pattern: re.Pattern[str], cells: Iterable[str]) -> bool:
    return all(pattern.fullmatch(cell.strip()) for cell in cells)
