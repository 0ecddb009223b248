"""The error of each answer. Every metric on the test rows is a mean of these."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polebench.schema.arrays import Dataset, Prediction
from polebench.schema.plan import Plan
from polebench.schema.record import InvalidPolicy

_LARGEST = float(np.finfo(np.float64).max)


def invalid_policy(plan: Plan, train: Dataset) -> InvalidPolicy:
    """Return the fallback answer and the scale of relative errors, from training rows alone."""
    return policy_for(train, plan.task.fallback, plan.penalty)


def policy_for(train: Dataset, answer: str, penalty: float | None = None) -> InvalidPolicy:
    """Return the policy whose fallback `answer` is the `mean` of the targets, or `zero`."""
    finite = train.targets[~train.bottom]
    if not len(finite):
        finite = np.zeros_like(train.targets[:1])
    fallback = finite.mean(axis=0) if answer == "mean" else np.zeros(finite.shape[1])
    scale = float(np.median(np.linalg.norm(finite, axis=1)))
    return InvalidPolicy(fallback=fallback.tolist(), penalty=penalty, relative_scale=scale)


def constant_prediction(policy: InvalidPolicy, count: int, valid: bool = True) -> Prediction:
    """Return the fallback answer for every row. If not `valid`, every row is refused instead."""
    return Prediction(np.tile(policy.fallback, (count, 1)), np.full(count, valid))


@dataclass(frozen=True)
class Errors:
    """One method's answers compared with the truth. Each property has one entry for each row."""

    data: Dataset
    prediction: Prediction
    policy: InvalidPolicy
    answered_by_all: np.ndarray | bool = True
    """The rows that every compared method answered."""

    @cached_property
    def finite(self) -> np.ndarray:
        """A mask of the rows whose truth is not ⊥. The errors of the other rows are meaningless."""
        return ~self.data.bottom

    @cached_property
    def answered(self) -> np.ndarray:
        return self.prediction.answered

    @cached_property
    def squared(self) -> np.ndarray:
        """The mean squared error over the outputs. A refusal counts as the fallback answer."""
        with np.errstate(over="ignore", invalid="ignore"):
            return np.square(self._filled - self.data.targets).mean(axis=1)

    @cached_property
    def relative(self) -> np.ndarray:
        """The relative distance from the truth. A refusal scores 1, the worst possible value."""
        distance = relative_distance(self._filled, self.data.targets, self.policy.relative_scale)
        return np.where(self.answered, distance, 1.0)

    @cached_property
    def _filled(self) -> np.ndarray:
        filled = np.where(self.answered[:, None], self.prediction.value, self.policy.fallback)
        return filled.astype(np.float64)


def relative_distance(first: np.ndarray, second: np.ndarray, scale: float) -> np.ndarray:
    """Return ‖a − b‖ / (‖a‖ + ‖b‖ + scale) for each row. It lies between 0 and 1."""
    with np.errstate(over="ignore", invalid="ignore"):
        size = np.linalg.norm(first, axis=1) + np.linalg.norm(second, axis=1) + scale
        distance = np.linalg.norm(first - second, axis=1) / np.where(size > 0, size, 1)
    return np.minimum(np.nan_to_num(distance, nan=1.0), 1.0)


def mean_or_none(values: np.ndarray) -> float | None:
    """Return the mean, or None if there are no values.

    The mean is capped at the largest float, because JSON has no infinity.
    """
    with np.errstate(over="ignore"):
        return min(float(values.mean()), _LARGEST) if values.size else None
