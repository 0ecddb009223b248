"""A task from its record: enough to roll out and to score, with no file and no user's code."""

from polebench import robots
from polebench.errors import InputError
from polebench.schema.arrays import Dataset, Prediction
from polebench.schema.plan import TaskInfo
from polebench.tasks.arm import ArmTask
from polebench.tasks.base import Task
from polebench.tasks.resonator import ResonatorTask
from polebench.tasks.touchstone import TouchstoneTask

_DOMAIN_METRICS = {task.kind: task.metrics for task in (ResonatorTask, TouchstoneTask)}


class _RecordedTask(Task):
    def metrics(self, data: Dataset, prediction: Prediction) -> dict[str, float | None]:
        return _DOMAIN_METRICS.get(self.kind, super().metrics)(data, prediction)


def restore_task(info: TaskInfo) -> Task:
    """The task, without its data. A user's task comes back without its own metrics."""
    task: Task = _RecordedTask()
    if info.kind == ArmTask.kind:
        try:
            task = ArmTask(info.name, robots.Arm.from_dict(info.details.get("arm")))
        except InputError as error:
            raise InputError(f"study.json, task.details.arm: {error}") from error
    task.kind, task.edges = info.kind, info.edges
    return task
