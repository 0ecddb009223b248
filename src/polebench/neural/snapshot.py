"""A snapshot of the Python state that some objects can reach, for detecting and undoing changes.

The snapshot follows references. From an object it reaches its attributes and its class. From a
class it reaches the class attributes and the methods, and from a function the globals that it
names, its closure and its default arguments. It does not enter the code of Python, of polebench, or
of the other `_LIBRARIES`.
"""

import contextlib
import itertools
import logging
import random
import sys
from abc import ABC
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

_LIBRARIES = sys.stdlib_module_names | {"numpy", "polebench", "pydantic", "scipy", "torch"}
_IMMUTABLE = (bool, int, float, complex, str, bytes, type(None))
_MOST_OBJECTS = 20_000
_MOST_NUMBERS = 1_000_000
"""An array with more numbers than this is assumed to be constant data, and is not copied."""
_ABSENT = object()

Reached = Iterator[tuple[str, Any]]
"""Objects that the snapshot reaches, each with the name that a notice would give it."""


class Snapshot:
    """The state that `roots` can reach, except the values of their parameters and buffers.

    Attributes:
        iterator: the name of an iterator that the roots reach, if any. An iterator's position
            cannot be saved.
        reaches_user_code: whether the roots reach any class or function that is not a library's.
    """

    def __init__(self, *roots: object) -> None:
        self.iterator: str | None = None
        self.reaches_user_code = False
        self._saved: list[tuple[str, Callable[[], Any], Any, Callable[[], object]]] = []
        self._namespaces: list[tuple[str, Any, set[str]]] = []
        modules = [root for root in roots if isinstance(root, nn.Module)]
        self._registered = {id(t) for one in modules for t in (*one.parameters(), *one.buffers())}
        seen: dict[int, object] = {}  # Holding an object keeps its id from being used again.
        waiting = deque(("itself", root) for root in roots)
        while waiting and len(seen) < _MOST_OBJECTS:
            name, value = waiting.popleft()
            if not isinstance(value, _IMMUTABLE) and id(value) not in seen:
                seen[id(value)] = value
                with contextlib.suppress(Exception):  # An object may refuse to be inspected.
                    waiting.extend(itertools.islice(self._visit(name, value), _MOST_OBJECTS))

    def changed(self) -> str | None:
        """Return the name of something that has changed since the snapshot, or None."""
        return next((name for name, _ in self._changes()), None)

    def restore(self) -> None:
        for _, undo in list(self._changes()):
            undo()

    def _changes(self) -> Iterator[tuple[str, Callable[[], object]]]:
        """Yield the name of each thing that has changed, and a function that undoes the change."""
        for kind, owner, keys in self._namespaces:
            for key in [key for key in _namespace(owner) if key not in keys]:
                yield f"{kind} {key!r}", partial(_assign, owner, key, _ABSENT)
        for name, read, before, undo in self._saved:
            if not _same(before, read()):
                yield name, undo

    def _save(self, name: str, read: Callable[[], Any], undo: Callable[[], object]) -> None:
        self._saved.append((name, read, read(), undo))

    def _visit(self, name: str, value: Any) -> Reached:
        """Save what one object holds, and yield the objects that it leads to."""
        if isinstance(value, type | FunctionType):
            yield from self._visit_code(value)
        elif isinstance(value, Iterator):
            self.iterator = self.iterator or name
        elif not isinstance(value, ModuleType | logging.Logger):
            self._save_numbers(name, value)
            yield from self._visit_attributes(name, value)
            yield from ((name, each) for each in (type(value), *_wrapped(value)))
            yield from self._visit_items(name, value)

    def _visit_code(self, code: type | FunctionType) -> Reached:
        if isinstance(code, type):
            yield from (("its base class", base) for base in code.__bases__)
            # A head that is made by calling `type` says that it comes from abc.
            if not _is_library(code.__module__) or (code.__module__ == "abc" and code is not ABC):
                self.reaches_user_code = True
                yield from self._variables("the class attribute", code)
            return
        # A library's function may be a decorator's, with the user's in its closure.
        for key, cell in zip(code.__code__.co_freevars, code.__closure__ or (), strict=True):
            yield self._slot(f"the closure variable {key!r}", cell, "cell_contents")
        if not _is_library(code.__globals__.get("__name__")):
            self.reaches_user_code = True
            yield from self._globals(code.__globals__, _names(code.__code__), set())
            yield from self._variables("the function attribute", code)
            yield f"a default argument of {code.__name__}", (code.__defaults__, code.__kwdefaults__)

    def _globals(self, namespace: Any, names: list[str], entered: set[int]) -> Reached:
        """Save the globals with these names. If one is a user's module, search it for them too."""
        entered.add(id(namespace))
        for name, value in self._variables("the global variable", namespace, names):
            yield name, value
            is_users = isinstance(value, ModuleType) and not _is_library(value.__name__)
            if is_users and id(vars(value)) not in entered:
                yield from self._globals(vars(value), names, entered)

    def _visit_attributes(self, name: str, value: Any) -> Reached:
        if isinstance(value, nn.Module):
            for namespace in (value._buffers, value._parameters, vars(value)):
                yield from self._variables("its attribute", namespace)
        elif isinstance(attributes := getattr(value, "__dict__", None), dict):
            yield name, attributes
        for base in type(value).__mro__:
            if not _is_library(base.__module__):
                slots = [k for k, v in vars(base).items() if isinstance(v, MemberDescriptorType)]
                yield from (self._slot(name, value, slot) for slot in slots)

    def _visit_items(self, name: str, value: Any) -> Reached:
        if isinstance(value, dict | list | deque | set | bytearray):
            self._save(name, partial(_items, value), partial(_refill, value, _items(value)))
        if isinstance(value, dict | list | deque | set | tuple):
            items = value.values() if isinstance(value, dict) else value
            yield from ((name, each) for each in tuple(items))

    def _variables(self, kind: str, owner: Any, keys: list[str] | None = None) -> Reached:
        """Save the variables `keys` of a dict, a class or a function.

        Without `keys`, save all variables and the set of their names, so that added ones are
        noticed.
        """
        namespace = _namespace(owner)
        if keys is None:
            keys = list(namespace)
            self._namespaces.append((kind, owner, set(keys)))
        for key in keys:
            name, read = f"{kind} {key!r}", partial(namespace.get, key, _ABSENT)
            self._save(name, read, partial(_assign, owner, key, read()))
            yield name, read()

    def _slot(self, name: str, owner: object, key: str) -> tuple[str, Any]:
        def read() -> Any:
            with contextlib.suppress(AttributeError, ValueError):  # An empty slot, or cell.
                return getattr(owner, key)
            return _ABSENT

        self._save(name, read, partial(_assign, owner, key, read()))
        return name, read()

    def _save_numbers(self, name: str, value: Any) -> None:
        """Save the values of an array, or the state of a random generator."""
        undo: Callable[[], object]
        if id(value) in self._registered:
            # Only its address is watched, which `tensor.data = ...` changes.
            self._save(name, value.data_ptr, partial(setattr, value, "data", value.data))
        elif isinstance(value, np.ndarray) and value.size <= _MOST_NUMBERS:
            self._save(name, value.tobytes, partial(np.copyto, value, value.copy()))
        elif isinstance(value, Tensor) and value.numel() <= _MOST_NUMBERS:
            undo = partial(setattr, value, "data", value.data.clone())
            self._save(name, lambda: value.numpy(force=True).tobytes(), undo)
        elif isinstance(value, torch.Generator):
            undo = partial(value.set_state, value.get_state())
            self._save(name, lambda: value.get_state().numpy().tobytes(), undo)
        elif isinstance(value, np.random.BitGenerator):
            undo = partial(setattr, value, "state", value.state)
            self._save(name, lambda: repr(value.state), undo)
        elif type(value) is random.Random:
            self._save(name, value.getstate, partial(value.setstate, value.getstate()))


@contextlib.contextmanager
def restored(*roots: object) -> Iterator[Snapshot]:
    """Take a snapshot, and restore the state when the context ends."""
    snapshot = Snapshot(*roots)
    try:
        yield snapshot
    finally:
        snapshot.restore()


def _is_library(module: object) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


def _wrapped(value: Any) -> list[Any]:
    """Return what an object holds outside its attributes, such as a method's function."""
    if isinstance(value, MethodType | staticmethod | classmethod):
        return [value.__func__, getattr(value, "__self__", None)]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, Tensor):
        return [value._backward_hooks]
    if isinstance(value, np.random.Generator):
        return [value.bit_generator]
    if isinstance(value, np.random.RandomState):
        return [value._bit_generator]
    return [getattr(value, "__self__", None)] if callable(value) else []


def _names(code: CodeType) -> list[str]:
    """Return the names of the globals and attributes that code mentions."""
    inner = [each for each in code.co_consts if isinstance(each, CodeType)]
    return [*code.co_names, *(name for each in inner for name in _names(each))]


def _namespace(owner: Any) -> Any:
    return owner if isinstance(owner, dict) else vars(owner)


def _assign(owner: Any, key: str, value: object) -> None:
    if isinstance(owner, dict):
        owner[key] = value
        if value is _ABSENT:
            del owner[key]
    else:
        setattr(owner, key, value)
        if value is _ABSENT:
            delattr(owner, key)


def _items(container: Any) -> tuple[Any, ...]:
    return tuple(container.items() if isinstance(container, dict) else container)


def _refill(container: Any, items: tuple[Any, ...]) -> None:
    container.clear()
    if isinstance(container, dict):
        for key, value in items:
            container[key] = value
    elif isinstance(container, set):
        container.update(items)
    else:
        container.extend(items)


def _same(before: Any, now: Any) -> bool:
    """Return whether two values are identical, or equal immutable values or tuples of them."""
    if before is now:
        return True
    if type(before) is tuple is type(now):
        return len(before) == len(now) and all(map(_same, before, now))
    return isinstance(before, _IMMUTABLE) and type(before) is type(now) and before == now
