"""What is sent to a worker."""

from collections.abc import Callable
from typing import Protocol, TypeVar

Progress = Callable[[float], None]
"""Takes the share of a piece of work that is done."""

Result = TypeVar("Result", covariant=True)


class Work(Protocol[Result]):
    """A piece of work that may run a user's code, and so never runs in the parent."""

    def perform(self, progress: Progress) -> Result:
        """Do the work. Whatever goes wrong in it is part of the result."""

    def failed(self, cause: str) -> Result:
        """Return the result for when the worker died, or could not be reached."""
