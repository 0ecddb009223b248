"""`polebench inspect`: show how a file will be read, before a long study is run on it."""

import json
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from polebench.cli.flags import arm_reading_flags, flag, given, table_reading_flags
from polebench.errors import InputError, printable

if TYPE_CHECKING:
    from polebench.schema.study import TaskOptions


@click.command()
@click.argument("file")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@arm_reading_flags
@flag("--at", "q1,q2,...", "Arm: joint values at which to give the pose and the Jacobian.")
@table_reading_flags
def inspect(file: str, as_json: bool, at: str | None, **flags: Any) -> None:
    """Show what is read from a robot, a table or a Touchstone file."""
    # Imports are late here and below, so that `--help` does not wait for NumPy.
    from polebench.schema.arm_options import ArmOptions
    from polebench.schema.study import TaskOptions
    from polebench.tasks.files.robot import is_robot

    options = TaskOptions.parse(given(flags), "")
    if is_robot(file):
        facts = _arm_facts(file, options, at)
    elif at or set(options.given()) & set(ArmOptions.model_fields):
        raise InputError(f"{file} is not a robot; leave out the options that are for arms")
    else:
        facts = _data_facts(Path(file), options)
    if as_json:
        print(json.dumps(facts, allow_nan=False))
        return
    for name, value in facts.items():
        lines = value if name in ("limits", "jacobian", "rotation", "notes") else [value]
        for index, line in enumerate(lines):
            print(f"{'' if index else name:14}{printable(_text(line))}")


def _arm_facts(file: str, options: "TaskOptions", at: str | None) -> dict[str, Any]:
    """Return what was read from a robot; `at` holds joint values at which to give its pose."""
    import numpy as np

    from polebench.tasks.files.robot import open_arm

    arm, reading = open_arm(file, options)
    for warning in filter(None, [*reading.warnings, arm.rank_problem()]):
        print(f"warning: {printable(warning)}", file=sys.stderr)
    chain = arm.chain
    limits = zip(chain.lower.tolist(), chain.upper.tolist(), chain.continuous, strict=True)
    facts = {
        "base": chain.base,
        "tip": chain.tip,
        "joints": list(chain.joint_names),
        "limits": [None if free else [lower, upper] for lower, upper, free in limits],
        "task_rows": list(arm.rows),
        "length_scale": arm.length_scale,
    }
    if reading.notes:
        facts["notes"] = list(reading.notes)
    if at is None:
        return facts
    q = np.array([_joint_values(at, len(chain.joint_names))])
    position, rotation = chain.pose(q)
    found = {"position": position, "rotation": rotation, "jacobian": chain.jacobian(q)}
    return facts | {name: array[0].tolist() for name, array in found.items()}


def _joint_values(at: str, count: int) -> list[float]:
    try:
        values = [float(part) for part in at.split(",")]
    except ValueError:
        values = []
    if len(values) != count or not all(math.isfinite(v) and abs(v) < 1e9 for v in values):
        raise InputError(f"--at is {at!r}; give {count} numbers, one per joint, between commas")
    return values


def _data_facts(path: Path, options: "TaskOptions") -> dict[str, Any]:
    """Return what was read from a file of data."""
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


def _text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if value is None:
        return "continuous"
    return f"{value:.6g}" if isinstance(value, float) else str(value)
