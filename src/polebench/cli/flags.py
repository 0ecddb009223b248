"""Short ways to declare the flags of a command."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

FAILED = 1
"""The exit status when a check or a cell failed."""

Flag = Callable[[Any], Any]


def flag(name: str, metavar: str, text: str, kind: Any = str, **more: Any) -> Flag:
    return click.option(name, metavar=metavar, help=text, type=kind, **more)


def count(name: str, text: str) -> Flag:
    return flag(name, "N", text, int)


def together(*flags: Flag) -> Flag:
    """Return one decorator that adds all the flags, in the order given."""

    def decorate(command: Any) -> Any:
        for each in reversed(flags):
            command = each(command)
        return command

    return decorate


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """Return the flags that the user set."""
    return {name: value for name, value in flags.items() if value is not None and value != ()}


folder_argument = click.argument("folder", metavar="DIR", type=Path)
workers_flag = count("--workers", "Processes to run. Default: one per core, up to 8.")
