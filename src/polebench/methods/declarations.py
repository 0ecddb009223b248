"""Reading the optional class attributes of a method, such as `space` or `name`."""

import difflib
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from polebench.errors import InputError
from polebench.schema.settings import is_number

_OTHER_WORDS = {
    "configure_optimizers": "optimizer",
    "criterion": "loss",
    "hyperparameters": "space",
    "loss_fn": "loss",
    "lr": "learning_rate",
    "raw": "raw_inputs",
    "search_space": "space",
}
_LIBRARIES = ("builtins", "polebench", "sklearn", "torch")
_FORMS: list[tuple[Any, str, Callable[[object], bool]]] = [
    (bool, "True or False", lambda value: isinstance(value, bool)),
    (int, "a whole number", lambda value: is_number(value) and isinstance(value, int)),
    (float, "a number", is_number),
    (str, "text", lambda value: isinstance(value, str)),
    (dict, "a dict", lambda value: isinstance(value, Mapping)),
    (tuple, "a tuple of names", lambda value: isinstance(value, str | tuple | list | set)),
]


def declared(source: type, attribute: str, default: Any, owner: str) -> Any:
    """Return an attribute of the class, which must be of the same type as its default."""
    value = getattr(source, attribute, None)
    if value is None:
        return default
    for kind, form, fits in _FORMS:
        if type(default) is kind and not fits(value):
            raise InputError(f"{owner}: {attribute} must be {form}, not {value!r:.40}")
    return value


def names(*given: str | Iterable[str]) -> tuple[str, ...]:
    """Return the names in order, without duplicates. A single string counts as one name."""
    groups = ([each] if isinstance(each, str) else each for each in given)
    return tuple(dict.fromkeys(name for group in groups for name in group))


def arguments(function: Callable[..., Any], offered: Iterable[str]) -> list[str]:
    """Return the offered names that are parameters of the function."""
    return [name for name in offered if name in inspect.signature(function).parameters]


def misspellings(source: type, understood: Sequence[str], owner: str) -> Iterator[str]:
    """Yield a notice for each ignored attribute that looks like a misspelling of a known one."""
    own = [base for base in source.__mro__ if base.__module__.split(".")[0] not in _LIBRARIES]
    for attribute in dict.fromkeys(name for base in own for name in vars(base)):
        if attribute in understood or attribute.startswith("_"):
            continue
        word = _OTHER_WORDS.get(attribute, attribute.lower())
        for meant in difflib.get_close_matches(word, understood, n=1, cutoff=0.85):
            if attribute not in _OTHER_WORDS or not hasattr(source, meant):
                yield f"{owner}: its attribute {attribute!r} is ignored. Did you mean {meant!r}?"
