"""The signature of a task, from its record and a few of its rows."""

from typing import Any

from polebench.schema.arrays import Dataset
from polebench.schema.plan import Features, TaskInfo
from polebench.schema.signature import Shapes, Signature
from polebench.tasks.builtin.dose import LOG_DOSES
from polebench.tasks.restore import restore_task

_DOMAIN_NAMES: dict[str, tuple[Any, Any]] = {
    "resonator": (["ratio", "log10_q"], ["real", "imag"]),
    "dose": ([f"response{number}" for number in range(1, len(LOG_DOSES) + 1)], ["log10_ic50"]),
}


def shapes_of(info: TaskInfo, data: Dataset) -> Shapes:
    side = data.all_side()
    inputs, outputs = info.details.get("inputs"), info.details.get("targets")
    inputs, outputs = _DOMAIN_NAMES.get(info.kind, (inputs, outputs))
    joints, rows = info.details.get("joints"), info.details.get("rows")
    if isinstance(joints, list) and isinstance(rows, list):
        inputs, outputs = [*joints, *(f"d{row}" for row in rows)], [f"d{name}" for name in joints]
    return Shapes(
        inputs=_names(inputs, data.inputs.shape[1], "x"),
        outputs=_names(outputs, data.targets.shape[1], "y"),
        side={name: list(array.shape[1:]) for name, array in sorted(side.items())},
        computed_side=sorted(restore_task(info).side(data.inputs[:1], list(side))),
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
    if isinstance(known, list) and len(known) == count:
        return [str(name) for name in known]
    return [letter] if count == 1 else [f"{letter}{index}" for index in range(1, count + 1)]
