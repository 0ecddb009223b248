"""Open the task of a built-in arm or a robot file."""

from dataclasses import replace
from pathlib import Path

from polebench import robots
from polebench.errors import InputError
from polebench.schema.arm_options import ArmOptions
from polebench.tasks.builtin.arm import ArmTask
from polebench.tasks.files.waypoints import read_path

ROBOT_SUFFIXES = (".urdf", ".xacro", ".xml", ".mjcf")

_FILE_OPTIONS = ("base", "tip", "xacro_arg", "lock", "joint_range", "length_unit")
_MILLIMETRES = {"m": 1000.0, "mm": 1.0}
_LONGEST_IN_METRES = 100
"""An arm with a longer reach than this is assumed to have its lengths in millimetres."""


def is_robot(name: str) -> bool:
    return name in robots.BUILTIN_ARMS or Path(name).suffix.lower() in ROBOT_SUFFIXES


def open_arm_task(name: str, options: ArmOptions) -> ArmTask:
    """Return the inverse-kinematics task of an arm, with the user's `--path` if there is one."""
    arm, reading = open_arm(name, options)
    if problem := arm.rank_problem():
        raise InputError(f"{problem} (--rows)")
    if options.damping and options.labels == "exact":
        raise InputError("exact labels have no damping; leave out --damping or --labels exact")
    if options.start and options.path is None:
        raise InputError("--start is where a --path begins; give one, or leave it out")
    unit_mm = _MILLIMETRES[_length_unit(arm.chain, options)]
    own = None if options.path is None else read_path(options.path, arm, unit_mm, options.start)
    remarks = (*reading.warnings, *reading.notes, *(own.notes if own else ()))
    return ArmTask(
        Path(name).stem,
        arm,
        options.labels or "damped",
        asked=options,
        unit_mm=unit_mm,
        own_path=own,
        remarks=remarks,
    )


def open_arm(name: str, options: ArmOptions) -> tuple[robots.Arm, robots.Reading]:
    """Return the arm, and the notes and warnings from reading it."""
    rows = options.rows and [row.strip() for entry in options.rows for row in entry.split(",")]
    if name in robots.BUILTIN_ARMS:
        for option in _FILE_OPTIONS:
            if getattr(options, option):
                flag = option.replace("_", "-")
                raise InputError(f"{name} is built in; --{flag} is for robot files")
        reading = robots.Reading(robots.builtin_chain(name))
        unit_links = 1.0 if name.startswith("planar") else None
        return robots.make_arm(reading.chain, rows, options.length_scale or unit_links), reading

    locks, ranges = options.lock or {}, options.joint_range or {}
    selection = robots.Selection(options.base, options.tip, locks, ranges)
    reading = robots.read_robot(name, selection, options.xacro_arg)
    if options.length_unit is None and _length_unit(reading.chain, options) == "mm":
        note = (
            f"The arm is {reading.chain.size:,.0f} long, so its lengths are taken to be "
            "millimetres; --length-unit m says otherwise."
        )
        reading = replace(reading, notes=(*reading.notes, note))
    return robots.make_arm(reading.chain, rows, options.length_scale), reading


def _length_unit(chain: robots.Chain, options: ArmOptions) -> str:
    return options.length_unit or ("mm" if chain.size > _LONGEST_IN_METRES else "m")
