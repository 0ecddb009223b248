"""The error that users see, and helpers that word it."""

import difflib
import importlib
import re
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

_FOLDERS = re.compile(r"(?<![\w)\]])(?:[A-Za-z]:)?(?:[\\/]+[^\\/\s'\"]+)+[\\/]+(?=[^\\/\s])")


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


def describe(error: BaseException) -> str:
    """One line on an exception and its place in the user's code, with no folder names in it."""
    text = str(error).replace(home, "~") if len(home := str(Path.home())) > 1 else str(error)
    message = _FOLDERS.sub("", " ".join(text.split()))[:300]
    if isinstance(error, InputError):
        return message
    package = Path(__file__).parent
    own = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not {"site-packages", "<frozen"} & set(re.split(r"[\\/ ]", frame.filename))
        and not Path(frame.filename).is_relative_to(package)
    ]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {message}{place}"


def printable(text: str) -> str:
    """The text on one line, without the control codes that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in text)
