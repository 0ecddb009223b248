"""From the methods that a user names to the rows of a study."""

import functools
import inspect
from dataclasses import dataclass
from pathlib import Path

from polebench.errors import InputError, choices
from polebench.methods import BUILTIN
from polebench.methods.base import Method
from polebench.methods.custom import ModuleMethod
from polebench.schema.plan import Row, Training
from polebench.schema.study import Refusal, Variant
from polebench.usercode.loading import (
    UserCode,
    entry_points,
    file_code,
    load_entry_point,
    object_code,
)
from polebench.usercode.sources import digest


@dataclass(frozen=True)
class Provided:
    """A method, with the code to send to workers if it is the user's."""

    method: Method
    code: UserCode | None = None

    @property
    def source_digest(self) -> str:
        return digest(self.code.sources) if self.code else _builtin_digest(self.method)


def provide(given: object) -> Provided:
    """The method for an id, an entry point, `file.py:Name` or a class."""
    if not isinstance(given, str):
        method = ModuleMethod(given)
        return Provided(method, object_code(method.module))
    if given in BUILTIN:
        return Provided(BUILTIN[given])
    if code := file_code(given):
        return Provided(ModuleMethod(code.load()), code)
    if given in (installed := entry_points("methods")):
        return provide(load_entry_point(installed[given]))
    raise InputError(f"There is no method {given!r}. {choices(given, [*BUILTIN, *installed])}")


def make_row(
    provided: Provided, training: Training, refusal: Refusal | None, variant: Variant | None = None
) -> Row:
    method = provided.method
    learned = method.kind != "analytic"
    asked = variant or Variant.parse({"label": method.id, "method": ""}, f"method {method.id!r}")
    space = method.search_space() if learned else {}
    _check_settings(asked, method, [*space, *method.constants])
    if asked.refusal and not method.has_confidence:
        raise InputError(f"variant {asked.label!r}: {method.id} has no confidence to refuse by")
    tied_to_distance = method.has_denominator and training.distance_weight
    budget = {
        "parameters": (asked.parameters or training.parameters) * method.size_factor,
        "steps": asked.steps or training.steps,
        "trials": asked.trials or training.trials,
    }
    fields = {
        "label": asked.label,
        "method": method.id,
        "name": variant.label if variant else method.name,
        "kind": method.kind,
        "role": "ablation" if variant else "method",
        "custom": provided.code is not None,
        "source_digest": provided.source_digest,
        "space": {name: bounds for name, bounds in space.items() if name not in asked.settings},
        "fixed": {**method.constants, **asked.settings},
        "side": list(method.side or (["distance"] if tied_to_distance else [])),
        "inference_side": list(method.inference_side),
        "refusal": (asked.refusal or refusal) if method.has_confidence else None,
        "outside_r3": method.outside_r3,
    }
    return Row.parse(fields | (budget if learned else {}), f"method {asked.label!r}")


def _check_settings(variant: Variant, method: Method, known: list[str]) -> None:
    for name, value in variant.settings.items():
        place = f"variant {variant.label!r}"
        if name not in known:
            raise InputError(
                f"{place}: {method.id} has no setting {name!r}. {choices(name, known)}"
            )
        if value < 0 or not (value or name.endswith("_weight")):
            raise InputError(f"{place}: {name} is {value}; it must be positive, or a weight of 0")
    if method.kind == "analytic" and (variant.steps or variant.trials or variant.parameters):
        raise InputError(
            f"variant {variant.label!r}: {method.id} does not train; give it no budget"
        )


@functools.cache
def _builtin_digest(method: Method) -> str:
    bases = [base for base in type(method).__mro__ if issubclass(base, Method)]
    files = {Path(inspect.getfile(base)) for base in bases}
    return digest({file.name: file.read_bytes() for file in files})
