"""A run's task, opened again through its own code, to see what follows from the study."""

import numpy as np

from polebench.audit.findings import Problems, differences
from polebench.schema.arrays import Dataset, Split
from polebench.schema.plan import TaskInfo
from polebench.schema.study import TaskOptions
from polebench.tasks.base import Task
from polebench.tasks.builtin.arm import ArmTask
from polebench.tasks.catalog import BUILTIN_TASKS, open_task
from polebench.tasks.files.measured import MeasuredTask
from polebench.tasks.files.table import TableTask
from polebench.tasks.files.table_notes import table_notes
from polebench.tasks.restore import recorded_options, restore_task
from polebench.tasks.sampling import Sampling
from polebench.tasks.splits import ORDERED, leading_split


class _PeerRows(Task):
    """The stored rows of a ZeroProofML file, which says how many of them train."""

    default_gap = ArmTask.default_gap

    def __init__(self, info: TaskInfo, data: Dataset) -> None:
        self.edges, self.fixed_size = info.edges, len(data)
        self._train_rows = int(str(info.details["train_rows"]))

    def split(self, data: Dataset, rng: np.random.Generator) -> Split:
        return leading_split(data, self.edges, self._train_rows, rng)


def reopen(info: TaskInfo, data: Dataset) -> Task | None:
    """Return the task from its record, with `data` in place of any file. None for a user's task."""
    options = recorded_options(info)
    if info.kind == Task.kind:
        return None
    if (name := info.builtin or info.kind) in BUILTIN_TASKS:
        return open_task(name, options)
    if isinstance(restored := restore_task(info), ArmTask):
        if info.digest:
            return _PeerRows(info, data)
        return ArmTask(info.name, restored.arm, str(info.details["labels"]), asked=options)
    return _measured(info, data.without_noise(), options)


def check_description(info: TaskInfo, task: Task) -> Problems:
    """Yield how a record differs from what its task says. It may say more, from the task's file."""
    sampling = Sampling.resolve(task, recorded_options(info))
    yield from differences({"gap": info.gap, "noise": info.noise}, vars(sampling), "task")
    if isinstance(task, _PeerRows):
        return
    own = task.info()
    compared = {"kind", "distance_name", "edges", "true_poles", "fallback", "split"}
    stated, found = info.model_dump(include=compared), own.model_dump(include=compared)
    # An arm from a file is made of these very details.
    details = [name for name in own.details if info.builtin or name != "arm"]
    stated["details"] = {name: info.details.get(name) for name in details}
    found["details"] = {name: own.details[name] for name in details}
    notes = own.notes
    if isinstance(task, MeasuredTask) and info.options is None:
        # Format 1 worded these otherwise, and did not record the options that they follow from.
        found["split"], notes = info.split, []
    yield from differences(stated, found, "task")
    yield from (f"the task's note is missing: {note}" for note in notes if note not in info.notes)
    if bool(info.digest) != bool(task.fixed_size):
        yield f"the task's data is {'fixed' if task.fixed_size else 'drawn'}, unlike its record"


def _measured(info: TaskInfo, data: Dataset, options: TaskOptions) -> Task:
    if info.options is None:
        options = TaskOptions(
            split="ordered" if info.split.startswith(ORDERED) else None,
            poles="true" if info.true_poles else "finite",
        )
    notes = list(table_notes(data, options)) if info.kind == TableTask.kind else []
    options = options.model_copy(update={"edges": options.edges or info.edges})
    task = MeasuredTask(info.name, data, options, {}, notes)
    task.kind, task.distance_name = info.kind, info.distance_name
    return task
