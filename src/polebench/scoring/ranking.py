"""Ranking methods over many tasks. A task is the unit, however many seeds it has."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from polebench.schema.plan import FALLBACK
from polebench.schema.suite import Scoresheet, TaskScores
from polebench.scoring.statistics import (
    ALPHA,
    MIN_SEEDS,
    Paired,
    compare,
    geometric_mean,
    holm,
    log_ratio,
)

CLIP = 10.0
"""No seed's ratio counts for more than this or its inverse, so that no near-exact fit decides."""
MIN_TASKS = 5


@dataclass(frozen=True)
class Standing:
    """One method against another, over the tasks that both have."""

    method: str
    against: str
    ratios: dict[str, float]
    """By task: the geometric mean over seeds of the clipped ratios."""
    paired: Paired
    """Its entries are tasks, and not seeds."""
    outcome: Literal["better", "worse", "not shown"] | None = None
    adjusted_p: float | None = None
    reason: str | None = None
    """Why there is no outcome, or why a lower error does not count as better."""


def standings(
    sheet: Scoresheet, methods: Sequence[str], against: str, obstacle: str | None = None
) -> list[Standing]:
    """Compare methods with one, the lowest ratio first. Their verdicts share Holm's adjustment.

    `obstacle` is a reason to give no verdict at all.
    """
    found = [each for method in methods if (each := _standing(sheet, method, against))]
    found = [replace(each, reason=obstacle or _no_verdict(sheet, each)) for each in found]
    judged = [each for each in found if each.reason is None]
    adjusted = holm([each.paired.p for each in judged])
    decided = [_decide(sheet, *each) for each in zip(judged, adjusted, strict=True)]
    undecided = [each for each in found if each.reason]
    return sorted([*decided, *undecided], key=lambda each: each.paired.ratio)


def on_every_task(sheet: Scoresheet) -> list[str]:
    tasks = sheet.tasks.values()
    return [method for method in sheet.methods if all(method in task.scores for task in tasks)]


def mean_rank(sheet: Scoresheet, method: str) -> float:
    """Return a method's mean place on its tasks, among itself and those that are on every task."""
    rivals = [other for other in on_every_task(sheet) if other != method]
    places = []
    for task in sheet.tasks.values():
        if (own := typical(task, method)) is not None:
            others = [error for other in rivals if (error := typical(task, other)) is not None]
            places.append(1 + sum((other < own) + (other == own) / 2 for other in others))
    return float(np.mean(places))


def typical(task: TaskScores, method: str) -> float | None:
    """Return the geometric mean of a method's scores over the seeds."""
    scores = [score for score in task.scores.get(method, []) if score is not None]
    return geometric_mean(scores) if scores else None


def _standing(sheet: Scoresheet, method: str, against: str) -> Standing | None:
    ratios = {}
    for name, task in sheet.tasks.items():
        if logs := _clipped_logs(task.scores, method, against):
            ratios[name] = math.exp(np.mean(logs))
    paired = compare(list(ratios.values()), [1.0] * len(ratios))
    return Standing(method, against, ratios, paired) if paired else None


def _clipped_logs(
    scores: Mapping[str, Sequence[float | None]], method: str, against: str
) -> list[float]:
    limit = math.log(CLIP)
    pairs = zip(scores.get(method, []), scores.get(against, []), strict=False)
    logs = [log_ratio(own, other) for own, other in pairs if own is not None and other is not None]
    return [max(-limit, min(log, limit)) for log in logs]


def _no_verdict(sheet: Scoresheet, standing: Standing) -> str | None:
    contestant = sheet.methods[standing.method]
    seeds = min(len(sheet.tasks[task].seeds) for task in standing.ratios)
    if standing.method == standing.against:
        return "it is the baseline"
    if seeds < MIN_SEEDS:
        return f"a verdict needs {MIN_SEEDS} seeds"
    if contestant.kind == "estimator":
        return "an estimator is not held to the networks' size or steps"
    if not contestant.keeps_rules:
        return "it is not held to the common budget"
    if len(standing.ratios) < MIN_TASKS:
        return f"a verdict needs {MIN_TASKS} tasks"
    return None


def _decide(sheet: Scoresheet, standing: Standing, p: float) -> Standing:
    standing = replace(standing, outcome="not shown", adjusted_p=p)
    if p > ALPHA:
        return standing
    if standing.paired.ratio > 1:
        return replace(standing, outcome="worse")
    method = standing.method
    if refusing := [task for task in standing.ratios if method in sheet.tasks[task].refusing]:
        return replace(standing, reason=f"it refuses too many finite truths on {refusing[0]}")
    trivial = _standing(sheet, method, FALLBACK)
    if trivial is None or trivial.paired.ratio >= 1:
        return replace(standing, reason="its error is not below the fallback's")
    return replace(standing, outcome="better")
