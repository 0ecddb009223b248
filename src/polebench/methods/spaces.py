"""The kinds of hyperparameter that a method's `space` can hold."""

from collections.abc import Mapping
from typing import NamedTuple

from polebench.errors import InputError
from polebench.schema.settings import LEARNING_RATE, Options, Range, Space, Value


class Log(NamedTuple):
    """A positive number, drawn log-uniformly. A plain tuple of three numbers means the same."""

    default: float
    low: float
    high: float


class Linear(NamedTuple):
    """A number, drawn uniformly between its bounds."""

    default: float
    low: float
    high: float


class Integer(NamedTuple):
    """A whole number from `low` to `high`, both included; with `log`, on a logarithmic scale."""

    default: int
    low: int
    high: int
    log: bool = False


class Choice:
    """One of several strings, numbers or booleans. The first is the default."""

    def __init__(self, *options: Value) -> None:
        self.options = options


def read_space(given: object, owner: str) -> Space:
    """Validate a declared `space`, and convert it to the form that the record stores.

    `owner` is the name of the method in error messages.
    """
    if not isinstance(given, Mapping):
        raise InputError(f"{owner}: space must be a dict of name: (default, low, high)")
    if LEARNING_RATE in given:
        raise InputError(
            f"{owner}: all methods search the same learning rates, those of "
            f"ground.learning_rates; remove {LEARNING_RATE!r} from its space, or rename it"
        )
    return {name: _read(setting, f"{owner}: space[{name!r}]") for name, setting in given.items()}


def _read(setting: object, place: str) -> Range | Options:
    if isinstance(setting, Choice):
        if not all(isinstance(option, Value) for option in setting.options):
            raise InputError(f"{place}: a Choice holds words or numbers; look objects up by name")
        return Options.parse({"options": list(setting.options)}, place)
    if isinstance(setting, Integer):
        form = {"scale": "log" if setting.log else "linear", "integer": True}
    elif isinstance(setting, tuple | list) and len(setting) == len(Log._fields):
        form = {"scale": "linear" if isinstance(setting, Linear) else "log"}
    else:
        raise InputError(
            f"{place} must be three positive numbers (default, low, high), or a Log, Linear, "
            "Integer or Choice of polebench.methods"
        )
    return Range.parse(dict(zip(Log._fields, setting, strict=False)) | form, place)
