"""What is sent to a worker, and what comes back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from polebench.schema.plan import MethodSpec

Progress = Callable[[float], None]
"""Takes the share of a piece of work that is done."""

Result = TypeVar("Result", covariant=True)


class Work(Protocol[Result]):
    """A piece of work that may run a user's code, and so never runs in the parent."""

    @property
    def spec(self) -> MethodSpec:
        """The row whose method it runs."""

    def perform(self, progress: Progress) -> Result:
        """Do the work. Whatever goes wrong in it is part of the result."""

    def failed(self, cause: str) -> Result:
        """Return the result for when the worker died, or could not be reached."""


@dataclass(frozen=True)
class Done:
    """A local worker's last message on a piece of work. The earlier ones are shares of progress."""

    result: Any
    leaked: bool
    """The worker keeps memory that would be charged to the next method, and must be replaced."""
