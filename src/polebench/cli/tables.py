"""The command-line flags for tables and Touchstone files."""

import click

from polebench.cli.flags import count, flag, together


def _commas(context: object, option: object, text: str | None) -> list[str] | None:
    return text.split(",") if text else None


reading_flags = together(
    flag("--decimal", ".|,", "Table: the decimal mark."),
    count("--skip-rows", "Table: rows to leave out at the top."),
    count("--skip-footer", "Table: rows to leave out at the end."),
    flag("--names", "a,b", "Table without a header: its columns' names.", multiple=True),
    flag("--sheet", "NAME", "Excel workbook: the sheet to read."),
    flag("--encoding", "NAME", "Text table or Touchstone file: its encoding, such as cp1251."),
    click.option(
        "--drop-missing", is_flag=True, default=None, help="Table: leave out incomplete rows."
    ),
)
study_flags = together(
    flag("--target", "a,b", "Table or Touchstone file: what to predict.", multiple=True),
    flag("--inputs", "a,b", "Table: what to predict from. Default: the rest.", multiple=True),
    flag("--distance", "COLUMN", "Table: the column with the distance from the pole."),
    flag("--edges", "X,X", "Table: the distances that separate the buckets.", callback=_commas),
    flag(
        "--group", "COLUMN", "Table: rows with the same label here stay on one side of the split."
    ),
    flag("--bottom", "VALUE", "Table: a target value that means no finite answer.", multiple=True),
    flag("--poles", "true|finite", "Table: whether the target diverges or only peaks."),
)
