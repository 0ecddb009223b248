"""Checking a record's description of its task against what the task itself says."""

from polebench.audit.findings import Problems, differences
from polebench.schema.plan import TaskInfo
from polebench.tasks.base import Task
from polebench.tasks.catalog import recorded_options
from polebench.tasks.sampling import Sampling

_COMPARED = {"kind", "distance_name", "edges", "true_poles", "fallback", "split"}


def check_description(info: TaskInfo, task: Task) -> Problems:
    """Yield each difference. The record may say more than the task, as it had the task's file."""
    sampling = Sampling.resolve(task, recorded_options(info))
    for name in ("gap", "noise"):
        yield from differences(getattr(info, name), getattr(sampling, name), f"task/{name}")
    own = task.info()
    recorded, expected = info.identity(), own.identity()
    # An arm from a file is rebuilt from its record, so there is nothing to compare it with.
    details = [name for name in own.details if info.builtin or name != "arm"]
    stated, found = (
        {name: fields[name] for name in _COMPARED}
        | {"details": {name: fields["details"].get(name) for name in details}}
        for fields in (recorded, expected)
    )
    yield from differences(stated, found, "task")
    yield from (
        f"the task's note is missing: {note}" for note in own.notes if note not in info.notes
    )
    if bool(info.digest) != bool(task.fixed_size):
        yield f"the task's data is {'fixed' if task.fixed_size else 'drawn'}, unlike its record"
