"""A task from its record: enough to roll out and to score, with no file and no user's code."""

from polebench import robots
from polebench.errors import InputError
from polebench.schema.arrays import Dataset, Prediction
from polebench.schema.plan import TaskInfo
from polebench.schema.study import TaskOptions
from polebench.tasks.base import Task
from polebench.tasks.builtin.arm import ArmTask
from polebench.tasks.catalog import DOMAINS, open_task
from polebench.tasks.files.touchstone import TouchstoneTask


class _RecordedTask(Task):
    def metrics(self, data: Dataset, prediction: Prediction) -> dict[str, float | None]:
        return TouchstoneTask.metrics(data, prediction) if self.kind == TouchstoneTask.kind else {}


def restore_task(info: TaskInfo) -> Task:
    """The task, without its data. A user's task comes back without its own metrics."""
    task: Task = _RecordedTask()
    if info.kind in DOMAINS:
        task = open_task(info.kind, recorded_options(info))
    elif info.kind == ArmTask.kind:
        try:
            task = ArmTask(info.name, robots.Arm.from_dict(info.details.get("arm")))
        except InputError as error:
            raise InputError(f"study.json, task.details.arm: {error}") from error
    task.kind, task.edges = info.kind, info.edges
    return task


def recorded_options(info: TaskInfo) -> TaskOptions:
    return TaskOptions.parse(info.options or {}, "study.json, task.options")
