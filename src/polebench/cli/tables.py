"""The flags for tables and Touchstone files, and what `inspect` shows of one."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from polebench.cli.flags import count, flag, together
from polebench.errors import InputError

if TYPE_CHECKING:
    from polebench.schema.study import TaskOptions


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
    flag("--inputs", "a,b", "Table. Default: the other columns.", multiple=True),
    flag("--distance", "COLUMN", "Table: the distance from the pole."),
    flag("--edges", "X,X", "Table: the inner edges of the buckets.", callback=_commas),
    flag("--group", "COLUMN", "Table: groups that never straddle the split."),
    flag("--bottom", "VALUE", "Table: a target that means no finite answer.", multiple=True),
    flag("--poles", "true|finite", "Table: whether the target diverges or only peaks."),
)


def data_facts(path: Path, options: "TaskOptions") -> dict[str, Any]:
    """Return what was read from a file of data."""
    # Late, so that `--help` does not wait for numpy.
    from polebench.readers.peer import FIELDS, read_peer_dataset
    from polebench.readers.table import read_table
    from polebench.readers.touchstone import is_touchstone, read_touchstone
    from polebench.tasks.files.table_values import without_missing
    from polebench.tasks.files.touchstone import measured_names

    is_peer = path.suffix.lower() == ".json"
    taken = ("decimal", "drop_missing", *([] if is_peer else ["encoding"]))
    unused = [name for name in options.given() if name not in taken]
    if unused and (is_peer or is_touchstone(path)):
        raise InputError(f"{path} is not a table; leave out --{unused[0].replace('_', '-')}")
    if is_touchstone(path):
        response = read_touchstone(path, options.encoding)
        columns = ["frequency", *measured_names(response)]
        return {"rows": len(response.frequency), "columns": columns}
    if is_peer:
        peer = read_peer_dataset(path)
        return {"rows": len(peer.joints), "columns": list(FIELDS), "train_rows": peer.train_count}
    table = read_table(path, options)
    if options.drop_missing:
        table = without_missing(table, table.content)
    facts = {"rows": table.rows, "columns": table.columns}
    return facts | {"notes": table.notes} if table.notes else facts
