"""What stands below the data: totals, statistics and closing words."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from polebench.readers.columns import DataTable, listed_rows
from polebench.readers.heading import NumberedRow
from polebench.readers.numerals import is_number

_LONGEST_FOOTER = 20
_TOTAL = re.compile(r"(?:grand |sub)?totals?|sum|summe|gesamt", re.IGNORECASE)
_STATISTIC = re.compile(r"mean|average|avg|median|min|max|count|std|st\.? ?dev|sd", re.IGNORECASE)
_SUM_TOLERANCE = 1e-5


def above_footer(
    lines: Iterator[NumberedRow], numeric: Sequence[int], count: int | None, footer: list[int]
) -> Iterator[NumberedRow]:
    """Yield all but the last `count` lines or, without a count, all but those that are not data.

    Args:
        lines: the rows below the heading.
        numeric: the columns that hold numbers.
        count: the user's `--skip-footer`.
        footer: receives the numbers of the rows that were inferred not to be data.
    """
    tail = deque(islice(lines, _LONGEST_FOOTER if count is None else count))
    for line in lines:
        tail.append(line)
        yield tail.popleft()
    if count is not None:
        return
    while tail and _closes(tail, numeric):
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


def footer_note(numbers: Sequence[int]) -> str:
    return (
        f"Totals or closing words were left out: {listed_rows(numbers)}. "
        "If that is data, add --skip-footer 0."
    )


def _closes(tail: deque[NumberedRow], numeric: Sequence[int]) -> bool:
    """Tell whether the last line holds no measurement, or is labelled as a summary."""
    *earlier, (_, cells) = tail
    if not any(is_number(cells[column]) for column in numeric if column < len(cells)):
        return True
    label = next(cell for cell in cells if cell.strip())
    word = label.strip(" :.")
    # "max" may also be a category, but then it recurs.
    recurs = any(label in others for _, others in earlier)
    return bool(_TOTAL.fullmatch(word) or (_STATISTIC.fullmatch(word) and not recurs))
