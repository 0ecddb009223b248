"""The flags for tables and Touchstone files, and what `inspect` shows of one."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from polebench.cli.flags import flag, together

if TYPE_CHECKING:
    from polebench.schema.study import TaskOptions


def _commas(context: object, option: object, text: str | None) -> list[str] | None:
    return text.split(",") if text else None


reading_flags = together(flag("--decimal", ".|,", "Table: the decimal mark."))
study_flags = together(
    flag("--target", "a,b", "Table or Touchstone file: what to predict.", multiple=True),
    flag("--inputs", "a,b", "Table. Default: the other columns.", multiple=True),
    flag("--distance", "COLUMN", "Table: the distance from the pole."),
    flag("--edges", "X,X", "Table: the inner edges of the buckets.", callback=_commas),
    flag("--group", "COLUMN", "Table: groups that never straddle the split."),
    flag("--split", "random|ordered", "Table. Default: random."),
    flag("--bottom", "VALUE", "Table: a target that means no finite answer.", multiple=True),
)


def data_facts(path: Path, options: "TaskOptions") -> dict[str, Any]:
    """Return what was read from a file of data."""
    # Late, so that `--help` does not wait for numpy.
    from polebench.readers.peer import FIELDS, read_peer_dataset
    from polebench.readers.table import read_table
    from polebench.readers.touchstone import is_touchstone, read_touchstone
    from polebench.tasks.touchstone import entry_names

    if is_touchstone(path):
        scattering = read_touchstone(path).scattering
        return {
            "rows": len(scattering),
            "columns": ["frequency", *entry_names(scattering.shape[1])],
        }
    if path.suffix.lower() == ".json":
        peer = read_peer_dataset(path)
        return {"rows": len(peer.joints), "columns": list(FIELDS), "train_rows": peer.train_count}
    table = read_table(path, options.decimal)
    return {"rows": table.rows, "columns": table.columns} | (
        {"notes": list(table.notes)} if table.notes else {}
    )
