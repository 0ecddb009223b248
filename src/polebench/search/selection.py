"""Choosing the best trial (rule R5) and its confidence threshold. `verify` repeats both."""

import math
from collections.abc import Sequence

import numpy as np

from polebench.schema.plan import MethodSpec
from polebench.schema.record import Trial
from polebench.schema.study import Refusal


def choose_winner(trials: Sequence[Trial]) -> int | None:
    """Return the first trial with the lowest validation score, or None if all diverged."""
    scored = [(trial.score, index) for index, trial in enumerate(trials) if trial.score is not None]
    return min(scored)[1] if scored else None


def at_edge(spec: MethodSpec, trials: Sequence[Trial], winner: int | None) -> list[str]:
    """Return the winner's settings that lie at the edge of their range."""
    if winner is None:
        return []
    won = trials[winner].settings
    return [name for name, setting in spec.space.items() if setting.is_at_edge(won[name])]


def calibrate(refusal: Refusal, confidence: np.ndarray, bottom: np.ndarray) -> float | None:
    """Return the confidence below which to refuse, or None if there are no rows to choose it on.

    For a target coverage, the result is the highest threshold at which that share of the finite
    truths is answered. For a target false-finite rate, it is the lowest threshold at which at most
    that share of the ⊥ truths is answered.
    """
    rows = ~bottom if refusal.coverage is not None else bottom
    surest_first = np.sort(np.nan_to_num(confidence[rows].astype(np.float32)))[::-1]
    if not len(surest_first):
        return None
    if refusal.coverage is not None:
        return float(surest_first[math.ceil(refusal.coverage * len(surest_first)) - 1])
    allowed = math.floor((refusal.false_finite_rate or 0.0) * len(surest_first))
    return float(np.nextafter(surest_first[allowed], np.float32(np.inf)))
