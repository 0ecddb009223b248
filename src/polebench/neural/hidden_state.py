"""Noticing state that a network changes outside PyTorch's sight.

An engine that runs a network's Python code once, or once for all trials, would freeze such state.
"""

import random
import sys
from collections.abc import Callable, Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from torch import Tensor, nn

_DEPTH = 4
_REGISTRIES = ("_buffers", "_parameters")


class HiddenState:
    """What a network keeps in its attributes at one moment, and which tensors it has registered."""

    def __init__(self, network: nn.Module) -> None:
        self.network = network
        self._objects: list[object] = []
        """Holding them keeps their identities from being given to others."""
        self._before = dict(self._attributes())

    def changed(self) -> str | None:
        """Return the name of an attribute that has been set or changed since, if there is one."""
        for (path, name), now in self._attributes():
            if now != self._before.get((path, name)):
                return name
        return None

    def _attributes(self) -> Iterator[tuple[tuple[str, str], object]]:
        for path, module in self.network.named_modules():
            own = {name: value for name, value in vars(module).items() if name not in _REGISTRIES}
            for name, value in {**own, **module._buffers, **module._parameters}.items():
                yield (path, name), [self._summary(value, _DEPTH)]

    def _summary(self, value: object, depth: int) -> object:
        """Return something that is equal at two moments only if the value has not changed."""
        self._objects.append(value)
        if isinstance(value, bool | int | float | complex | str | None):
            return repr(value)
        if isinstance(value, Tensor):
            return id(value), _address(value)
        if isinstance(value, np.ndarray):
            return value.tobytes()
        if isinstance(value, np.random.Generator):
            return repr(value.bit_generator.state)
        if isinstance(value, np.random.RandomState):
            return repr(value.get_state())
        if isinstance(value, random.Random):
            return value.getstate()
        if not depth or isinstance(value, nn.Module | type | FunctionType | ModuleType):
            return id(value)
        if isinstance(value, list | tuple | set):
            return [self._summary(each, depth - 1) for each in value]
        parts = value if isinstance(value, Mapping) else getattr(value, "__dict__", {})
        return id(value), [(key, self._summary(each, depth - 1)) for key, each in parts.items()]


class GlobalDraws:
    """The state of Python's and numpy's global generators at one moment."""

    def __init__(self) -> None:
        self._python, self._numpy = random.getstate(), _numpy_state()

    def were_made_by(self, step: Callable[[], object]) -> bool:
        """Return whether a step that has run since draws from either. It may be run again."""
        if _numpy_state() != self._numpy:
            return True
        if random.getstate() == self._python:
            return False
        # In a Dask worker other threads draw from Python's too, so this one's calls are watched.
        called, profiler = [], sys.getprofile()
        sys.setprofile(
            lambda frame, event, callee: called.append(getattr(callee, "__self__", None))
        )
        try:
            step()
        finally:
            sys.setprofile(profiler)
        return any(isinstance(owner, random.Random) for owner in called)


def _numpy_state() -> bytes:
    state: Any = np.random.get_state(legacy=False)["state"]
    return b"".join(np.asarray(part).tobytes() for part in state.values())


def _address(tensor: Tensor) -> int | None:
    try:
        return tensor.data_ptr()
    except RuntimeError:  # One that escaped from vmap has no memory.
        return None
