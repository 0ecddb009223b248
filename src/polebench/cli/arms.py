"""The flags for robots, and what `inspect` shows of one."""

import math
import sys
from typing import TYPE_CHECKING, Any

from polebench.cli.flags import flag, together
from polebench.errors import InputError, printable

if TYPE_CHECKING:
    from polebench.schema.study import TaskOptions

reading_flags = together(
    flag("--base", "LINK", "Robot file: the first link. Default: the root."),
    flag("--tip", "LINK", "Robot file: the last link, or an MJCF site."),
    flag("--xacro-arg", "NAME=VALUE", "Xacro: an argument; repeatable.", multiple=True),
    flag("--lock", "JOINT=VALUE", "Robot file: hold a joint still; repeatable.", multiple=True),
    flag("--joint-range", "JOINT=LOW,HIGH", "Robot file: set limits; repeatable.", multiple=True),
    flag("--length-unit", "m|mm", "Robot file: its unit. Default: m, unless the arm is huge."),
    flag("--rows", "x,y,...", "Arm: the task rows, of x,y,z,rx,ry,rz."),
    flag("--length-scale", "X", "Arm: what lengths are divided by.", float),
)
study_flags = together(
    flag("--labels", "damped|exact", "Arm. Default: damped."),
    flag("--damping", "X", "Arm: λ of the damped labels. Default: 0.01.", float),
    flag("--path", "FILE", "Arm: your own waypoints to follow, in joint values or tip poses."),
    flag("--start", "q1,q2,...", "Arm: the joint values at which a path of tip poses starts."),
    flag("--tolerance-mm", "X", "Arm: the error that a path may have. Default: 2.", float),
    flag("--tolerance-deg", "X", "Arm: the same for rotation. Default: 1.", float),
    flag("--latency-budget-ms", "X", "Arm: the time that one step may take.", float),
)


def arm_facts(file: str, options: "TaskOptions", at: str | None) -> dict[str, Any]:
    """Return what was read from a robot; `at` holds joint values at which to give its pose."""
    import numpy as np  # Late, so that `--help` is quick.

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
