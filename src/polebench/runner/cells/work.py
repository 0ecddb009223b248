"""What is sent to a worker, and what comes back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from polebench.schema.plan import MethodSpec

Progress = Callable[[float | str], None]
"""Takes the share of a piece of work that is done, or a notice to show the user at once."""

Result = TypeVar("Result", covariant=True)


class Work(Protocol[Result]):
    """A piece of work that may run a user's code, and so never runs in the parent."""

    @property
    def spec(self) -> MethodSpec:
        """The method that it runs."""

    def perform(self, progress: Progress) -> Result:
        """Do the work. Whatever goes wrong in it is part of the result."""

    def failed(self, cause: str) -> Result:
        """Return the result for when the worker died, or could not be reached."""


@dataclass(frozen=True)
class Done:
    """A local worker's last message about a piece of work. Earlier ones report its progress."""

    result: Any
    leaked: bool
    """Whether the worker leaked memory. If so it is replaced, to keep later measurements fair."""
