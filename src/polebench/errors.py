"""The error that users see, and helpers that write its messages."""

import difflib
import importlib
import re
import sysconfig
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

_FOLDERS = re.compile(
    r"(?P<address>\bhttps?://\S+)"
    r"|(?<![\w)\]])(?:[A-Za-z]:)?(?:[\\/]+[^\\/\s'\"]+)+[\\/]+(?=[^\\/\s])"
)
_LONGEST_MESSAGE = 300


class InputError(ValueError):
    """Bad input. The message is one line that names the file, the place and how to fix it."""


@contextmanager
def errors_at(place: str) -> Iterator[None]:
    """Put `place`, such as a file name or "line 7", in front of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}" if place else str(error)) from error


def abridged(names: Sequence[str], most: int) -> str:
    """Return the first `most` names between commas, and an ellipsis if there are more."""
    return ", ".join(names[:most]) + (", …" if len(names) > most else "")


def choices(given: str, valid: Iterable[str], most: int = 14) -> str:
    """Return the end of an error about an unknown name: the closest match, and the valid names."""
    names = list(valid)
    folded = {name.casefold(): name for name in names}
    near = difflib.get_close_matches(given.casefold(), folded, n=1)
    hint = f"Did you mean {folded[near[0]]!r}? " if near else ""
    return f"{hint}Choose from: {abridged(names, most)}."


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
    """Describe an exception in one line, with its place in the user's code but no folder names."""
    text = str(error).replace(home, "~") if len(home := str(Path.home())) > 1 else str(error)
    message = _FOLDERS.sub(lambda found: found["address"] or "", " ".join(text.split()))
    if len(message) > _LONGEST_MESSAGE:  # It is cut between words, so an address stays whole.
        message = message[:_LONGEST_MESSAGE] + message[_LONGEST_MESSAGE:].partition(" ")[0][:200]
    own = [
        frame for frame in traceback.extract_tb(error.__traceback__) if _is_users(frame.filename)
    ]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    if isinstance(error, InputError):
        return message if ", line " in message else message + place
    return f"{type(error).__name__}: {message}{place}"


def _is_users(file: str) -> bool:
    """Return whether a frame is in the user's own code, and not in a library or generated code."""
    libraries = (Path(__file__).parent, Path(sysconfig.get_path("stdlib")))
    if file.startswith("<") or {"site-packages", "dist-packages"} & set(Path(file).parts):
        return False
    return not any(map(Path(file).is_relative_to, libraries))


def printable(text: str) -> str:
    """Return the text on one line, without control codes that a terminal would act on."""
    return "".join(character if character.isprintable() else " " for character in text)
