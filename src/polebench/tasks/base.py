"""The contract of a task."""

from collections.abc import Callable, Sequence
from typing import Literal, Self

import numpy as np
from pydantic import JsonValue

from polebench.schema.arrays import Arrays, Dataset, Prediction, Split
from polebench.schema.plan import Features, TaskInfo
from polebench.schema.record import Metrics
from polebench.schema.study import Ground, TaskOptions
from polebench.scoring.buckets import PROTOCOL_EDGES
from polebench.tasks.splits import STRATIFIED, stratified_split


class Task:
    """A function to learn. A subclass needs only `name` and `sample`."""

    name: str = "task"
    kind: str = "custom"
    distance_name: str = "distance"
    distance_from_targets: bool = False
    """Whether the distance gives the answer away, so that no method may have it at inference."""
    edges: Sequence[float] = PROTOCOL_EDGES
    """The inner edges of the buckets."""
    true_poles: bool = False
    """True poles get a signed denominator, and `relative_error` as their claim metric."""
    fallback: Literal["zero", "mean"] = "mean"
    split_description: str = STRATIFIED
    default_split: Literal["near"] | None = None
    default_gap: float | None = None
    """The gap of the split `near`. Without one it is the upper edge of B2."""
    notes: Sequence[str] = ()
    """What every table must say about this task."""
    fixed_size: int | None = None
    """The number of rows, where the data is fixed and `sample` ignores its arguments."""
    ground: Ground = Ground()
    """The task's defaults for the common ground."""
    paper_parameters: int | None = None
    """The default size of models under the `paper` preset, if the usual one is too small."""
    options: tuple[str, ...] = ()
    """The `TaskOptions` that apply to it, beside those that every task takes."""

    @classmethod
    def from_record(cls, info: TaskInfo, options: TaskOptions, data: Dataset | None) -> Self:
        """Return the task that a run recorded, without its file or a user's code.

        `data` is a stored dataset, which stands in for a file. Without it, a task that was read
        from a file can score answers, but can no longer draw or split rows.
        """
        return cls()

    def column_names(self) -> tuple[Sequence[str], Sequence[str]]:
        """Return the names of the inputs and of the targets. Columns without any get numbered."""
        return (), ()

    def sample(self, count: int, rng: np.random.Generator) -> Dataset:
        """`count` samples, drawn with `rng` alone."""
        raise NotImplementedError(f"{type(self).__name__} must define sample(count, rng)")

    def split(self, data: Dataset, rng: np.random.Generator) -> Split:
        return stratified_split(data, self.edges, rng)

    def features(self, inputs: int, structured: bool) -> Features:
        """What networks see of the `inputs` raw columns."""
        return Features(plain=list(range(inputs)))

    def metrics(self, data: Dataset, prediction: Prediction) -> dict[str, float | None]:
        """Metrics of the task's own, on the test rows."""
        return {}

    def details(self) -> dict[str, JsonValue]:
        """What else the record should keep. Never a path."""
        return {}

    def side(self, inputs: np.ndarray, wanted: Sequence[str]) -> Arrays:
        """The wanted side information for any inputs, if the task can work it out."""
        return {}

    def paths(self, rng: np.random.Generator) -> Arrays:
        """The seeded paths that all methods follow in rollouts; none by default."""
        return {}

    def follow(self, paths: Arrays, answer: Callable[[np.ndarray], Prediction]) -> Arrays:
        """The trajectories of a method that gives `answer`, in closed loop."""
        return {}

    def score_rollouts(self, paths: Arrays, trajectories: Arrays) -> Metrics:
        """Metrics by family of paths."""
        return {}

    def time_steps(
        self, paths: Arrays, trajectories: Arrays, answer: Callable[[np.ndarray], Prediction]
    ) -> Metrics:
        """Return how long single answers take along the trajectories, by family of paths."""
        return {}

    def info(self, digest: str = "") -> TaskInfo:
        fields = {
            "name": self.name,
            "kind": self.kind,
            "digest": digest,
            "distance_name": self.distance_name,
            "edges": list(self.edges),
            "true_poles": self.true_poles,
            "fallback": self.fallback,
            "split": self.split_description,
            "notes": list(self.notes),
            "details": self.details(),
        }
        return TaskInfo.parse(fields, f"task {self.name}")
