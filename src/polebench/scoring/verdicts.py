"""Verdicts, by section 7 of the protocol: better, worse or not shown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from polebench.schema.comparators import COMPARATORS
from polebench.schema.plan import FALLBACK, MethodSpec
from polebench.scoring.scores import Scores
from polebench.scoring.statistics import ALPHA, MIN_SEEDS, Paired, fresh_seeds, holm

FALSE_BOTTOM_LIMIT = 0.01


@dataclass(frozen=True)
class Verdict:
    spec: MethodSpec
    against: MethodSpec
    paired: Paired | None
    """None if no seed has both errors."""
    diverged: bool
    """On some seed, one of the two took the fallback's score."""
    outcome: Literal["better", "worse", "not shown"] | None = None
    adjusted_p: float | None = None
    reason: str | None = None
    """Why there is no outcome, or why a lower error does not count as better."""
    fresh_seeds: int | None = None
    """What a new study would need, where the test did not decide."""


@dataclass(frozen=True)
class Claims:
    obstacle: str | None
    """Why the study as a whole has no verdicts."""
    exploratory: bool
    against: dict[str, list[Verdict]]
    """By the comparator's label: the protocol's, if present, then the best baseline."""
    best_baseline: MethodSpec | None
    """The best on validation rows."""
    ablations: list[Verdict]
    """Each ablation against the row of its own method."""
    references: dict[str, list[Verdict]]
    """The estimators' ratios, by the comparator's label. They have no outcome."""


def judge(scores: Scores) -> Claims:
    learned = [spec for spec in scores.plan.rows if spec.learned]
    methods = [spec for spec in learned if spec.role == "method"]
    ablations = [spec for spec in learned if spec.role == "ablation"]
    built_in = {spec.label: spec for spec in methods if not spec.custom}
    comparators = {label: built_in[label] for label in COMPARATORS if label in built_in}
    if best := _best_baseline(scores, methods):
        comparators[best.label] = best
    against = {
        label: [
            verdict
            for family in (methods, ablations)
            for verdict in _family(scores, [(spec, other) for spec in family if spec is not other])
        ]
        for label, other in comparators.items()
    }
    own = {spec.method: spec for spec in reversed(methods)}
    pairs = [(spec, own[spec.method]) for spec in ablations if spec.method in own]
    estimators = [spec for spec in scores.plan.rows if spec.kind == "estimator"]
    return Claims(
        obstacle=_obstacle(scores),
        exploratory=scores.plan.exploratory,
        against=against,
        best_baseline=best,
        ablations=_family(scores, pairs),
        references={
            label: [_undecided(scores, spec, other, None) for spec in estimators]
            for label, other in comparators.items()
        },
    )


def refuses_too_much(
    scores: Scores, label: str, bucket: str, rate: str = "false_bottom_rate"
) -> bool:
    return (scores.mean(label, rate, bucket) or 0) > FALSE_BOTTOM_LIMIT


def refuses_too_much_to_win(scores: Scores, label: str) -> bool:
    """Tell whether a row refuses too many finite truths, overall or on the claim's slice."""
    buckets = ("all", scores.plan.training.claim_bucket)
    return any(refuses_too_much(scores, label, bucket) for bucket in buckets)


def _obstacle(scores: Scores) -> str | None:
    seeds = len(scores.plan.seeds)
    if any(len(scores.cells(spec.label)) < seeds for spec in scores.plan.rows):
        return "the study is unfinished; run it again to finish it"
    if reason := scores.plan.task.details.get("no_verdict"):
        return str(reason).rstrip(".")
    if seeds < MIN_SEEDS:
        return (
            f"a verdict needs {MIN_SEEDS} seeds and this study has {seeds}; "
            f"start a new one, in another --out, with --seeds {MIN_SEEDS} or more"
        )
    if scores.shares_rows and not scores.blocks:
        return "the seeds share their rows, and the predictions that tell their effect are damaged"
    if scores.blocks == 1:
        return (
            "every seed tests on the same one row or group, whose luck cannot be told from a "
            "difference; give more of them"
        )
    return None


def _best_baseline(scores: Scores, methods: Sequence[MethodSpec]) -> MethodSpec | None:
    baselines = [
        spec
        for spec in methods
        if spec.kind == "learned" and scores.validation(spec.label) < math.inf
    ]
    # A user's model is the contender, so it is the baseline only where there is no other.
    return min(
        baselines, key=lambda spec: (spec.custom, scores.validation(spec.label)), default=None
    )


def _undecided(scores: Scores, spec: MethodSpec, other: MethodSpec, reason: str | None) -> Verdict:
    diverged = bool(scores.diverged(spec.label) or scores.diverged(other.label))
    return Verdict(spec, other, scores.paired(spec.label, other.label), diverged, reason=reason)


def _family(scores: Scores, pairs: Sequence[tuple[MethodSpec, MethodSpec]]) -> list[Verdict]:
    """Decide comparisons that share one Holm adjustment."""
    obstacle = _obstacle(scores)
    undecided = [_undecided(scores, row, other, obstacle) for row, other in pairs]
    if obstacle:
        return undecided
    adjusted = holm([verdict.paired.p if verdict.paired else 1.0 for verdict in undecided])
    return [_decide(scores, *each, len(pairs)) for each in zip(undecided, adjusted, strict=True)]


def _decide(scores: Scores, verdict: Verdict, p: float, comparisons: int) -> Verdict:
    paired = verdict.paired
    if paired is None or paired.seeds < MIN_SEEDS:
        return replace(verdict, reason=f"fewer than {MIN_SEEDS} seeds have a claim metric")
    verdict = replace(verdict, outcome="not shown", adjusted_p=p)
    if p > ALPHA:
        return replace(verdict, fresh_seeds=fresh_seeds(paired.logs, comparisons, paired.rows))
    if paired.ratio > 1:
        return replace(verdict, outcome="worse")
    if reason := _failed_gate(scores, verdict.spec.label):
        return replace(verdict, reason=reason)
    return replace(verdict, outcome="better")


def _failed_gate(scores: Scores, label: str) -> str | None:
    if refuses_too_much_to_win(scores, label):
        return f"its false_bottom_rate is above {FALSE_BOTTOM_LIMIT:.0%}"
    paired = scores.paired(label, FALLBACK)
    if paired is None or paired.ratio >= 1:
        return "its error is not below the fallback's"
    return None
