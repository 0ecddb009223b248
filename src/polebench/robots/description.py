"""What a robot file says, whatever its format, before a chain is chosen from it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from polebench.errors import InputError
from polebench.robots.joints import Vector
from polebench.robots.link_tree import LinkTree


@dataclass(frozen=True)
class Mimic:
    """A joint's value is `multiplier · leader + offset`."""

    leader: str
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class Declaration:
    """The numbers that a file gives for one joint."""

    xyz: Vector = (0.0, 0.0, 0.0)
    rpy: Vector = (0.0, 0.0, 0.0)
    axis: Vector = (0.0, 0.0, 1.0)
    limits: tuple[float, float] = (0.0, 0.0)
    rest: float = 0.0
    """The joint's value at which the child is where `xyz` and `rpy` put it."""
    mimic: Mimic | None = None


@dataclass(frozen=True)
class Description:
    """A whole robot: its tree of links, and a way to read each joint."""

    name: str
    tree: LinkTree
    declare: Callable[[str], Declaration]
    """Reads a joint by name. It is called on demand, so that faults off the chain do no harm."""
    doubts: Callable[[list[str]], list[str]]
    """Gives the reasons why the chain of these links may not be what the file means."""


@contextmanager
def errors_at(place: str) -> Iterator[None]:
    """Put the place, if there is one, in front of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}" if place else str(error)) from error
