"""Parse numbers as people write them. A `mark` is the decimal separator, a point or a comma."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from polebench.errors import InputError

MARKS = (".", ",")
_OTHER_MARK = {".": ",", ",": "."}
_SIGNS = str.maketrans({"−": "-", "–": "-", "’": "'", "∞": "inf"})
_NEGATIVE = re.compile(r"\(([\d.,' ]+)\)|([\d.,' ]+)-")
"""A negative number as accountants write it: (1.5) or 1.5-."""
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
"""A number such as 1,234, whose mark could be a decimal mark or a thousands separator."""
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:\d*|[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+)(?:[{mark}]\d*)?(?:[ed][+-]?\d+)?"
        r"|[+-]?inf(?:inity)?"
    )
    for mark, other in _OTHER_MARK.items()
}
_PLAIN = {
    mark: str.maketrans({mark: ".", other: None, "'": None, " ": None, "d": "e"})
    for mark, other in _OTHER_MARK.items()
}


def parse_number(cell: str, mark: str) -> float:
    """The number in `cell`, whose decimal mark is `mark`; NaN if it holds anything else."""
    spelling = _normalised(cell)
    if not _NUMBER[mark].fullmatch(spelling):
        return math.nan
    try:
        return float(spelling.translate(_PLAIN[mark]))
    except ValueError:
        return math.nan


def parse_numbers(cells: Sequence[str], mark: str) -> np.ndarray:
    """`parse_number` of each cell."""
    # float() is ten times faster, and agrees except on the label 1_2 and a German 1.234.
    joined = "".join(cells)
    if "_" not in joined and (mark == "." or "." not in joined):
        plain = cells if mark == "." else (cell.replace(mark, ".") for cell in cells)
        with suppress(ValueError):
            return np.fromiter(map(float, plain), np.float64, len(cells))
    numbers = {cell: parse_number(cell, mark) for cell in set(cells)}
    return np.array([numbers[cell] for cell in cells], np.float64)


def is_number(cell: str) -> bool:
    """Whether `cell` is a number under either decimal mark."""
    return bool(_fitting_marks(cell))


def infer_mark(rows: Iterable[tuple[int, list[str]]], names: list[str], file: str) -> str:
    """Infer the decimal mark from the cells. Raise an error if they conflict or are ambiguous."""
    proofs: dict[str, str] = {}
    doubts: dict[str, str] = {}
    grouped = False
    for row, cells in rows:
        for name, cell in zip(names, cells, strict=True):
            marks = cell.count(".") + cell.count(",")
            if not marks or (marks == 1 and ("." if "." in cell else ",") in proofs):
                continue
            if either := _EITHER_WAY.fullmatch(_normalised(cell)):
                evidence, mark = doubts, either[1]
            elif len(fitting := _fitting_marks(cell)) == 1:
                evidence, mark = proofs, fitting[0]
                grouped |= marks > 1
            else:
                continue
            if mark not in evidence:
                evidence[mark] = f"row {row}, column {name!r}: {cell!r:.40}"
        if len(proofs) > 1:
            raise InputError(
                f"{file}, {proofs[',']} has a decimal comma, but {proofs['.']} has a decimal "
                "point; use one of them throughout, or say which with --decimal , or --decimal ."
            )
    mark = next(iter(proofs), ".")
    if (doubt := doubts.get(_OTHER_MARK[mark])) and not grouped:
        raise InputError(
            f"{file}, {doubt} may have a decimal mark or a thousands separator; "
            "name the file's decimal mark with --decimal , or --decimal ."
        )
    return mark


def decimal_point_notes(rows: Iterable[tuple[int, list[str]]]) -> list[str]:
    """Return a note that the point in a number such as 1.200 was read as a decimal point.

    There is no note if another cell proves that the point is the decimal mark.
    """
    notes: list[str] = []
    for row, cells in rows:
        for cell in (cell for cell in cells if "." in cell or "," in cell):
            if not _EITHER_WAY.fullmatch(_normalised(cell)):
                if _fitting_marks(cell) == ["."]:
                    return []
            elif not notes:
                notes.append(
                    f"The point in numbers such as {cell.strip()} (row {row}) was read as a "
                    "decimal point. If it separates thousands, add --decimal ,"
                )
    return notes


def _fitting_marks(cell: str) -> list[str]:
    return [mark for mark in MARKS if not math.isnan(parse_number(cell, mark))]


def _normalised(cell: str) -> str:
    if not cell.isascii():
        # Plain NFKC would also turn 10² into 102.
        if any(letter.isdigit() and not letter.isdecimal() for letter in cell):
            return cell
        cell = unicodedata.normalize("NFKC", cell).translate(_SIGNS)
    cell = cell.strip().lower()
    negative = _NEGATIVE.fullmatch(cell)
    return f"-{negative[1] or negative[2]}" if negative else cell
