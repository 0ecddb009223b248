"""What a method is told about a task before it sees any data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from polebench.schema.base import Strict

SWEEP_KINDS = ("touchstone", "sweep")
"""The kinds of task that are a complex function of frequency."""
MEASURED_KINDS = ("measured", "sweep")
"""The kinds of the built-in measured tasks."""


class Shapes(Strict):
    """The names and shapes of a task's arrays, stored so that a model loads without its data."""

    inputs: list[str] = Field(min_length=1)
    outputs: list[str] = Field(min_length=1)
    side: dict[str, list[int]]
    """The shape, for one row, of each kind of side information that training may use."""
    computed_side: list[str]
    """The side information that the task can work out for any inputs."""


@dataclass(frozen=True)
class Signature:
    """A task as a method sees it.

    Attributes:
        kind: `arm`, `table`, `touchstone`, the name of a built-in domain, or `custom`. A built-in
            measured task is a `sweep` if it is a complex function of one input, else `measured`.
        inputs: the names of the raw input columns.
        outputs: the names of the target columns.
        drive: the number of linear inputs, which the answer is proportional to (an arm's dx), or 0.
        side: the shape, for one row, of each kind of side information that training may use.
        computed_side: the side information that the task can work out for any inputs.
        true_poles: whether the answer is unbounded.
        details: what the run records about the task, such as an arm's kind of labels.
        standardised: the input columns that are standardised. They come first among the features.
        angles: the angles used as features. Each is given by the weights of a sum of input columns.
            The features are the standardised columns, then all the sines, then all the cosines.
    """

    kind: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    drive: int
    side: Mapping[str, Sequence[int]]
    computed_side: Sequence[str]
    true_poles: bool
    details: Mapping[str, Any]
    standardised: Sequence[int] = ()
    angles: Sequence[Sequence[float]] = ()

    @property
    def is_sweep(self) -> bool:
        """Whether the input is a frequency, and outputs are real and imaginary parts in turn."""
        return self.kind in SWEEP_KINDS
