"""The rule that turns paired errors into a verdict: better, worse or not shown.

The pairs are the seeds or the paths of a study (`claims.py`), or the tasks of a suite
(`ranking.py`). Those two modules choose the comparisons, and this module decides their outcomes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from polebench.schema.plan import Division
from polebench.scoring.statistics import ALPHA, MIN_PAIRS, Paired, fresh_seeds, holm

FALSE_BOTTOM_LIMIT = 0.01
"""A method that refuses a larger share of the finite truths is never called better."""

Outcome = Literal["better", "worse", "not shown"]


@dataclass(frozen=True)
class Verdict:
    """One method compared with another. `decide` fills in the outcome.

    Attributes:
        method: the label of the method that is judged.
        against: the label of the method that it is compared with.
        unit: what a pair is: a `seed`, a `path`, a `task` or a `family` of tasks.
        division: the strictest division (`matched`, then `open`) that both methods are in, if any.
        paired: the ratios of the two methods' errors. None if no pair has an error for both.
        to_fallback: the ratios of the method's errors to the fallback's.
        objection: why a lower error would not count, such as too many refused rows.
        reason: why there is no outcome, or why a difference does not count.
        fresh_seeds: how many pairs another study would need, if the test was inconclusive.
        margin: the factor by which the two errors must differ, for either to be called better.
    """

    method: str
    against: str
    unit: str
    division: Division | None
    paired: Paired | None
    to_fallback: Paired | None
    objection: str | None = None
    reason: str | None = None
    outcome: Outcome | None = None
    adjusted_p: float | None = None
    fresh_seeds: int | None = None
    margin: float = 1.0

    @property
    def ratio(self) -> float:
        return self.paired.ratio if self.paired else math.nan


def plural(unit: str) -> str:
    return "families" if unit == "family" else f"{unit}s"


def common_division(*divisions: Division | None) -> Division | None:
    """Return the strictest division that all of the methods qualify for."""
    if None in divisions:
        return None
    return "open" if "open" in divisions else "matched"


def decide(comparisons: Sequence[Verdict]) -> list[Verdict]:
    """Return the comparisons with outcomes filled in, except those that already have a `reason`.

    Holm's correction for multiple comparisons is applied within each division.
    """
    verdicts = [replace(each, reason=each.reason or _obstacle(each)) for each in comparisons]
    for division in ("matched", "open"):
        p_values = {
            place: each.paired.p
            for place, each in enumerate(verdicts)
            if each.division == division and each.paired and not each.reason
        }
        for place, p in zip(p_values, holm(list(p_values.values())), strict=True):
            verdicts[place] = _decided(verdicts[place], p, len(p_values))
    return verdicts


def _obstacle(comparison: Verdict) -> str | None:
    if comparison.method == comparison.against:
        return "it is the baseline"
    if comparison.division is None:
        return "the two do not have the same number of search trials"
    if comparison.paired is None or comparison.paired.count < MIN_PAIRS:
        return f"fewer than {MIN_PAIRS} {plural(comparison.unit)} have an error for both"
    return None


def _decided(verdict: Verdict, p: float, family_size: int) -> Verdict:
    paired = verdict.paired
    assert paired
    verdict = replace(verdict, outcome="not shown", adjusted_p=p)
    if p > ALPHA:
        return replace(verdict, fresh_seeds=fresh_seeds(paired.logs, family_size, paired.rows))
    if 1 / verdict.margin < paired.ratio < verdict.margin:
        small = f"the errors differ by less than a factor of {verdict.margin:g}"
        return replace(verdict, reason=small)
    if paired.ratio > 1:
        return replace(verdict, outcome="worse")
    if verdict.objection:
        return replace(verdict, reason=verdict.objection)
    if verdict.to_fallback is None or verdict.to_fallback.ratio >= 1:
        return replace(verdict, reason="its error is not below the fallback's")
    return replace(verdict, outcome="better")
