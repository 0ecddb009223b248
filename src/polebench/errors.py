"""The error that users see, and helpers that word it."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message is one line that names the file, the place and the cure."""


def choices(given: str, valid: Iterable[str], most: int = 14) -> str:
    """The end of an error about an unknown name: the nearest valid one, then the others."""
    names = list(valid)
    folded = {name.casefold(): name for name in names}
    near = difflib.get_close_matches(given.casefold(), folded, n=1)
    listed = ", ".join(names[:most]) + (", …" if len(names) > most else "")
    return (f"Did you mean {folded[near[0]]!r}? " if near else "") + f"Choose from: {listed}."


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the {extra!r} extra: in a clone of polebench, "
            f'run pip install ".[{extra}]"'
        ) from error
