"""What is sent to a worker, and what comes back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from polebench.schema.plan import MethodSpec

Progress = Callable[[float | str], None]
"""A callback that takes the share of the work that is done, or a notice to show at once."""

Result = TypeVar("Result", covariant=True)


class Work(Protocol[Result]):
    """A piece of work for a worker. It may run a user's code, so the parent never runs it."""

    @property
    def spec(self) -> MethodSpec:
        """The method that this work runs."""

    def perform(self, progress: Progress) -> Result:
        """Do the work. Any error is reported in the result instead of being raised."""

    def failed(self, cause: str) -> Result:
        """Return the result for when the worker died, or could not be reached."""


@dataclass(frozen=True)
class Done:
    """A local worker's final message about a piece of work. Earlier messages report progress."""

    result: Any
    leaked: bool
    """Whether the worker leaked memory. If so it is replaced, to keep later measurements fair."""
