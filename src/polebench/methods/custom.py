"""A user's `nn.Module` as a method."""

import inspect
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from polebench.errors import InputError
from polebench.methods.base import LEARNING_RATE, Method, Settings
from polebench.methods.batch import Batch, apply_drive
from polebench.schema.plan import Range
from polebench.scm import Decoded

MODULE_INTERFACE = "a torch.nn.Module class that is built as Name(inputs, outputs, width)"


class ModuleMethod(Method):
    """Reads the optional attributes `name`, `space`, `side` and `inference_side` of the class."""

    def __init__(self, module: Any) -> None:
        if not (isinstance(module, type) and issubclass(module, nn.Module)):
            name = getattr(module, "__name__", f"an object of type {type(module).__name__}")
            raise InputError(f"{name} is not a method; give {MODULE_INTERFACE}")
        self.module = module
        self.id = self.name = str(getattr(module, "name", module.__name__))
        self.inference_side = _names(getattr(module, "inference_side", ()))
        self.side = tuple(dict.fromkeys(_names(getattr(module, "side", ())) + self.inference_side))
        if not isinstance(space := getattr(module, "space", {}), Mapping):
            raise InputError(f"{self.id}: space must be a dict of name: (default, low, high)")
        self.space = {name: self._range(name, bounds) for name, bounds in space.items()}
        self.built_with = _arguments(module.__init__, self.space)
        self.loss_settings = _arguments(getattr(module, "loss", lambda: None), self.space)
        try:
            inspect.signature(module).bind(1, 1, 1, **dict.fromkeys(self.built_with))
        except TypeError as error:
            raise InputError(f"{self.id} must be {MODULE_INTERFACE}: {error}") from None
        for name in sorted(set(self.space) - {*self.built_with, *self.loss_settings}):
            raise InputError(
                f"{self.id}: the search space has {name!r}, which is an argument of neither "
                "__init__ nor loss; add it to one of them"
            )

    def build(self, inputs: int, outputs: int, width: int, settings: Settings) -> "UserNetwork":
        given = {name: settings[name] for name in self.built_with}
        return UserNetwork(self, self.module(inputs, outputs, width, **given), outputs)

    def _range(self, name: str, bounds: Any) -> Range:
        place = f"{self.id}: space[{name!r}]"
        if name == LEARNING_RATE:
            raise InputError(f"{place}: all methods search the same learning rates; remove it")
        if not isinstance(bounds, tuple | list) or len(bounds) != len(Range.model_fields):
            raise InputError(f"{place} must be three positive numbers (default, low, high)")
        return Range.parse(dict(zip(Range.model_fields, bounds, strict=True)), place)


class UserNetwork(nn.Module):
    """The user's module on the common ground: it sees the features, and its answer the drive."""

    def __init__(self, method: ModuleMethod, module: nn.Module, outputs: int) -> None:
        super().__init__()
        self.method, self.module, self.outputs = method, module, outputs

    def forward(self, features: Tensor, drive: Tensor, side: Mapping[str, Tensor]) -> Decoded:
        emitted = self.module(features, **{k: side[k] for k in self.method.inference_side})
        matrix, invalid = emitted if isinstance(emitted, tuple) else (emitted, None)
        self._check("answer", matrix, (len(features), self.outputs), "(batch, outputs)")
        value = apply_drive(matrix, drive)
        if invalid is None:
            return Decoded(value, torch.ones_like(value[:, 0], dtype=torch.bool))
        self._check("invalid mask", invalid, (len(features),), "(batch,)")
        return Decoded(value, ~invalid.bool())

    def loss(self, batch: Batch, settings: Mapping[str, Tensor]) -> Tensor:
        value = self(batch.features, batch.drive, batch.side).value
        own = getattr(self.module, "loss", None)
        if own is None:
            return batch.error(value)
        loss = own(value, batch, **settings)
        self._check("loss", loss, (), "one number")
        return loss

    def _check(self, what: str, given: object, shape: tuple[int, ...], meaning: str) -> None:
        if not isinstance(given, Tensor) or given.shape != shape:
            found = tuple(given.shape) if isinstance(given, Tensor) else type(given).__name__
            raise InputError(
                f"{self.method.id}: its {what} must be a tensor of shape {shape}, "
                f"that is {meaning}, not {found}"
            )


def _names(given: str | tuple[str, ...]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def _arguments(function: Any, space: Mapping[str, Range]) -> list[str]:
    return [name for name in space if name in inspect.signature(function).parameters]
