"""`polebench inspect`: what was read, before hours are spent on it."""

import json
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np

from polebench import robots
from polebench.errors import InputError, printable
from polebench.readers.peer import FIELDS, read_peer_dataset
from polebench.readers.table import read_table
from polebench.readers.touchstone import is_touchstone, read_touchstone
from polebench.schema.study import TaskOptions
from polebench.tasks.catalog import is_robot, open_arm
from polebench.tasks.touchstone import entry_names


def show(file: str, given: dict[str, Any], at: str | None, as_json: bool) -> None:
    options = TaskOptions.parse(given, "")
    if is_robot(file):
        facts = _arm_facts(open_arm(file, options), at)
    elif at or set(options.given()) - {"decimal"}:
        raise InputError(f"{file} is not a robot; leave out the options that are for arms")
    else:
        facts = _data_facts(Path(file), options.decimal)
    if as_json:
        print(json.dumps(facts, allow_nan=False))
        return
    for name, value in facts.items():
        lines = value if name in ("limits", "jacobian", "rotation", "notes") else [value]
        for index, line in enumerate(lines):
            print(f"{'' if index else name:14}{printable(_text(line))}")


def _arm_facts(arm: robots.Arm, at: str | None) -> dict[str, Any]:
    if problem := arm.rank_problem():
        print(f"warning: {printable(problem)}", file=sys.stderr)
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
    if at is None:
        return facts
    q = _joint_values(at, len(chain.joint_names))
    position, rotation = chain.pose(q)
    found = {"position": position, "rotation": rotation, "jacobian": chain.jacobian(q)}
    return facts | {name: array[0].tolist() for name, array in found.items()}


def _joint_values(at: str, count: int) -> np.ndarray:
    try:
        values = [float(part) for part in at.split(",")]
    except ValueError:
        values = []
    if len(values) != count or not all(math.isfinite(v) and abs(v) < 1e9 for v in values):
        raise InputError(f"--at is {at!r}; give {count} numbers, one per joint, between commas")
    return np.array([values])


def _data_facts(path: Path, decimal: str | None) -> dict[str, Any]:
    if is_touchstone(path):
        scattering = read_touchstone(path).scattering
        return {
            "rows": len(scattering),
            "columns": ["frequency", *entry_names(scattering.shape[1])],
        }
    if path.suffix.lower() == ".json":
        peer = read_peer_dataset(path)
        return {"rows": len(peer.joints), "columns": list(FIELDS), "train_rows": peer.train_count}
    table = read_table(path, decimal)
    return {"rows": table.rows, "columns": table.columns} | (
        {"notes": list(table.notes)} if table.notes else {}
    )


def _text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if value is None:
        return "continuous"
    return f"{value:.6g}" if isinstance(value, float) else str(value)
