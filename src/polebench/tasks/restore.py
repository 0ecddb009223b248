"""A task from its record: enough to roll out and to score, with no file and no user's code."""

from polebench import robots
from polebench.schema.plan import TaskInfo
from polebench.tasks.arm import ArmTask
from polebench.tasks.base import Task


def restore_task(info: TaskInfo) -> Task:
    """The task, without its data. A user's task comes back without its own metrics."""
    task = Task()
    if info.kind == ArmTask.kind:
        task = ArmTask(info.name, robots.Arm.from_dict(info.details.get("arm")))
    task.edges = info.edges
    return task
