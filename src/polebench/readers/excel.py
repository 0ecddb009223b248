"""Excel workbooks, read by openpyxl. Formulas give the values that were last saved."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

from polebench.errors import InputError, choices, import_extra
from polebench.readers.body import Body
from polebench.readers.columns import DataTable, check_size
from polebench.readers.heading import HEAD_LINES, NumberedRow, find_heading
from polebench.readers.numerals import is_number
from polebench.schema.table_options import ReadingOptions


def read_excel(content: bytes, file: str, options: ReadingOptions) -> DataTable:
    openpyxl = import_extra("openpyxl", "excel", f"reading {file}")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_size(file, unpacked_bytes=sum(member.file_size for member in archive.infolist()))
    # openpyxl warns of styles and extensions that it skips, and none of them holds values.
    with warnings.catch_warnings(action="ignore"):
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheet = _choose_sheet(workbook.worksheets, file, options)
        if len(workbook.worksheets) > 1:
            file = f"{file}, sheet {sheet.title!r}"
        lines = list(_lines(sheet, file, options))
    heading = find_heading(lines[:HEAD_LINES], file, options.listed_names(), spaced=False)
    width = len(heading.names)
    # A sheet stores no empty cells at the end of a row, so a short row is not a broken one.
    below = [
        (number, cells + [""] * (width - len(cells)))
        for number, cells in lines
        if number > heading.last_line
    ]
    return Body(file, heading, below.__iter__, has_commas=True).table(options)


def _choose_sheet(sheets: list[Any], file: str, options: ReadingOptions) -> Any:
    """Return the sheet that was asked for, or else the only visible one with numbers in it."""
    if options.sheet is not None:
        for sheet in sheets:
            if sheet.title.casefold() == options.sheet.casefold():
                return sheet
        valid = choices(options.sheet, [sheet.title for sheet in sheets])
        raise InputError(f"{file} has no sheet {options.sheet!r} for --sheet. {valid}")
    filled = [s for s in sheets if s.sheet_state == "visible" and _has_numbers(s, file, options)]
    if len(filled) > 1:
        titles = ", ".join(repr(sheet.title) for sheet in filled[:20])
        raise InputError(
            f"{file} has numbers on several sheets; choose with --sheet, from {titles}"
        )
    return (filled or sheets)[0]


def _has_numbers(sheet: Any, file: str, options: ReadingOptions) -> bool:
    head = islice(_lines(sheet, file, options), HEAD_LINES)
    return any(is_number(cell) for _, cells in head for cell in cells)


def _lines(sheet: Any, file: str, options: ReadingOptions) -> Iterator[NumberedRow]:
    """Yield the rows that are not blank, with each cell as a text file would write it."""
    sheet.reset_dimensions()  # The size that a workbook declares is often wrong.
    first, widest = (options.skip_rows or 0) + 1, 0
    for number, values in enumerate(sheet.iter_rows(min_row=first, values_only=True), start=first):
        cells = [_spelled(value, options.decimal or ".") for value in values]
        while cells and not cells[-1].strip():
            cells.pop()
        widest = max(widest, len(cells))
        check_size(file, number, widest)
        if cells:
            yield number, cells


def _spelled(value: object, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).replace(".", decimal)
    return "" if value is None else str(value)
