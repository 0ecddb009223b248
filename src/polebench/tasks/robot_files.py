"""From the name of a built-in arm or a robot file to its task."""

from pathlib import Path

from polebench import robots
from polebench.errors import InputError
from polebench.schema.study import TaskOptions
from polebench.tasks.arm import ArmTask

ROBOT_SUFFIXES = (".urdf", ".xacro", ".xml")


def open_arm_task(name: str, options: TaskOptions) -> ArmTask:
    arm = open_arm(name, options)
    if problem := arm.rank_problem():
        raise InputError(f"{problem} (--rows)")
    return ArmTask(Path(name).stem, arm, options.labels or "damped")


def is_robot(name: str) -> bool:
    return name in robots.BUILTIN_ARMS or Path(name).suffix.lower() in ROBOT_SUFFIXES


def open_arm(name: str, options: TaskOptions) -> robots.Arm:
    rows = options.rows and [row.strip() for entry in options.rows for row in entry.split(",")]
    if name not in robots.BUILTIN_ARMS:
        chain = robots.read_urdf(Path(name), options.base, options.tip)
        return robots.make_arm(chain, rows, options.length_scale)
    if options.base or options.tip:
        raise InputError(f"{name} is one chain; --base and --tip are for URDF files")
    unit_links = 1.0 if name.startswith("planar") else None
    return robots.make_arm(robots.builtin_chain(name), rows, options.length_scale or unit_links)
