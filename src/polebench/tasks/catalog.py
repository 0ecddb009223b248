"""From what a user names, a built-in task or a file, to the task."""

from collections.abc import Callable
from pathlib import Path

from polebench import robots
from polebench.errors import InputError, choices
from polebench.readers.table import TABLE_SUFFIXES
from polebench.readers.touchstone import is_touchstone
from polebench.schema.study import TaskOptions
from polebench.tasks.arm import ArmTask
from polebench.tasks.base import Task
from polebench.tasks.dose import DoseTask
from polebench.tasks.peer import PeerTask
from polebench.tasks.resonator import ResonatorTask
from polebench.tasks.table import TableTask
from polebench.tasks.touchstone import TouchstoneTask

DOMAINS: dict[str, Callable[[], Task]] = {"resonator": ResonatorTask, "dose": DoseTask}
BUILTIN_TASKS = (*robots.BUILTIN_ARMS, *DOMAINS)
ROBOT_SUFFIXES = (".urdf", ".xacro", ".xml")


def open_task(name: str, options: TaskOptions) -> Task:
    if is_robot(name):
        arm = open_arm(name, options)
        if problem := arm.rank_problem():
            raise InputError(f"{problem} (--rows)")
        return ArmTask(Path(name).stem, arm, options.labels or "damped")
    if name in DOMAINS:
        return DOMAINS[name]()
    path = Path(name)
    if path.suffix.lower() in TABLE_SUFFIXES:
        return TableTask(path, options)
    if is_touchstone(path):
        return TouchstoneTask(path, options)
    if path.suffix.lower() == ".json":
        return PeerTask(path)
    kinds = ", ".join([".urdf", *TABLE_SUFFIXES, ".sNp", ".json", ".toml"])
    if path.suffix:
        raise InputError(f"{name}: polebench does not read this kind of file; it reads {kinds}")
    raise InputError(f"There is no task {name!r}. {choices(name, BUILTIN_TASKS)} Or name a file.")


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


def check_options(task: Task, options: TaskOptions) -> None:
    """An option that does not apply is an error, so that nobody believes it had an effect."""
    for name in options.given():
        if name not in task.options:
            takes = ", ".join(task.options) or "none"
            raise InputError(
                f"the option {name!r} does not apply to {task.name}, so leave it out; "
                f"its options are: {takes}"
            )
