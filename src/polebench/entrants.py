"""Turning the id, file or class of a built-in or a user's method into a `Method`."""

import functools
import importlib
import inspect
import re
from dataclasses import dataclass
from pathlib import Path

from torch import nn

from polebench.errors import InputError, choices
from polebench.methods.builtin import BUILTIN
from polebench.methods.contract import Method
from polebench.methods.estimator import EstimatorMethod
from polebench.methods.formula import Formula, FormulaMethod
from polebench.methods.head import Head
from polebench.methods.usercode.loading import (
    UserCode,
    entry_points,
    file_code,
    load_entry_point,
    object_code,
)
from polebench.methods.usercode.sources import Sources, fingerprint, imported_packages
from polebench.neural.heads import HeadMethod
from polebench.neural.modules import MODULE_INTERFACE, ModuleMethod

_BUILTIN_IMPORT = re.compile(r"^from (polebench\.methods\.builtin\.\w+) import", re.MULTILINE)


@dataclass(frozen=True)
class Entrant:
    """A method that takes part in a study. Workers load a user's method from `code`."""

    method: Method
    code: UserCode | None = None

    @property
    def source_digest(self) -> str:
        if self.code:
            return self.code.fingerprint
        return fingerprint(_builtin_sources(self.method.source))

    @property
    def packages(self) -> set[str]:
        """The top-level modules that the method's source imports."""
        if self.code:
            return self.code.packages
        return imported_packages(_builtin_sources(self.method.source))


def adapt(source: object, id: str | None = None) -> Method:
    """Return a class as a `Method`. This is the only place that asks what kind of class it is."""
    if isinstance(source, type):
        if issubclass(source, Head):
            return HeadMethod(source, id)
        if issubclass(source, Formula):
            return FormulaMethod(source, id)
        if issubclass(source, nn.Module):
            return ModuleMethod(source, id)
        if hasattr(source, "fit") and hasattr(source, "predict"):
            return EstimatorMethod(source, id)
    name = getattr(source, "__name__", f"an object of type {type(source).__name__}")
    raise InputError(
        f"{name} is not a method; give {MODULE_INTERFACE}, a subclass of polebench.methods.Head, "
        "or a class with fit(X, y) and predict(X)"
    )


def enter(given: object) -> Entrant:
    """Return the method for an id, an entry point, `file.py:Name` or a class."""
    if not isinstance(given, str):
        method = adapt(given)
        return Entrant(method, object_code(method.source))
    if given in BUILTIN:
        return Entrant(adapt(BUILTIN[given], given))
    if code := file_code(given):
        return Entrant(adapt(code.load()), code)
    if given in (installed := entry_points("methods")):
        return enter(load_entry_point(installed[given]))
    raise InputError(f"There is no method {given!r}. {choices(given, [*BUILTIN, *installed])}")


@functools.cache
def _builtin_sources(source: type) -> Sources:
    """Return the files of a built-in class and its bases, and of the built-ins that they import."""
    waiting = [
        base.__module__ for base in source.__mro__ if base.__module__.startswith("polebench.")
    ]
    found: Sources = {}
    while waiting:
        file = Path(inspect.getfile(importlib.import_module(waiting.pop())))
        if file.name not in found:
            found[file.name] = file.read_bytes()
            waiting += _BUILTIN_IMPORT.findall(found[file.name].decode())
    return found
