"""`polebench inspect`: what was read, before hours are spent on it."""

import json
from pathlib import Path
from typing import Any

import click

from polebench.cli import arms, tables
from polebench.cli.flags import flag, given
from polebench.errors import InputError, printable


@click.command()
@click.argument("file")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@arms.reading_flags
@flag("--at", "q1,q2,...", "Arm: joint values at which to give the pose and the Jacobian.")
@tables.reading_flags
def inspect(file: str, as_json: bool, at: str | None, **flags: Any) -> None:
    """Show what is read from a robot, a table or a Touchstone file."""
    from polebench.schema.arm_options import ArmOptions
    from polebench.schema.study import TaskOptions
    from polebench.tasks.files.robot import is_robot

    options = TaskOptions.parse(given(flags), "")
    if is_robot(file):
        facts = arms.arm_facts(file, options, at)
    elif at or set(options.given()) & set(ArmOptions.model_fields):
        raise InputError(f"{file} is not a robot; leave out the options that are for arms")
    else:
        facts = tables.data_facts(Path(file), options)
    if as_json:
        print(json.dumps(facts, allow_nan=False))
        return
    for name, value in facts.items():
        lines = value if name in ("limits", "jacobian", "rotation", "notes") else [value]
        for index, line in enumerate(lines):
            print(f"{'' if index else name:14}{printable(_text(line))}")


def _text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if value is None:
        return "continuous"
    return f"{value:.6g}" if isinstance(value, float) else str(value)
