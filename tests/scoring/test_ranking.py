import runpy

import numpy as np
import pytest
from scipy import stats
from support import REPOSITORY

from polebench.schema.suite import Contestant, Scoresheet, TaskScores
from polebench.scoring.ranking import mean_rank, standings
from polebench.scoring.statistics import ALPHA, compare_spreads

SIMULATION = runpy.run_path(REPOSITORY / "studies" / "false_rankings.py")
HALVED = [0.5, 0.45, 0.55, 0.4, 0.6, 0.5]


def sheet_of(errors, seeds=5, refusing=(), fallback=5.0, **contestant):
    """`errors` has a list by task for each method. The baseline's are 1; None does not apply."""
    count = len(next(iter(errors.values())))
    errors = errors | {"base": [1.0] * count, "fallback": [fallback] * count}
    same = {"study": "", "budget": "", "claim": "", "seeds": [*range(seeds)], "datasets": []}
    tasks = {}
    for task in range(count):
        scores = {name: [own[task]] * seeds for name, own in errors.items() if own[task]}
        tasks[str(task)] = TaskScores(scores=scores, refusing=[*refusing], **same)
    names = [name for name in errors if name != "fallback"]
    methods = {name: Contestant(**{"name": name, "kind": "learned"} | contestant) for name in names}
    return Scoresheet(environment={}, methods=methods, tasks=tasks)


def standing(sheet, method="a"):
    return next(
        each for each in standings(sheet, [*sheet.methods], "base") if each.method == method
    )


def test_the_headline_is_a_t_interval_over_tasks():
    found, test = standing(sheet_of({"a": HALVED})), stats.ttest_1samp(np.log(HALVED), 0)
    assert found.paired.ratio == pytest.approx(stats.gmean(HALVED))
    assert found.paired.interval == pytest.approx(np.exp(test.confidence_interval()))
    assert (found.adjusted_p, found.outcome) == (pytest.approx(test.pvalue), "better")


def test_one_near_exact_fit_does_not_decide():
    found = standing(sheet_of({"a": [1e-14, 2, 2, 2, 2, 2]}))
    assert found.paired.ratio == pytest.approx((0.1 * 2**5) ** (1 / 6))


def test_a_method_is_ranked_only_on_the_tasks_that_it_shares():
    errors = {"a": [0.5, 2.0, 1.0, 3.0], "b": [0.7, 0.7, 0.7, 3.0], "some": [0.1, None, 0.8, None]}
    sheet = sheet_of(errors)
    places = stats.rankdata([errors["a"], errors["b"], [1.0] * 4], axis=0).mean(axis=1)
    assert [mean_rank(sheet, name) for name in ("a", "b", "base")] == pytest.approx(places)
    assert mean_rank(sheet, "some") == 1.5
    assert standing(sheet, "some").ratios == pytest.approx({"0": 0.1, "2": 0.8})


@pytest.mark.parametrize(
    ("change", "outcome", "reason"),
    [
        ({"seeds": 4}, None, "5 seeds"),
        ({"errors": {"a": HALVED[:4]}}, None, "5 tasks"),
        ({"kind": "estimator"}, None, "estimator"),
        ({"keeps_rules": False}, None, "common budget"),
        ({"refusing": ["a"]}, "not shown", "refuses"),
        ({"fallback": 0.3}, "not shown", "fallback"),
    ],
)
def test_a_lower_error_is_not_always_better(change, outcome, reason):
    found = standing(sheet_of(**{"errors": {"a": HALVED}} | change))
    assert (found.outcome, reason in found.reason) == (outcome, True)


def test_false_claims_are_rare_where_pooling_the_seeds_makes_many():
    pooled, false, found = SIMULATION["claim_rates"]("Normal task effects", 100)
    assert false <= 0.08 < 0.3 < found
    assert pooled > 0.5


def test_the_spread_test_ignores_the_level_and_keeps_its_own():
    rng = np.random.default_rng(0)

    def rate(level, spread):
        draws = rng.normal(size=(400, 2, 10)) * [[spread], [1]] + [[level], [0]]
        return np.mean([compare_spreads(*np.exp(each).tolist()).p <= ALPHA for each in draws])

    assert rate(-5, 1) <= 0.06
    assert rate(0, 0.2) > 0.7
    spread = compare_spreads([0.1, 0.2, 0.3, 0.4, 0.5], [1, 2, 3, 4, 5])
    assert (spread.variance_ratio, spread.p) == pytest.approx((0.01, 1))
