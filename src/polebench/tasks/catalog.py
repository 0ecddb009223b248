"""From what a user names, a built-in task or a file, to the task."""

from collections.abc import Callable
from pathlib import Path

from polebench import robots
from polebench.errors import InputError, choices
from polebench.readers.table import TABLE_SUFFIXES, is_table
from polebench.readers.touchstone import is_touchstone
from polebench.schema.study import TaskOptions
from polebench.tasks.base import Task
from polebench.tasks.dose import DoseTask
from polebench.tasks.peer import PeerTask
from polebench.tasks.resonator import ResonatorTask
from polebench.tasks.robot_files import ROBOT_SUFFIXES, is_robot, open_arm_task
from polebench.tasks.table import TableTask
from polebench.tasks.touchstone import TouchstoneTask

DOMAINS: dict[str, Callable[[], Task]] = {"resonator": ResonatorTask, "dose": DoseTask}
BUILTIN_TASKS = (*robots.BUILTIN_ARMS, *DOMAINS)


def open_task(name: str, options: TaskOptions) -> Task:
    if is_robot(name):
        return open_arm_task(name, options)
    if name in DOMAINS:
        return DOMAINS[name]()
    path = Path(name)
    if is_table(path):
        return TableTask(path, options)
    if is_touchstone(path):
        return TouchstoneTask(path, options)
    if path.suffix.lower() == ".json":
        return PeerTask(path)
    kinds = ", ".join([*ROBOT_SUFFIXES, *TABLE_SUFFIXES, ".sNp", ".json", ".toml"])
    if path.suffix:
        raise InputError(f"{name}: polebench does not read this kind of file; it reads {kinds}")
    raise InputError(f"There is no task {name!r}. {choices(name, BUILTIN_TASKS)} Or name a file.")


def check_options(task: Task, options: TaskOptions) -> None:
    """An option that does not apply is an error, so that nobody believes it had an effect."""
    for name in options.given():
        if name not in task.options:
            takes = ", ".join(task.options) or "none"
            raise InputError(
                f"the option {name!r} does not apply to {task.name}, so leave it out; "
                f"its options are: {takes}"
            )
