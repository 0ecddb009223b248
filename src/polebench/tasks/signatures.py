"""Building a task's `Signature` from its record and a few of its rows."""

from polebench.schema.arrays import Dataset
from polebench.schema.plan import Features, TaskInfo
from polebench.schema.signature import Shapes, Signature
from polebench.tasks.catalog import restore_task


def shapes_of(info: TaskInfo, data: Dataset) -> Shapes:
    task, side = restore_task(info), data.all_side()
    inputs, outputs = task.column_names()
    return Shapes(
        inputs=_names(inputs or info.details.get("inputs"), data.inputs.shape[1], "x"),
        outputs=_names(outputs or info.details.get("targets"), data.targets.shape[1], "y"),
        side={name: list(array.shape[1:]) for name, array in sorted(side.items())},
        computed_side=sorted(task.side(data.inputs[:1], list(side))),
    )


def signature_of(info: TaskInfo, features: Features, shapes: Shapes) -> Signature:
    return Signature(
        kind=info.kind,
        inputs=shapes.inputs,
        outputs=shapes.outputs,
        drive=len(features.drive),
        side=shapes.side,
        computed_side=shapes.computed_side,
        true_poles=info.true_poles,
        details=info.details,
        standardised=features.plain,
        angles=features.angles,
    )


def _names(known: object, count: int, letter: str) -> list[str]:
    """Return the task's own names for `count` columns if it has them, and else numbered ones."""
    if isinstance(known, list | tuple) and len(known) == count:
        return [str(name) for name in known]
    return [letter] if count == 1 else [f"{letter}{index}" for index in range(1, count + 1)]
