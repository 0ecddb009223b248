"""The protocol's error metrics. Selection, records and `verify` all score through here."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from polebench.schema.arrays import Dataset, Prediction
from polebench.schema.plan import Plan
from polebench.schema.record import InvalidPolicy, Metrics
from polebench.scoring.buckets import INSIDE, slices

_LARGEST = float(np.finfo(np.float64).max)


def invalid_policy(plan: Plan, train: Dataset) -> InvalidPolicy:
    """The fallback answer and the scale of relative errors, from training rows alone."""
    finite = train.targets[~train.bottom]
    if not len(finite):
        finite = np.zeros_like(train.targets[:1])
    fallback = finite.mean(axis=0) if plan.task.fallback == "mean" else np.zeros(finite.shape[1])
    scale = float(np.median(np.linalg.norm(finite, axis=1)))
    return InvalidPolicy(fallback=fallback.tolist(), penalty=plan.penalty, relative_scale=scale)


def constant_prediction(policy: InvalidPolicy, count: int, valid: bool = True) -> Prediction:
    """The fallback answer; or, not valid, what a method that diverged answers: nothing."""
    return Prediction(np.tile(policy.fallback, (count, 1)), np.full(count, valid))


@dataclass(frozen=True)
class Errors:
    """Per-sample errors in float64. Rows whose truth is ⊥ have entries that no metric reads."""

    finite: np.ndarray
    """The truth is finite."""
    answered: np.ndarray
    squared: np.ndarray
    """Averaged over components, with the fallback answer where there is no other."""
    relative: np.ndarray
    """‖ŷ − y‖ / (‖ŷ‖ + ‖y‖ + s), or 1 where there is no answer."""

    @classmethod
    def of(cls, data: Dataset, prediction: Prediction, policy: InvalidPolicy) -> Self:
        answered = prediction.answered
        value = np.where(answered[:, None], prediction.value, policy.fallback).astype(np.float64)
        with np.errstate(over="ignore", invalid="ignore"):
            squares = np.square(value - data.targets).sum(axis=1)
            size = np.linalg.norm(value, axis=1) + np.linalg.norm(data.targets, axis=1)
            size += policy.relative_scale
            relative = np.nan_to_num(np.sqrt(squares) / np.where(size > 0, size, 1), nan=1.0)
        relative = np.where(answered, np.minimum(relative, 1.0), 1.0)
        return cls(~data.bottom, answered, squares / value.shape[1], relative)

    def claimed(self, metric: str) -> np.ndarray:
        """The per-sample terms of a claim metric."""
        return self.relative if metric == "relative_error" else self.squared


def mean_or_none(values: np.ndarray) -> float | None:
    """The mean, or None of nothing. An overflow stays the worst number that JSON can hold."""
    with np.errstate(over="ignore"):
        return min(float(values.mean()), _LARGEST) if values.size else None


def claim_score(
    plan: Plan, data: Dataset, prediction: Prediction, policy: InvalidPolicy
) -> float | None:
    """The study's claim metric on its slice of `data`."""
    errors = Errors.of(data, prediction, policy)
    return mean_or_none(errors.claimed(plan.training.claim_metric)[claimed_rows(plan, data)])


def claimed_rows(plan: Plan, data: Dataset) -> np.ndarray:
    """Return the finite rows of the claim's slice.

    Where a study extrapolates, no validation row lies inside its gap, so all of them count.
    """
    masks = slices(data.distance, plan.task.edges, plan.task.gap)
    is_validation = INSIDE in masks and not masks[INSIDE].any()
    return masks["all" if is_validation else plan.training.claim_bucket] & ~data.bottom


def bucket_metrics(
    plan: Plan, data: Dataset, prediction: Prediction, policy: InvalidPolicy, common: np.ndarray
) -> Metrics:
    """Every metric of every slice. `common` marks the rows that all compared methods answered."""
    errors = Errors.of(data, prediction, policy)
    metrics: Metrics = {}
    for name, rows in slices(data.distance, plan.task.edges, plan.task.gap).items():
        finite = rows & errors.finite
        metrics[name] = {
            "count": int(rows.sum()),
            "mse_valid_only": mean_or_none(errors.squared[finite & errors.answered]),
            "success_rate": mean_or_none(errors.answered[rows]),
            "mse_filled": mean_or_none(errors.squared[finite]),
            "relative_error": mean_or_none(errors.relative[finite]),
            "mse_common": mean_or_none(errors.squared[finite & common & errors.answered]),
            "false_bottom_rate": mean_or_none(~errors.answered[finite]),
            "false_finite_rate": mean_or_none(errors.answered[rows & ~errors.finite]),
            "gap_rate": None if prediction.gap is None else mean_or_none(prediction.gap[rows]),
        }
        if policy.penalty is not None:
            charged = np.where(errors.answered, errors.squared, policy.penalty)
            metrics[name]["mse_with_penalty"] = mean_or_none(charged[finite])
    return metrics
