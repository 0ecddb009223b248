"""The flags for robots, and what `inspect` shows of one."""

import math
import sys
from typing import TYPE_CHECKING, Any

from polebench.cli.flags import flag, together
from polebench.errors import InputError, printable

if TYPE_CHECKING:
    from polebench.schema.study import TaskOptions

reading_flags = together(
    flag("--base", "LINK", "URDF: the first link. Default: the root."),
    flag("--tip", "LINK", "URDF: the last link."),
    flag("--rows", "x,y,...", "Arm: the task rows, of x,y,z,rx,ry,rz."),
    flag("--length-scale", "X", "Arm: what lengths are divided by.", float),
)
study_flags = together(flag("--labels", "damped|exact", "Arm. Default: damped."))


def arm_facts(file: str, options: "TaskOptions", at: str | None) -> dict[str, Any]:
    """Return what was read from a robot; `at` holds joint values at which to give its pose."""
    import numpy as np  # Late, so that `--help` is quick.

    from polebench.tasks.robot_files import open_arm

    arm = open_arm(file, options)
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
